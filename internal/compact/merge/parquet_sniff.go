package merge

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"

	"github.com/parquet-go/parquet-go/format"
	"github.com/zeebo/xxh3"

	"github.com/baler/baler/internal/parquet"
)

// sniffParquet takes files for alike only if all that guides a reader is equal. That includes the
// writer, since Hive shifts INT96 by the time zone for some writers and not for others.
func sniffParquet(name string, file *io.SectionReader) (Shape, error) {
	f, err := parquet.ReadFooter(file)
	if err != nil {
		return Shape{}, err
	}
	if f.Opening == nil {
		return Shape{}, Unfit("a Parquet footer in an unusual order")
	}
	metadata := map[string]string{}
	for _, pair := range f.KeyValueMetadata {
		metadata[pair.Key] = pair.Value
	}
	if metadata[parquet.TableKey] != "" {
		return Shape{}, Unfit("written by a feed, which sizes its own files")
	}
	ignoreRowCount(metadata)
	shape := Shape{Format: Parquet, Kind: fmt.Sprint(xxh3.HashString128(fmt.Sprintf("%q %q %q", f.Opening, f.CreatedBy, metadata)))}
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

// codecOf returns the compression of the first chunk. For Hadoop's LZ4, which some readers take for
// another, it returns Snappy.
func codecOf(f *parquet.Footer) format.CompressionCodec {
	codec := f.RowGroups[0].Columns[0].MetaData.Codec
	if codec == format.Lz4 {
		return format.Snappy
	}
	return codec
}
