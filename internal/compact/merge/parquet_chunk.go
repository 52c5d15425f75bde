package merge

import (
	"bytes"
	"cmp"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/baler/baler/internal/footer"
)

// plainDictionary is the older name of dictionary encoding, and the only one that every reader knows.
const plainDictionary = format.PlainDictionary //nolint:staticcheck

// pageCells is where parquet-mr, too, ends a page.
const pageCells = 20_000

// A chunkWriter gathers one column of a row group, laid out as parquet-mr has always done it:
// version 1 pages, by dictionary until that is full or proves useless, and PLAIN from then on.
type chunkWriter struct {
	leaf
	meta format.ColumnMetaData
	// room bounds the dictionary, and the page being filled.
	room   int
	bounds bounds
	nulls  int64
	pages  [][]byte
	err    error

	// codes is nil once the chunk has turned to PLAIN. Pages use the first usedEntries of the dictionary.
	codes                  map[string]int32
	dictionary             []byte
	usedEntries, usedBytes int

	repetitions, definitions, plain []byte
	coded                           []int32
}

func newChunkWriter(l leaf, codec format.CompressionCodec, room int) *chunkWriter {
	w := &chunkWriter{leaf: l, room: room, bounds: boundsOf(l), meta: format.ColumnMetaData{
		Type: l.Type.V, PathInSchema: l.path, Codec: codec, Encoding: []format.Encoding{format.RLE},
	}}
	if t := l.Type.V; t != format.Boolean && t != format.FixedLenByteArray {
		w.codes = map[string]int32{}
	}
	return w
}

func (w *chunkWriter) add(c cell) {
	if c.repetition == 0 && (len(w.plain) >= w.room || len(w.definitions) >= pageCells) {
		w.endPage()
	}
	w.repetitions, w.definitions = append(w.repetitions, c.repetition), append(w.definitions, c.definition)
	if c.value == nil {
		w.nulls++
		return
	}
	from := len(w.plain)
	if w.Type.V == format.ByteArray {
		w.plain = le.AppendUint32(w.plain, uint32(len(c.value)))
	}
	w.plain = append(w.plain, c.value...)
	code, known := w.codes[string(c.value)]
	if !known {
		w.bounds.add(c.value)
	}
	if w.codes == nil {
		return
	}
	if !known {
		code = int32(len(w.codes))
		w.codes[string(c.value)], w.dictionary = code, append(w.dictionary, w.plain[from:]...)
	}
	w.coded = append(w.coded, code)
}

// size is what the chunk takes so far, with its unfinished parts not yet compressed.
func (w *chunkWriter) size() int64 {
	return w.meta.TotalCompressedSize + int64(len(w.plain)+len(w.definitions)/4+w.usedBytes)
}

func (w *chunkWriter) endPage() {
	body := w.appendLevels(w.appendLevels(nil, w.repetitions, w.maxRepetition), w.definitions, w.maxDefinition)
	useless := w.usedEntries == 0 && len(w.coded) > 0 && len(w.dictionary)+len(w.coded) >= len(w.plain)
	if useless || len(w.dictionary) > w.room || len(w.codes) > w.room/16 {
		w.codes = nil
	}
	header := format.DataPageHeader{
		NumValues: int32(len(w.definitions)), Encoding: format.Plain, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
		Statistics: format.Statistics{NullCount: int64(len(w.definitions) - bytes.Count(w.definitions, []byte{w.maxDefinition}))},
	}
	switch {
	case w.codes != nil && len(w.coded) > 0:
		runs, err := new(rle.DictionaryEncoding).EncodeInt32(nil, w.coded)
		body, w.err = append(body, runs...), cmp.Or(w.err, err)
		header.Encoding, w.usedEntries, w.usedBytes = plainDictionary, len(w.codes), len(w.dictionary)
	case w.Type.V == format.Boolean:
		packed := make([]byte, (len(w.plain)+7)/8)
		for i, bit := range w.plain {
			packed[i/8] |= bit << (i % 8)
		}
		body = append(body, packed...)
	default:
		// Some readers cannot go back to a dictionary after a PLAIN page, even one of NULLs.
		body, w.codes = append(body, w.plain...), nil
	}
	// Readers go by this list to tell whether the dictionary holds every value.
	if !slices.Contains(w.meta.Encoding, header.Encoding) {
		w.meta.Encoding = append(w.meta.Encoding, header.Encoding)
	}
	w.meta.NumValues += int64(header.NumValues)
	w.pages = append(w.pages, w.pack(format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(header)}, body))
	w.repetitions, w.definitions, w.plain, w.coded = w.repetitions[:0], w.definitions[:0], w.plain[:0], w.coded[:0]
}

func (w *chunkWriter) appendLevels(body, levels []byte, highest byte) []byte {
	if highest == 0 {
		return body
	}
	runs, err := (&rle.Encoding{BitWidth: bits.Len8(highest)}).EncodeLevels(nil, levels)
	w.err = cmp.Or(w.err, err)
	return append(le.AppendUint32(body, uint32(len(runs))), runs...)
}

func (w *chunkWriter) pack(header format.PageHeader, body []byte) []byte {
	packed, err := parquet.LookupCompressionCodec(w.meta.Codec).Encode(nil, body)
	w.err = cmp.Or(w.err, err)
	header.UncompressedPageSize, header.CompressedPageSize, header.CRC = int32(len(body)), int32(len(packed)), int32(crc32.ChecksumIEEE(packed))
	encoded := footer.Marshal(&header)
	w.meta.TotalUncompressedSize += int64(len(encoded) + len(body))
	w.meta.TotalCompressedSize += int64(len(encoded) + len(packed))
	return slices.Concat(encoded, packed)
}

// writeTo ends a chunk that has cells.
func (w *chunkWriter) writeTo(out *pieces) (format.ColumnChunk, error) {
	w.endPage()
	start := out.size
	if w.usedEntries > 0 {
		header := format.DictionaryPageHeader{NumValues: int32(w.usedEntries), Encoding: plainDictionary}
		_, _ = out.Write(w.pack(format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(header)}, w.dictionary[:w.usedBytes]))
		w.meta.DictionaryPageOffset = start
	}
	w.meta.DataPageOffset, w.meta.Statistics = out.size, w.bounds.statistics(w.Type.V, w.nulls)
	for _, page := range w.pages {
		_, _ = out.Write(page)
	}
	return format.ColumnChunk{FileOffset: start, MetaData: w.meta}, cmp.Or(w.err, out.failure())
}
