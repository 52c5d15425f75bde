package writer

import (
	"context"
	"path"

	"github.com/baler/baler/internal/parquet"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/table/hivedir"
)

type (
	// A File is an open Parquet file that baler wrote.
	File = parquet.File
	// A DamagedError is about a file of baler's whose bytes could be read, but are not what was written.
	DamagedError = parquet.DamagedError
)

// OpenFile reads a file's footer. The name is relative to the table.
func OpenFile(fsys storage.FS, name string) (*File, error) { return parquet.OpenFile(fsys, name) }

// Definition returns a table's definition, or fs.ErrNotExist if there is no table yet. A table
// that was copied without its hidden folder is known by its files.
func Definition(fsys storage.FS) (*schema.Table, error) {
	return hivedir.Location{FS: fsys}.Definition(context.Background())
}

// Partitions returns, in order, the partitions that overlap a range and have a folder.
func Partitions(fsys storage.FS, layout schema.Layout, within schema.Range) (partitions []schema.Hour, err error) {
	for p, err := range hivedir.Partitions(fsys, layout, within) {
		if err != nil {
			return nil, err
		}
		partitions = append(partitions, p)
	}
	return partitions, nil
}

// Files lists what a partition's readers see, in order of name. It leaves Rows at 0.
func Files(fsys storage.FS, layout schema.Layout, p schema.Hour) (files []schema.File, err error) {
	entries, err := fsys.List(layout.Dir(p))
	for _, entry := range entries {
		switch {
		case storage.Hidden(entry.Name):
		case entry.Dir:
			return nil, parquet.Foreign(fsys, path.Join(layout.Dir(p), entry.Name))
		default:
			files = append(files, schema.File{Name: entry.Name, Size: entry.Size, Modified: entry.ModTime.UnixNano()})
		}
	}
	return files, storage.UnlessMissing(err)
}
