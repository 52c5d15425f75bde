// Package parquet reads and writes Parquet files. Footer, Column and ChunkWriter deal in any file,
// and serve compact and Scan, which reads any file as rows of a table. File, Audit and Encoder build on them for the files of a feed's table.
package parquet

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

const (
	// Magic starts and ends every file.
	Magic = "PAR1"
	// maxPart bounds a footer or a page, which are held whole.
	maxPart  = 256 << 20
	maxDepth = 100
)

var le = binary.LittleEndian

// An Unsupported error names a sound kind of Parquet that this package does not read.
type Unsupported string

func (u Unsupported) Error() string { return string(u) }

// A Footer describes a file. Each of its row groups has one chunk for each leaf.
type Footer struct {
	format.FileMetaData
	// Opening is the footer's version and schema, as stored: the library's structures would drop a
	// field id of 0, and any annotation that they do not know. It is nil if they do not come first.
	Opening []byte
	Leaves  []Leaf
	stored  []byte
	file    *io.SectionReader
	// starts are the offsets of all chunks, and last that of the footer, in order.
	starts []int64
}

// A Leaf is a column of values. In nested data, levels say where each value belongs.
type Leaf struct {
	format.SchemaElement
	Path                         []string
	MaxRepetition, MaxDefinition byte
}

// Width is the size of a value, or 0 if that varies. A boolean is held as a byte.
func (l Leaf) Width() int {
	if l.Type.V == format.FixedLenByteArray {
		return int(l.TypeLength.V)
	}
	return widths[l.Type.V]
}

var widths = map[format.Type]int{format.Boolean: 1, format.Int32: 4, format.Float: 4, format.Int64: 8, format.Double: 8, format.Int96: 12}

// ReadFooter reads a file's two ends.
func ReadFooter(file *io.SectionReader) (*Footer, error) {
	start, end := make([]byte, len(Magic)), make([]byte, 8)
	_, _ = file.ReadAt(start, 0) // a failure leaves no magic
	if _, _ = file.ReadAt(end, file.Size()-8); string(start) != Magic || string(end[4:]) != Magic {
		return nil, errors.New("the Parquet footer is missing")
	}
	length := int64(le.Uint32(end))
	if length > min(maxPart, file.Size()-12) {
		return nil, errors.New("the Parquet footer has a wrong length")
	}
	f := &Footer{stored: make([]byte, length), file: file, starts: []int64{file.Size() - 8 - length}}
	if _, err := file.ReadAt(f.stored, file.Size()-8-length); err != nil {
		return nil, err
	}
	if err := unmarshal(f.stored, &f.FileMetaData); err != nil {
		return nil, err
	}
	if f.EncryptionAlgorithm.Value != nil {
		return nil, Unsupported("encrypted Parquet")
	}
	if len(f.Schema) == 0 {
		return nil, errSchema
	}
	if _, err := f.addLeaves(f.Schema[1:], f.Schema[0].NumChildren.V, Leaf{}); err != nil {
		return nil, err
	}
	for _, g := range f.RowGroups {
		if len(g.Columns) != len(f.Leaves) || len(f.Leaves) == 0 || g.NumRows < 0 {
			return nil, errors.New("a row group lacks columns or rows")
		}
		for _, c := range g.Columns {
			f.starts = append(f.starts, startOf(&c.MetaData))
		}
	}
	slices.Sort(f.starts)
	return f, f.keepOpening()
}

// unmarshal decodes one of Parquet's structures from the start of some bytes.
func unmarshal(text []byte, structure any) error {
	return thrift.NewDecoder(shortLists{new(thrift.CompactProtocol).NewReaderFromBytes(text), len(text)}).Decode(structure)
}

// shortLists refuses a list of more elements than there are bytes, for which the library would make room first.
type shortLists struct {
	thriftReader
	most int
}

type thriftReader = thrift.Reader

func (r shortLists) ReadList() (thrift.List, error) {
	list, err := r.thriftReader.ReadList()
	if list.Size < 0 || int(list.Size) > r.most {
		return list, errors.New("a list is longer than the bytes that hold it")
	}
	return list, err
}

var errSchema = errors.New("the Parquet schema is cut short, or nested too deep")

// addLeaves takes a group's children from the elements, and returns the rest.
func (f *Footer) addLeaves(elements []format.SchemaElement, children int32, parent Leaf) (_ []format.SchemaElement, err error) {
	for range children {
		if len(elements) == 0 || len(parent.Path) == maxDepth {
			return nil, errSchema
		}
		l := Leaf{elements[0], append(slices.Clip(parent.Path), elements[0].Name), parent.MaxRepetition, parent.MaxDefinition}
		if l.RepetitionType.V != format.Required {
			l.MaxDefinition++
		}
		if l.RepetitionType.V == format.Repeated {
			l.MaxRepetition++
		}
		if elements, err = f.addLeaves(elements[1:], l.NumChildren.V, l); err != nil {
			return nil, err
		}
		if l.NumChildren.V == 0 {
			f.Leaves = append(f.Leaves, l)
		}
	}
	return elements, nil
}

func (f *Footer) keepOpening() error {
	r := new(thrift.CompactProtocol).NewReaderFromBytes(f.stored)
	version, _ := r.ReadField()
	_, _ = r.ReadInt32()
	if schema, _ := r.ReadField(); version.Type != thrift.I32 || schema.Type != thrift.LIST || schema.ID != 1 || !schema.Delta {
		return nil
	}
	err := thrift.NewDecoder(r).Decode(new([]format.SchemaElement))
	f.Opening = f.stored[:r.BytesRead()]
	return err
}

// Note returns a value of the file's metadata, which is empty if there is none.
func (f *Footer) Note(key string) string {
	if at := slices.IndexFunc(f.KeyValueMetadata, func(pair format.KeyValue) bool { return pair.Key == key }); at >= 0 {
		return f.KeyValueMetadata[at].Value
	}
	return ""
}

// Imitate returns all that follows the row groups of another file with this schema, writer and metadata.
func (f *Footer) Imitate(groups *Groups) []byte {
	footer := newFooter(groups.All, len(f.Leaves), f.CreatedBy, false)
	footer.KeyValueMetadata = f.KeyValueMetadata
	const blankOpening = 4 // bytes: two field headers, version 0 and an empty list
	return withTail(slices.Concat(f.Opening, marshal(footer)[blankOpening:]))
}
