package hivedir

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"iter"
	"path"
	"slices"

	"github.com/baler/baler/internal/parquet"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/table"
)

// folders is a table.View.
type folders struct {
	Location
	def *schema.Table
	// mayChange fails unless the lock is held.
	mayChange func(context.Context) error
}

func (f *folders) Def() *schema.Table { return f.def }

func (f *folders) path(p schema.Hour, name string) string {
	return path.Join(f.def.Layout().Dir(p), name)
}

func (f *folders) Partitions(ctx context.Context, within schema.Range) iter.Seq2[schema.Hour, error] {
	return Partitions(f.Records(ctx), f.def.Layout(), within)
}

// Partitions yields the partitions that overlap a range and have a folder, in order. It serves a
// caller that knows the table's layout and not its columns.
func Partitions(fsys storage.FS, layout schema.Layout, within schema.Range) iter.Seq2[schema.Hour, error] {
	return func(yield func(schema.Hour, error) bool) {
		days, err := daysToList(fsys, within)
		if err != nil {
			yield(schema.Always.From, err)
			return
		}
		for _, day := range days {
			partitions := []schema.Hour{day}
			if !layout.Daily {
				if partitions, err = subfolders(fsys, daily.Dir(day), layout, within); err != nil && !yield(day, err) {
					return
				}
			}
			for _, p := range partitions {
				if !yield(p, nil) {
					return
				}
			}
		}
	}
}

var daily = schema.Layout{Daily: true}

func daysToList(fsys storage.FS, within schema.Range) (days []schema.Hour, err error) {
	if !within.FewDays() {
		return subfolders(fsys, ".", daily, within)
	}
	for day := within.From.Day(); day <= within.To; day += 24 {
		if entry, err := fsys.Stat(daily.Dir(day)); storage.UnlessMissing(err) != nil {
			return nil, err
		} else if entry.Dir {
			days = append(days, day)
		}
	}
	return days, nil
}

// subfolders returns the partitions of a layout that have their folder in dir.
func subfolders(fsys storage.FS, dir string, layout schema.Layout, within schema.Range) (partitions []schema.Hour, err error) {
	entries, err := visible(fsys, dir)
	for _, entry := range entries {
		name := path.Join(dir, entry.Name)
		if period := schema.FolderAt(name).Period; entry.Dir && within.Overlaps(period) && name == layout.Dir(period.From) {
			partitions = append(partitions, period.From)
		}
	}
	return partitions, err
}

// visible lists a folder as Hive does. A missing folder is empty.
func visible(fsys storage.FS, dir string) ([]storage.Entry, error) {
	entries, err := fsys.List(dir)
	return slices.DeleteFunc(entries, func(e storage.Entry) bool { return storage.Hidden(e.Name) }), storage.UnlessMissing(err)
}

func (f *folders) List(ctx context.Context, p schema.Hour) (found table.Listing, err error) {
	entries, err := f.Records(ctx).List(f.path(p, ""))
	found.Exists = !errors.Is(err, fs.ErrNotExist)
	for _, entry := range entries {
		switch {
		case storage.Hidden(entry.Name):
		case entry.Dir || entry.Special:
			found.Foreign = cmp.Or(found.Foreign, parquet.Foreign(f.FS, f.path(p, entry.Name)).Error())
		default:
			found.Files = append(found.Files, fileOf(entry))
		}
	}
	return found, storage.UnlessMissing(err)
}

func fileOf(e storage.Entry) schema.File {
	return schema.File{Name: e.Name, Size: e.Size, Modified: e.ModTime.UnixNano()}
}

func (f *folders) Locate(ctx context.Context, p schema.Hour, name string) (parquet.Source, error) {
	return parquet.Source{FS: f.Records(ctx), Path: f.path(p, name)}, nil
}

// Amendments and Deleted find nothing, since no other writer may change the folders.
func (*folders) Amendments(context.Context) (*table.Amendments, error) { return nil, nil }

func (*folders) Deleted(context.Context, schema.Range) iter.Seq2[schema.Deleted, error] {
	return func(func(schema.Deleted, error) bool) {}
}

func (f *folders) SetAside(ctx context.Context, p schema.Hour, name string) (string, error) {
	to := table.AsidePath(p, name)
	if err := f.move(ctx, f.path(p, name), to); err != nil {
		return "", err
	}
	return to, f.Records(ctx).SyncDir(f.path(p, ""))
}

// move renames a published file, which no lock can prevent. So it makes sure of the lock first.
func (f *folders) move(ctx context.Context, from, to string) error {
	if err := f.mayChange(ctx); err != nil {
		return err
	}
	if err := f.Records(ctx).MkdirAll(path.Dir(to)); err != nil {
		return err
	}
	return f.Records(ctx).Rename(from, to)
}
