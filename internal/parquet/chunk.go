package parquet

import (
	"bytes"
	"cmp"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/baler/baler/internal/storage"
)

// plainDictionary is the older name of dictionary encoding, and the one that baler writes. Impala before 4.0
// reads no other. By it parquet-mr also knows that a dictionary has every value of its chunk, and so can skip the chunk.
const plainDictionary = format.PlainDictionary //nolint:staticcheck // some readers know no other

// A Chunk is one column of a row group, encoded. The offset in Meta counts from its own start.
type Chunk struct {
	Meta                  format.ColumnMetaData
	dictionary, dataPages []byte
}

// WriteTo writes the chunk's pages.
func (c *Chunk) WriteTo(w io.Writer) (int64, error) {
	return c.Meta.TotalCompressedSize, storage.Bytes(c.dictionary, c.dataPages)(w)
}

// A ChunkWriter lays a chunk out as version 1 pages, PLAIN or by dictionary: what every engine reads.
// Values are given in PLAIN encoding, with a byte for each boolean. Its first error is kept for Finish.
type ChunkWriter struct {
	// CutBounds shortens the bounds of long text, which would otherwise have none.
	CutBounds bool

	out    *Chunk
	leaf   Leaf
	codec  compress.Codec
	bounds bounds
	nulls  int64
	err    error

	runs, body, compressed []byte
}

// Start begins a chunk, in the memory that out had.
func (w *ChunkWriter) Start(out *Chunk, l Leaf, codec compress.Codec) {
	w.out, w.leaf, w.codec, w.bounds, w.nulls, w.err = out, l, codec, boundsOf(l), 0, nil
	*out = Chunk{
		Meta:       format.ColumnMetaData{Type: l.Type.V, PathInSchema: l.Path, Codec: codec.CompressionCodec(), Encoding: []format.Encoding{format.RLE}},
		dictionary: out.dictionary[:0], dataPages: out.dataPages[:0],
	}
}

// Dictionary writes the n values that the coded pages refer to, before or after those.
func (w *ChunkWriter) Dictionary(n int, values []byte) {
	w.bounds.add(values, w.leaf.Width())
	header := format.DictionaryPageHeader{NumValues: int32(n), Encoding: plainDictionary}
	w.out.dictionary = w.appendPage(w.out.dictionary, format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(header)}, values)
	w.out.Meta.DataPageOffset = int64(len(w.out.dictionary))
}

// Coded writes a page of positions in the dictionary.
func (w *ChunkWriter) Coded(repetitions, definitions []byte, codes []int32) {
	w.beginPage(repetitions, definitions)
	runs, err := new(rle.DictionaryEncoding).EncodeInt32(w.runs, codes)
	w.runs, w.body, w.err = runs, append(w.body, runs...), cmp.Or(w.err, err)
	w.endPage(plainDictionary, definitions)
}

// Plain writes a page of values. It may overwrite them.
func (w *ChunkWriter) Plain(repetitions, definitions, values []byte) {
	w.bounds.add(values, w.leaf.Width())
	if w.leaf.Type.V == format.Boolean {
		values = packBits(values)
	}
	w.beginPage(repetitions, definitions)
	w.body = append(w.body, values...)
	w.endPage(format.Plain, definitions)
}

// packBits turns bytes of 0 and 1 into bits, in place.
func packBits(values []byte) []byte {
	for i, value := range values {
		if i%8 == 0 {
			values[i/8] = 0
		}
		values[i/8] |= value << (i % 8)
	}
	return values[:(len(values)+7)/8]
}

func (w *ChunkWriter) beginPage(repetitions, definitions []byte) {
	w.body = w.body[:0]
	w.addLevels(repetitions, w.leaf.MaxRepetition)
	w.addLevels(definitions, w.leaf.MaxDefinition)
}

func (w *ChunkWriter) addLevels(levels []byte, highest byte) {
	if highest > 0 {
		runs, err := (&rle.Encoding{BitWidth: bits.Len8(highest)}).EncodeLevels(w.runs, levels)
		w.runs, w.body, w.err = runs, append(le.AppendUint32(w.body, uint32(len(runs))), runs...), cmp.Or(w.err, err)
	}
}

func (w *ChunkWriter) endPage(encoding format.Encoding, definitions []byte) {
	meta, nulls := &w.out.Meta, int64(len(definitions)-bytes.Count(definitions, []byte{w.leaf.MaxDefinition}))
	w.out.dataPages = w.appendPage(w.out.dataPages, dataHeader(int32(len(definitions)), nulls, encoding), w.body)
	meta.NumValues, w.nulls = meta.NumValues+int64(len(definitions)), w.nulls+nulls
	// Readers go by this list to tell whether the dictionary holds every value.
	if !slices.Contains(meta.Encoding, encoding) {
		meta.Encoding = append(meta.Encoding, encoding)
		slices.Sort(meta.Encoding)
	}
}

func dataHeader(cells int32, nulls int64, encoding format.Encoding) format.PageHeader {
	return format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(format.DataPageHeader{
		NumValues: cells, Encoding: encoding, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
		Statistics: format.Statistics{NullCount: nulls},
	})}
}

func (w *ChunkWriter) appendPage(pages []byte, header format.PageHeader, body []byte) []byte {
	compressed, err := w.codec.Encode(w.compressed[:0], body)
	w.compressed, w.err = compressed, cmp.Or(w.err, err)
	header.UncompressedPageSize, header.CompressedPageSize, header.CRC = int32(len(body)), int32(len(compressed)), int32(crc32.ChecksumIEEE(compressed))
	encoded := marshal(&header)
	w.out.Meta.TotalUncompressedSize += int64(len(encoded) + len(body))
	w.out.Meta.TotalCompressedSize += int64(len(encoded) + len(compressed))
	return append(append(pages, encoded...), compressed...)
}

// reserve makes room for a chunk of so many cells, going by its pages so far. Growing a page at a time would copy it five times
// over. It trusts the pages only so far, since the later cells may all be NULL.
func (w *ChunkWriter) reserve(cells int) {
	pages := w.out.dataPages
	if size := len(pages) * cells / int(w.out.Meta.NumValues); cap(pages) < min(size, len(pages)+pageBytes) {
		w.out.dataPages = append(make([]byte, 0, min(size+size/8, 8*len(pages))), pages...)
	}
}

// Finish ends the chunk.
func (w *ChunkWriter) Finish() error {
	if b := &w.bounds; w.CutBounds && w.leaf.Type.V == format.ByteArray && max(len(b.low), len(b.high)) > maxBound {
		if b.low, b.high = CutBounds(b.low, b.high, maxBound/utf8.UTFMax); b.high == nil {
			b.low = nil
		}
	}
	w.out.Meta.Statistics = w.bounds.statistics(w.leaf.Type.V, w.nulls)
	return w.err
}
