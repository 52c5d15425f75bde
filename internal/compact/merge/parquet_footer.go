package merge

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/zeebo/xxh3"

	"github.com/baler/baler/internal/footer"
)

const (
	magic = "PAR1"
	// maxPart bounds a footer or a page, which are held whole.
	maxPart = 256 << 20
)

var le = binary.LittleEndian

// A parquetFile is a file's footer.
type parquetFile struct {
	format.FileMetaData
	// opening is the footer's version and schema, as stored: the library's structures would drop a
	// field id of 0, and any annotation that they do not know.
	opening []byte
	leaves  []leaf
}

// A leaf is a column of values. In nested data, levels say where each value belongs.
type leaf struct {
	format.SchemaElement
	path                         []string
	maxRepetition, maxDefinition byte
}

func openParquet(file *io.SectionReader) (*parquetFile, error) {
	end := make([]byte, 8)
	if _, err := file.ReadAt(end, file.Size()-8); err != nil || string(end[4:]) != magic {
		return nil, errors.New("the Parquet footer is missing")
	}
	length := int64(le.Uint32(end))
	if length > min(maxPart, file.Size()-12) {
		return nil, errors.New("the Parquet footer has a wrong length")
	}
	stored := make([]byte, length)
	if _, err := file.ReadAt(stored, file.Size()-8-length); err != nil {
		return nil, err
	}
	f := new(parquetFile)
	if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(stored)).Decode(&f.FileMetaData); err != nil {
		return nil, err
	}
	if f.EncryptionAlgorithm.Value != nil {
		return nil, Unfit("encrypted Parquet")
	}
	f.addLeaves(f.Schema[1:], f.Schema[0].NumChildren.V, leaf{})
	return f, f.keepOpening(stored)
}

func (f *parquetFile) keepOpening(stored []byte) error {
	r := new(thrift.CompactProtocol).NewReaderFromBytes(stored)
	version, _ := r.ReadField()
	_, _ = r.ReadInt32()
	if schema, _ := r.ReadField(); version.Type != thrift.I32 || schema.Type != thrift.LIST || schema.ID != 1 || !schema.Delta {
		return Unfit("a Parquet footer in an unusual order")
	}
	err := thrift.NewDecoder(r).Decode(new([]format.SchemaElement))
	f.opening = stored[:r.BytesRead()]
	return err
}

// addLeaves takes a group's children from the elements, and returns the rest.
func (f *parquetFile) addLeaves(elements []format.SchemaElement, children int32, parent leaf) []format.SchemaElement {
	for range children {
		l := leaf{elements[0], append(slices.Clip(parent.path), elements[0].Name), parent.maxRepetition, parent.maxDefinition}
		if len(l.path) > 100 {
			panic("columns nested over 100 deep")
		}
		if l.RepetitionType.V != format.Required {
			l.maxDefinition++
		}
		if l.RepetitionType.V == format.Repeated {
			l.maxRepetition++
		}
		if elements = f.addLeaves(elements[1:], l.NumChildren.V, l); l.NumChildren.V == 0 {
			f.leaves = append(f.leaves, l)
		}
	}
	return elements
}

// sniffParquet takes files for alike only if all that guides a reader is equal. That includes the
// writer, since Hive shifts INT96 by the time zone for some writers and not for others.
func sniffParquet(name string, file *io.SectionReader) (Shape, error) {
	f, err := openParquet(file)
	if err != nil {
		return Shape{}, err
	}
	metadata := map[string]string{}
	for _, pair := range f.KeyValueMetadata {
		metadata[pair.Key] = pair.Value
	}
	if metadata["baler.table"] != "" {
		return Shape{}, Unfit("written by a feed, which sizes its own files")
	}
	ignoreRowCount(metadata)
	shape := Shape{Format: Parquet, Kind: fmt.Sprint(xxh3.HashString128(fmt.Sprintf("%q %q %q", f.opening, f.CreatedBy, metadata)))}
	if ext := path.Ext(name); slices.Contains([]string{".parquet", ".parq", ".pq"}, ext) {
		shape.Suffix = ext
	}
	shape.Kind += shape.Suffix
	return shape, nil
}

var defaultIndex = regexp.MustCompile(`"kind": "range", "name": null, "start": 0, "stop": \d+, "step": 1`)

// ignoreRowCount lets the files of pandas be merged. It notes each file's length, as the end of an
// index that readers make anew where it does not fit. Arrow's schema repeats the note, ahead of its fields.
func ignoreRowCount(metadata map[string]string) {
	note := metadata["pandas"]
	if !defaultIndex.MatchString(note) {
		return
	}
	metadata["pandas"] = defaultIndex.ReplaceAllString(note, "")
	arrow, _ := base64.StdEncoding.DecodeString(metadata["ARROW:schema"])
	if _, fields, found := bytes.Cut(arrow, []byte(note)); found {
		metadata["ARROW:schema"] = string(bytes.Trim(fields, "\x00"))
	}
}

// footerFor returns all that follows the row groups of a file like f.
func (f *parquetFile) footerFor(groups []footer.Group) []byte {
	meta := footer.File{RowGroups: groups, KeyValueMetadata: f.KeyValueMetadata, CreatedBy: f.CreatedBy}
	for _, g := range groups {
		meta.NumRows += g.NumRows
	}
	for range f.leaves {
		meta.ColumnOrders = append(meta.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	}
	const blankOpening = 4 // bytes: two field headers, version 0 and an empty list
	encoded := append(slices.Clip(f.opening), footer.Marshal(&meta)[blankOpening:]...)
	return append(le.AppendUint32(encoded, uint32(len(encoded))), magic...)
}

// codec returns the compression of the first chunk. For Hadoop's LZ4, which some readers take for
// another, it returns Snappy.
func (f *parquetFile) codec() format.CompressionCodec {
	codec := f.RowGroups[0].Columns[0].MetaData.Codec
	if codec == format.Lz4 {
		return format.Snappy
	}
	return codec
}
