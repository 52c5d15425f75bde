package writer

import (
	"context"
	"path"

	"github.com/baler/baler/internal/parquet"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/table/hivedir"
)

// A DamagedError is about a file of baler's whose bytes could be read, but are not what was written.
type DamagedError parquet.DamagedError

func (e *DamagedError) Error() string { return (*parquet.DamagedError)(e).Error() }

// A File is an open Parquet file that baler wrote.
type File struct{ file *parquet.File }

// OpenFile reads a file's footer. The name is relative to the table.
func OpenFile(fsys storage.FS, name string) (*File, error) {
	file, err := parquet.OpenFile(fsys, name)
	if err != nil {
		return nil, exported(err)
	}
	return &File{file}, nil
}

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }

// Definition returns the table's definition as it was when the file was written.
func (f *File) Definition() *schema.Table { return f.file.Definition() }

// Rows counts the file's rows.
func (f *File) Rows() int { return f.file.Rows() }

// Groups counts the file's row groups.
func (f *File) Groups() int { return f.file.Groups() }

// Read decodes the given columns of a row group, or all of them if none is given.
func (f *File) Read(group int, columns ...int) (*schema.Batch, error) {
	rows, err := f.file.Read(group, columns...)
	return rows, exported(err)
}

// AppendKeys appends the keys of a row group's events.
func (f *File) AppendKeys(keys []schema.Key, group int) ([]schema.Key, error) {
	keys, err := f.file.AppendKeys(keys, group)
	return keys, exported(err)
}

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
