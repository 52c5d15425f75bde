package writer

import (
	"context"
	"fmt"
	"iter"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// The methods in this file make a Folder a buffer.Destination. Their arguments have unnamed types,
// so that neither package imports the other.

type unnamedJournal = interface {
	Intend(schema.Intent) error
	Done(schema.Intent) error
}

// Schema returns the table's definition.
func (f *Folder) Schema() *Schema { return f.table.def }

// Recover is Table.Recover.
func (f *Folder) Recover(intent schema.Intent) (published bool, err error) {
	return f.table.Recover(intent)
}

// Files returns a partition's files with their counts of rows, in order of name. It first completes
// any replacement that was interrupted.
func (f *Folder) Files(p schema.Hour) ([]schema.File, error) {
	t := f.table
	files, err := Files(t.fs, t.def.Layout(), p)
	for i := 0; err == nil && i < len(files); i++ {
		renamed := false
		err = f.use(p, files[i].Name, func(file *File) (err error) {
			files[i].Rows = file.Rows()
			renamed, err = t.Complete(file)
			return err
		})
		if renamed && err == nil {
			return f.Files(p)
		}
	}
	if err != nil || len(files) == 0 {
		return nil, err
	}
	// Whoever put the files there may have died before the sync.
	return files, storage.SyncPath(t.fs, t.path(p, ""))
}

// Keys yields the keys of the events in some of a partition's files, a file at a time.
func (f *Folder) Keys(p schema.Hour, files []schema.File) iter.Seq2[[]schema.Key, error] {
	return func(yield func([]schema.Key, error) bool) {
		for _, listed := range files {
			var keys []schema.Key
			err := f.use(p, listed.Name, func(file *File) (err error) {
				for group := 0; err == nil && group < file.Groups(); group++ {
					keys, err = file.AppendKeys(keys, group)
				}
				return err
			})
			if !yield(keys, err) {
				return
			}
		}
	}
}

// Append is Table.Append, for all of the rows.
func (f *Folder) Append(ctx context.Context, p schema.Hour, files []schema.File, rows func(skip int) iter.Seq2[schema.Slice, error], journal unnamedJournal) error {
	return f.table.Append(ctx, Addition{Partition: p, Files: files, Rows: rows}, journal)
}

// Correct is Table.Correct. It gives apply the keys of each row group, and a way to read its rows.
func (f *Folder) Correct(ctx context.Context, p schema.Hour, name string,
	apply func(keys []schema.Key, read func() (*schema.Batch, error)) ([]schema.Slice, error), journal unnamedJournal,
) error {
	return f.table.Correct(ctx, p, name, func(file *File, group int) ([]schema.Slice, error) {
		keys, err := file.AppendKeys(nil, group)
		if err != nil {
			return nil, err
		}
		return apply(keys, func() (*schema.Batch, error) { return file.Read(group) })
	}, journal)
}

func (f *Folder) use(p schema.Hour, name string, use func(*File) error) error {
	file, err := OpenFile(f.table.fs, f.table.path(p, name))
	if err != nil {
		return err
	}
	defer file.Close()
	if file.def.ID != f.Schema().ID {
		return fmt.Errorf("%s %w for this table: move it away", file.location, ErrForeign)
	}
	return use(file)
}
