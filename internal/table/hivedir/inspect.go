package hivedir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/baler/baler/internal/parquet"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/table"
)

func (f *folders) Inspect(ctx context.Context, p schema.Hour, known []schema.File) (found table.Listing, err error) {
	entries, err := f.Records(ctx).List(f.path(p, ""))
	if found.Exists = !errors.Is(err, fs.ErrNotExist); err != nil {
		return found, storage.UnlessMissing(err)
	}
	for _, entry := range entries {
		if storage.Hidden(entry.Name) {
			continue
		}
		renamed, err := f.inspectEntry(ctx, p, entry, known, &found)
		damage, damaged := errors.AsType[*parquet.DamagedError](err)
		switch {
		case renamed && err == nil || errors.Is(err, fs.ErrNotExist) && f.hasLeft(ctx, p, entry.Name):
			again, err := f.Inspect(ctx, p, known)
			again.PutBack = append(again.PutBack, found.PutBack...)
			return again, err
		case damaged:
			found.Damaged = append(found.Damaged, damage)
		case errors.Is(err, parquet.ErrForeign):
			found.Foreign = cmp.Or(found.Foreign, err.Error())
		case err != nil:
			return found, err
		}
	}
	return found, nil
}

// Inspect also makes unknown files durable, since whoever put them there may have died before the sync.
func (t *Table) Inspect(ctx context.Context, p schema.Hour, known []schema.File) (table.Listing, error) {
	found, err := t.folders.Inspect(ctx, p, known)
	if err != nil || len(found.Files) == 0 || slices.EqualFunc(found.Files, known, schema.File.Is) {
		return found, err
	}
	return found, storage.SyncPath(t.Records(ctx), t.path(p, ""))
}

// inspectEntry adds an entry to a listing, unless it has had to rename it.
func (f *folders) inspectEntry(ctx context.Context, p schema.Hour, entry storage.Entry, known []schema.File, found *table.Listing) (renamed bool, err error) {
	if entry.Dir || entry.Special {
		return false, fmt.Errorf("%s/%s %w: move it away", f, f.path(p, entry.Name), parquet.ErrForeign)
	}
	file, home := fileOf(entry), p
	at := slices.IndexFunc(known, func(k schema.File) bool { return k.Name == file.Name })
	if at >= 0 {
		file.Rows = known[at].Rows
	}
	if at < 0 || file != known[at] {
		err = table.Use(ctx, f, p, file.Name, func(reader parquet.Reader) (err error) {
			opened := reader.(*parquet.File) // as every file is that has no field ids
			if home, renamed, err = f.putInPlace(ctx, opened, p, found); renamed || err != nil {
				return err
			}
			if file.Rows = opened.Rows(); at < 0 {
				return nil
			}
			// It has changed under its name, so every byte is checked.
			return opened.Audit().Finish(ctx)
		})
	}
	switch {
	case renamed || err != nil:
	case home != p:
		found.Strays = append(found.Strays, table.Stray{File: file, Home: home})
	default:
		found.Files = append(found.Files, file)
	}
	return renamed, err
}

// hasLeft reports whether a file is no longer listed, as when a former writer has given it its fresh name.
func (f *folders) hasLeft(ctx context.Context, p schema.Hour, name string) bool {
	entries, err := f.Records(ctx).List(f.path(p, ""))
	return err == nil && !slices.ContainsFunc(entries, func(e storage.Entry) bool { return e.Name == name })
}

// putInPlace returns a file that someone has moved or renamed to its partition and name, unless
// another file is there. home is the partition that it was written for.
func (f *folders) putInPlace(ctx context.Context, file *parquet.File, p schema.Hour, found *table.Listing) (home schema.Hour, renamed bool, err error) {
	if renamed, err = f.Complete(ctx, file); renamed || err != nil {
		return p, renamed, err
	}
	if file.Definition().ID != f.def.ID {
		found.OfOtherTables = append(found.OfOtherTables, path.Base(file.Path))
		return p, false, nil
	}
	home, says := file.Partition()
	if !says {
		home = p
	}
	fsys, place := f.Records(ctx), f.path(home, file.Name)
	if place == file.Path || !parquet.IsName(file.Name) {
		return home, false, nil
	}
	if _, err := fsys.Stat(place); !errors.Is(err, fs.ErrNotExist) {
		return home, false, err
	}
	if err := f.move(ctx, file.Path, place); err != nil {
		return home, false, err
	}
	found.PutBack = append(found.PutBack, home)
	return home, true, cmp.Or(storage.SyncPath(fsys, path.Dir(place)), fsys.SyncDir(path.Dir(file.Path)))
}
