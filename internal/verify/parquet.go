package verify

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/baler/baler/internal/parquet"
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

// read visits each batch with the number of its first row.
func (s fileScan) read(fsys storage.FS, name string, visit func(b *schema.Batch, first int) error) error {
	source, err := fsys.Open(name)
	if err != nil {
		return err
	}
	defer source.Close()
	witness := &storage.Witness{ReaderAt: source}
	var refused error
	damage, failure := parquet.Decode(witness, func() error {
		return s.readFile(io.NewSectionReader(witness, 0, source.Size()), func(b *schema.Batch, first int) error {
			refused = visit(b, first)
			return refused
		})
	})
	if refused == nil && damage != nil {
		return contentError{damage}
	}
	return cmp.Or(refused, failure)
}

func (s fileScan) readFile(file *io.SectionReader, visit func(b *schema.Batch, first int) error) error {
	footer, err := parquet.ReadFooter(file)
	first := 0
	for i := 0; err == nil && i < len(footer.RowGroups); i++ {
		end := first + int(footer.RowGroups[i].NumRows)
		if s.skip == nil || !s.skip(first, end) {
			err = s.readGroup(footer, i, func(b *schema.Batch) error {
				err := visit(b, first)
				first += b.Rows
				return err
			})
		}
		first = end
	}
	return err
}

func (s fileScan) readGroup(footer *parquet.Footer, group int, visit func(*schema.Batch) error) (err error) {
	decoders, leaves := make([]columnDecoder, len(s.columns)), footer.Leaves
	for i, column := range s.columns {
		at := slices.IndexFunc(leaves, func(l parquet.Leaf) bool { return strings.EqualFold(l.Path[0], column.Name) })
		if at < 0 || !s.wanted(column.Name) {
			continue
		}
		if decoders[i].convert = converter(leaves[at], column.Type); decoders[i].convert == nil {
			return fmt.Errorf("its column %s is %s, and the table's is %s", column.Name, declared(leaves[at]), column.Type)
		}
		if decoders[i].column, err = footer.Column(group, at, min(256<<10, 8<<20/len(s.columns))); err != nil {
			return err
		}
	}
	b := schema.NewBatch(s.columns)
	for left, rows := int(footer.RowGroups[group].NumRows), 64; left > 0; left -= b.Rows {
		b.Truncate(0)
		b.Rows = min(left, rows)
		for i := range decoders {
			if err := decoders[i].decode(&b.Vectors[i], b.Rows); err != nil {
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

// A columnDecoder gives NULLs if it has no column.
type columnDecoder struct {
	column  *parquet.Column
	convert func(stored []byte) []byte
}

func (d *columnDecoder) decode(to *schema.Vector, rows int) error {
	if d.column == nil {
		for range rows {
			to.AppendNull()
		}
		return nil
	}
	return d.column.AppendTo(to, rows, d.convert)
}

// declared spells a column's type, with the annotations that change what its values mean.
func declared(l parquet.Leaf) string {
	if len(l.Path) > 1 || l.MaxRepetition > 0 {
		return "nested"
	}
	switch logical := l.LogicalType.Value.(type) {
	case *format.DecimalType:
		return fmt.Sprintf("decimal(%d,%d)", logical.Precision, logical.Scale)
	case *format.TimestampType:
		return fmt.Sprintf("%s in %s", l.Type.V, &logical.Unit)
	}
	switch converted := l.ConvertedType; {
	case converted.Valid && converted.V == deprecated.Decimal:
		return fmt.Sprintf("decimal(%d,%d)", l.Precision.V, l.Scale.V)
	case converted.Valid && converted.V == deprecated.TimestampMicros:
		return l.Type.V.String() + " in MICROS"
	}
	return l.Type.V.String()
}

// converter returns how to make a stored value one of the table's type, or nil if it cannot be.
// Other writers than baler store timestamps and decimals in other forms.
func converter(stored parquet.Leaf, want schema.Type) func([]byte) []byte {
	var room []byte
	instant := func(at func(int64) time.Time) func([]byte) []byte {
		return func(v []byte) []byte {
			at := at(int64(binary.LittleEndian.Uint64(v)))
			room = want.AppendTime(room[:0], at.Unix(), int64(at.Nanosecond()))
			return room
		}
	}
	switch kind := declared(stored); {
	case want.Kind == schema.Timestamp && kind == "INT64 in MICROS":
		return instant(time.UnixMicro)
	case want.Kind == schema.Timestamp && kind == "INT64 in NANOS":
		return instant(func(n int64) time.Time { return time.Unix(0, n) })
	case want.Kind == schema.Decimal && kind == want.String():
		width, littleEndian := want.Width(), stored.Type.V == format.Int32 || stored.Type.V == format.Int64
		return func(v []byte) []byte {
			if room = append(room[:0], v...); littleEndian {
				slices.Reverse(room)
			}
			room = widen(room, width)
			return room[len(room)-width:]
		}
	case kind == "nested" || want.Kind == schema.Decimal || want.Micros || parquet.Physical(want) != stored.Type.V:
		return nil
	}
	return func(v []byte) []byte { return v }
}

// widen gives a big-endian number at least width bytes. No bytes stand for zero.
func widen(number []byte, width int) []byte {
	if len(number) == 0 {
		number = append(number, 0)
	}
	for len(number) < width {
		number = slices.Insert(number, 0, byte(int8(number[0])>>7))
	}
	return number
}
