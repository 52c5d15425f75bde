package writer

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/baler/baler/internal/parquet"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/table"
)

// The methods in this file make a Folder a buffer.Destination. Their arguments have unnamed types,
// so that neither package imports the other.

type unnamedJournal = interface {
	Intend(schema.Intent) error
	Done(schema.Intent) error
}

// Schema returns the table's definition.
func (f *Folder) Schema() *Schema { return f.table.folders.Def() }

// Recover settles an interrupted flush and reports whether it was published. See Table.Recover.
func (f *Folder) Recover(intent schema.Intent) (published bool, err error) {
	return f.table.Recover(intent)
}

// Files returns a partition's files with their counts of rows, in order of name. It first completes
// any replacement that was interrupted.
func (f *Folder) Files(p schema.Hour) ([]schema.File, error) {
	found, err := f.table.folders.Inspect(context.Background(), p, nil)
	switch {
	case err != nil:
	case len(found.Damaged) > 0:
		err = found.Damaged[0]
	case found.Foreign != "":
		err = errors.New(found.Foreign)
	case len(found.OfOtherTables) > 0:
		err = table.OfAnotherTable(f.table.folders, p, found.OfOtherTables[0])
	case len(found.Strays)+len(found.PutBack) > 0:
		err = fmt.Errorf("a file in %s had been moved or copied there", f.Schema().Layout().Dir(p))
	}
	return found.Files, exported(err)
}

// Keys yields the keys of the events in some of a partition's files, a file at a time.
func (f *Folder) Keys(p schema.Hour, files []schema.File) iter.Seq2[[]schema.Key, error] {
	return func(yield func([]schema.Key, error) bool) {
		for _, listed := range files {
			var keys []schema.Key
			err := table.Use(context.Background(), f.table.folders, p, listed.Name, func(file parquet.Reader) (err error) {
				for group := 0; err == nil && group < file.Groups(); group++ {
					keys, err = file.AppendKeys(keys, group)
				}
				return err
			})
			if !yield(keys, exported(err)) {
				return
			}
		}
	}
}

// Append adds all of the rows to a partition that has the given files. See Table.Append.
func (f *Folder) Append(ctx context.Context, p schema.Hour, files []schema.File, rows func(skip int) iter.Seq2[schema.Slice, error], journal unnamedJournal) error {
	return f.table.Append(ctx, Addition{Partition: p, Files: files, Rows: rows}, journal)
}

// Correct replaces a file with a corrected copy, as Publisher.Correct describes.
func (f *Folder) Correct(ctx context.Context, p schema.Hour, name string,
	apply func(keys []schema.Key, read func() (*schema.Batch, error)) ([]schema.Slice, error), journal unnamedJournal,
) error {
	return exported(f.table.publisher.Correct(ctx, p, name, apply, journal))
}
