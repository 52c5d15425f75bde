package writer

import (
	"errors"
	"fmt"
	"io"
	"path"
	"runtime"
	"sync/atomic"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/sync/errgroup"

	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/versioned"
)

// A DamagedError is about a file of baler's whose bytes could be read, but are not what was written.
type DamagedError struct {
	// Name is relative to the table.
	Name  string
	Cause error
}

func (e *DamagedError) Error() string { return fmt.Sprintf("%s is damaged: %v", e.Name, e.Cause) }

func damaged(err error) bool {
	_, is := errors.AsType[*DamagedError](err)
	return is
}

// ErrForeign marks something in a table's folder that baler did not write.
var ErrForeign = errors.New("was not written by baler")

func foreign(fsys storage.FS, name string) error {
	return fmt.Errorf("%s/%s %w, which must have the table's folder to itself: move it away, or choose another folder", fsys, name, ErrForeign)
}

// A File is an open Parquet file that baler wrote.
type File struct {
	name, location string
	source         *source
	parquet        *parquet.File
	def            *schema.Table
	// id is the name that the file was to be published under.
	id string
}

// source remembers a failed read, so that an outage is never taken for damage.
type source struct {
	storage.Reader
	failure atomic.Pointer[error]
}

func (s *source) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, io.EOF
	}
	n, err := s.Reader.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		s.failure.Store(&err)
	}
	return n, err
}

// OpenFile reads a file's footer. The name is relative to the table.
func OpenFile(fsys storage.FS, name string) (*File, error) {
	r, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	f := &File{name: name, location: fsys.String() + "/" + name, source: &source{Reader: r}}
	err = f.guard(func() (err error) {
		if f.parquet, err = parquet.OpenFile(f.source, r.Size(), parquet.ReadBufferSize(256<<10)); err != nil {
			return err
		}
		f.id, _ = f.parquet.Lookup(fileKey)
		definition, _ := f.parquet.Lookup(tableKey)
		f.def, err = decodeDefinition([]byte(definition))
		return err
	})
	if damaged(err) && !ownName.MatchString(path.Base(name)) {
		err = foreign(fsys, name)
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return f, nil
}

// guard runs a decoder, and takes its failure for damage unless something else explains that.
// parquet-go may panic on damaged bytes, but a panic in baler's own code says nothing about the file.
func (f *File) guard(decode func() error) error {
	err := panics.Catch(decode)
	caught, panicked := errors.AsType[*panics.Error](err)
	switch failure := f.source.failure.Load(); {
	case panicked && !caught.RaisedIn("github.com/parquet-go/"), errors.Is(err, versioned.ErrNewer):
		return fmt.Errorf("read %s: %w", f.location, err)
	case failure != nil:
		return fmt.Errorf("read %s: %w", f.location, *failure)
	case panicked:
		return &DamagedError{f.name, fmt.Errorf("%v", caught.Value)}
	case err != nil:
		return &DamagedError{f.name, err}
	}
	return nil
}

// Close closes the file.
func (f *File) Close() error { return f.source.Close() }

// Definition returns the table's definition as it was when the file was written.
func (f *File) Definition() *schema.Table { return f.def }

// Rows counts the file's rows.
func (f *File) Rows() int { return int(f.parquet.NumRows()) }

// Groups counts the file's row groups.
func (f *File) Groups() int { return len(f.parquet.RowGroups()) }

// Read decodes the given columns of a row group, or all of them if none is given.
func (f *File) Read(group int, columns ...int) (*schema.Batch, error) {
	rowGroup := f.parquet.RowGroups()[group]
	b := schema.NewBatch(f.def.Columns)
	b.Rows = int(rowGroup.NumRows())
	if len(columns) == 0 {
		for i := range b.Vectors {
			columns = append(columns, i)
		}
	}
	var decoders errgroup.Group
	decoders.SetLimit(runtime.GOMAXPROCS(0))
	for _, i := range columns {
		decoders.Go(func() error {
			return f.guard(func() error {
				chunks := rowGroup.ColumnChunks()
				if len(chunks) != len(b.Vectors) {
					return fmt.Errorf("a row group has %d columns, and the file's definition %d", len(chunks), len(b.Vectors))
				}
				return decodeChunk(chunks[i], &b.Vectors[i], b.Rows)
			})
		})
	}
	return b, decoders.Wait()
}

// AppendKeys appends the keys of a row group's events.
func (f *File) AppendKeys(keys []schema.Key, group int) ([]schema.Key, error) {
	columns := f.def.KeyColumns()
	b, err := f.Read(group, columns...)
	if err != nil {
		return nil, err
	}
	return b.AppendKeys(keys, columns), nil
}

func decodeChunk(chunk parquet.ColumnChunk, v *schema.Vector, rows int) error {
	reader := parquet.NewColumnChunkValueReader(chunk)
	defer reader.Close()
	values := make([]parquet.Value, 1024)
	var bytes []byte
	for rows > 0 {
		n, err := reader.ReadValues(values[:min(rows, len(values))])
		for _, value := range values[:n] {
			if value.IsNull() {
				v.AppendNull()
			} else {
				bytes = value.AppendBytes(bytes[:0])
				v.Append(bytes)
			}
		}
		if rows -= n; err != nil && rows > 0 {
			return err
		}
	}
	return nil
}
