package parquet

import (
	"context"
	"errors"
	"path"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// A Source is one of a table's files, with all that it takes to read its rows as a query would.
type Source struct {
	FS   storage.FS
	Path string
	// FieldIDs are those of the columns. IDsByName supplies the ids of a file that has none, by its names in
	// lower case. Both are nil in a table of Hive folders.
	FieldIDs, IDsByName map[string]int
	// Unknown has, by id, the names of the table's fields that its definition cannot describe.
	Unknown map[int]string
	// Deleted are the positions of the rows that queries skip, in order.
	Deleted []int64
	// Frozen says why the file must not be replaced, or is empty.
	Frozen string
}

// ErrFrozen marks a file that cannot be replaced without changing what queries see.
var ErrFrozen = errors.New("cannot be rewritten")

// A Reader has the rows of one file, in groups. It is a *File or a *Scan, and for one goroutine at a time.
type Reader interface {
	Definition() *schema.Table
	Rows() int
	Groups() int
	// Read decodes the given columns of a group, or all of them if none is given.
	Read(group int, columns ...int) (*schema.Batch, error)
	AppendKeys(keys []schema.Key, group int) ([]schema.Key, error)
	Audit() Audit
	// Rewritable returns an ErrFrozen if the rows that Read gives cannot stand in for the file.
	Rewritable() error
	Close() error
}

// An Audit decodes some columns of a file, and checks all of it. It is for one goroutine.
type Audit interface {
	// Read checks and decodes the given columns of a group. The batch is valid until the next call.
	Read(group int, columns []int) (*schema.Batch, error)
	// Finish checks all that Read has not. If it returns nil, the file is sound as a whole.
	Finish(ctx context.Context) error
}

// Open returns a *File where it can, whose row groups can be copied. In an Iceberg table it returns a
// *Scan for a file that another engine has written, or whose rows or columns one has changed.
func Open(s Source, def *schema.Table) (Reader, error) {
	if s.FieldIDs == nil || IsName(path.Base(s.Path)) {
		file, err := OpenFile(s.FS, s.Path)
		if err != nil {
			return nil, err
		}
		if s.FieldIDs == nil || s.isAsWritten(file.def, def) {
			return file, nil
		}
		_ = file.Close()
	}
	scan, err := OpenScan(s, def)
	if err != nil {
		return nil, err
	}
	return scan, nil
}

func (s Source) isAsWritten(written, def *schema.Table) bool {
	for name, id := range written.FieldIDs() {
		if s.FieldIDs[name] != id {
			return false
		}
	}
	return len(s.Deleted) == 0 && s.Frozen == "" && def.Extends(written)
}

func appendKeys(r Reader, keys []schema.Key, group int) ([]schema.Key, error) {
	columns := r.Definition().KeyColumns()
	b, err := r.Read(group, columns...)
	if err != nil {
		return nil, err
	}
	return b.AppendKeys(keys, columns), nil
}
