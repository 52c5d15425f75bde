package verify

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// A batch of a file has at most scanRows rows, and about scanBytes.
const (
	scanRows  = 8192
	scanBytes = 4 << 20
)

// A contentError says that a file's bytes could be read, but not as rows of the table.
type contentError struct{ error }

// A fileScan reads a Parquet file as a query would: by the names of its columns, whoever wrote it.
// A column that the file lacks, or that is not wanted, is NULL.
type fileScan struct {
	columns schema.Columns
	wanted  func(column string) bool
	// skip, if it is set, passes over the row groups that hold these rows.
	skip func(from, to int) bool
}

// watchedReader tells an outage from damage.
type watchedReader struct {
	io.ReaderAt
	failure error
}

func (w *watchedReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := w.ReaderAt.ReadAt(p, offset)
	if err != nil && offset >= 0 && !errors.Is(err, io.EOF) {
		w.failure = err
	}
	return n, err
}

// read visits each batch with the number of its first row.
func (s fileScan) read(fsys storage.FS, name string, visit func(b *schema.Batch, first int) error) error {
	source, err := fsys.Open(name)
	if err != nil {
		return err
	}
	defer source.Close()
	watched := &watchedReader{ReaderAt: source}
	var refused error
	err = panics.Catch(func() error {
		return s.readFile(watched, source.Size(), func(b *schema.Batch, first int) error {
			refused = visit(b, first)
			return refused
		})
	})
	if caught, panicked := errors.AsType[*panics.Error](err); panicked {
		if !caught.RaisedIn("github.com/parquet-go/") { // only the decoder's panic says anything about the file
			return err
		}
		err = fmt.Errorf("%v", caught.Value)
	}
	if err == nil {
		return nil
	}
	return cmp.Or[error](refused, watched.failure, contentError{err})
}

func (s fileScan) readFile(source io.ReaderAt, size int64, visit func(b *schema.Batch, first int) error) error {
	file, err := parquet.OpenFile(source, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true),
		parquet.ReadBufferSize(min(256<<10, 8<<20/len(s.columns), int(size)+1)))
	if err != nil {
		return err
	}
	first := 0
	for _, group := range file.RowGroups() {
		if group.NumRows() < 0 {
			return fmt.Errorf("a row group has %d rows", group.NumRows())
		}
		end := first + int(group.NumRows())
		if s.skip == nil || !s.skip(first, end) {
			err = s.readGroup(file, group, func(b *schema.Batch) error {
				err := visit(b, first)
				first += b.Rows
				return err
			})
		}
		if first = end; err != nil {
			return err
		}
	}
	return nil
}

func (s fileScan) readGroup(file *parquet.File, group parquet.RowGroup, visit func(*schema.Batch) error) error {
	decoders, stored := make([]columnDecoder, len(s.columns)), file.Root().Columns()
	for i, column := range s.columns {
		at := slices.IndexFunc(stored, func(c *parquet.Column) bool { return strings.EqualFold(c.Name(), column.Name) })
		if at < 0 || !s.wanted(column.Name) {
			continue
		}
		if decoders[i].convert = converter(stored[at], column.Type); decoders[i].convert == nil {
			return fmt.Errorf("its column %s is %s, and the table's is %s", column.Name, stored[at].Type(), column.Type)
		}
		if stored[at].Index() >= len(group.ColumnChunks()) {
			return fmt.Errorf("a row group lacks the column %s", column.Name)
		}
		decoders[i].reader = parquet.NewColumnChunkValueReader(group.ColumnChunks()[stored[at].Index()])
		defer decoders[i].reader.Close()
	}
	b, values := schema.NewBatch(s.columns), make([]parquet.Value, min(scanRows, group.NumRows()))
	for left, rows := int(group.NumRows()), 64; left > 0; left -= b.Rows {
		b.Truncate(0)
		b.Rows = min(left, rows)
		for i := range decoders {
			if err := decoders[i].decode(&b.Vectors[i], values[:b.Rows]); err != nil {
				return fmt.Errorf("column %s: %w", s.columns[i].Name, err)
			}
		}
		if err := visit(b); err != nil {
			return err
		}
		rows = min(scanRows, 1+b.Rows*scanBytes/b.Size())
	}
	return nil
}

type columnDecoder struct {
	reader  parquet.ColumnChunkValueReader
	convert func(dst []byte, v parquet.Value) []byte
	scratch []byte
}

// decode appends as many rows as there is room for in values.
func (d *columnDecoder) decode(to *schema.Vector, values []parquet.Value) error {
	if d.reader == nil {
		for range values {
			to.AppendNull()
		}
		return nil
	}
	for len(values) > 0 {
		n, err := d.reader.ReadValues(values)
		for _, value := range values[:n] {
			if value.IsNull() {
				to.AppendNull()
			} else {
				d.scratch = d.convert(d.scratch[:0], value)
				to.Append(d.scratch)
			}
		}
		if values = values[n:]; err != nil && len(values) > 0 {
			return err
		}
	}
	return nil
}

var physicalKinds = map[schema.Kind]parquet.Kind{
	schema.String: parquet.ByteArray, schema.Boolean: parquet.Boolean, schema.Float: parquet.Float, schema.Double: parquet.Double,
	schema.TinyInt: parquet.Int32, schema.SmallInt: parquet.Int32, schema.Int: parquet.Int32, schema.Date: parquet.Int32,
	schema.BigInt: parquet.Int64,
}

// converter returns how to make a stored value one of the table's type, or nil if it cannot be.
// Other writers than baler store timestamps and decimals in other forms.
func converter(stored *parquet.Column, want schema.Type) func([]byte, parquet.Value) []byte {
	if !stored.Leaf() || stored.Repeated() {
		return nil
	}
	kind, declared := stored.Type().Kind(), stored.Type().String()
	switch {
	case want.Kind == schema.Timestamp && kind == parquet.Int96 && !want.Micros:
	case want.Kind == schema.Timestamp && kind == parquet.Int64 && strings.Contains(declared, "MICROS"):
		return func(dst []byte, v parquet.Value) []byte { return appendInstant(dst, want, time.UnixMicro(v.Int64())) }
	case want.Kind == schema.Timestamp && kind == parquet.Int64 && strings.Contains(declared, "NANOS"):
		return func(dst []byte, v parquet.Value) []byte { return appendInstant(dst, want, time.Unix(0, v.Int64())) }
	case want.Kind == schema.Decimal && strings.EqualFold(declared, want.String()):
		width := want.Width()
		return func(dst []byte, v parquet.Value) []byte { return appendDecimal(dst, width, v) }
	case want.Kind == schema.Timestamp || want.Kind == schema.Decimal || physicalKinds[want.Kind] != kind:
		return nil
	}
	return func(dst []byte, v parquet.Value) []byte { return v.AppendBytes(dst) }
}

func appendInstant(dst []byte, t schema.Type, at time.Time) []byte {
	return t.AppendTime(dst, at.Unix(), int64(at.Nanosecond()))
}

// appendDecimal gives the unscaled number exactly width bytes, big-endian.
func appendDecimal(dst []byte, width int, v parquet.Value) []byte {
	dst = v.AppendBytes(dst)
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		slices.Reverse(dst)
	}
	if len(dst) == 0 { // no bytes stand for zero
		dst = append(dst, 0)
	}
	for len(dst) < width {
		dst = slices.Insert(dst, 0, byte(int8(dst[0])>>7))
	}
	return dst[len(dst)-width:]
}
