package writer

import (
	"bytes"
	"hash/crc32"

	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/baler/baler/internal/schema"
)

const (
	pageBytes = 512 << 10
	pageRows  = 64 << 10
	// A page is filled stepRows at a time.
	stepRows = 512
)

// A chunkEncoder lays a column out as version 1 data pages, PLAIN or by dictionary: what every
// engine reads. It takes values as they stand in a vector, where parquet-go's writer would first
// make a Value of each.
type chunkEncoder struct {
	out   *chunk
	codec compress.Codec
	typ   schema.Type

	dictionary dictionary
	bounds     bounds
	// The page being filled, and scratch for it.
	levels, values         []byte
	runs, body, compressed []byte
}

func (e *chunkEncoder) encode(out *chunk, options Options, c schema.Column, column int, rows []schema.Slice) error {
	e.out, e.codec, e.typ = out, codecFor(options.Compression, physical(c.Type)), c.Type
	e.levels, e.values = e.levels[:0], e.values[:0]
	e.bounds = bounds{typ: c.Type}
	*out = chunk{pages: out.pages[:0], meta: format.ColumnMetaData{
		Type: physical(c.Type), PathInSchema: []string{c.Name}, Codec: e.codec.CompressionCodec(),
		Encoding: []format.Encoding{format.Plain, format.RLE}, NumValues: int64(count(rows)),
	}}
	write := e.writePlain
	if options.Dictionary && e.dictionary.build(c.Type, column, rows) {
		write = e.writeCoded
	}
	err := write(column, rows)
	e.bounds.store(&out.meta.Statistics)
	out.meta.TotalCompressedSize = int64(len(out.pages))
	return err
}

func (e *chunkEncoder) writePlain(column int, rows []schema.Slice) error {
	for _, s := range rows {
		v := s.Column(column)
		for from := s.From; from < s.To; from += stepRows {
			if len(e.values) >= pageBytes || len(e.levels) >= pageRows {
				if err := e.writePlainPage(); err != nil {
					return err
				}
			}
			to := min(from+stepRows, s.To)
			e.levels = v.AppendPresence(e.levels, from, to)
			e.values = v.AppendPlain(e.values, from, to)
		}
	}
	return e.writePlainPage()
}

func (e *chunkEncoder) writePlainPage() error {
	e.bounds.add(e.values)
	if e.typ.Kind == schema.Boolean {
		e.values = packBits(e.values)
	}
	return e.writeDataPage(format.Plain)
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

func present(levels []byte) int { return bytes.Count(levels, []byte{1}) }

func (e *chunkEncoder) writeCoded(int, []schema.Slice) error {
	d := &e.dictionary
	e.values = d.AppendPlain(e.values)
	e.bounds.add(e.values)
	header := format.DictionaryPageHeader{NumValues: int32(d.Len()), Encoding: format.Plain}
	err := e.writePage(format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(header)}, e.values)
	e.out.meta.DataPageOffset = int64(len(e.out.pages))
	e.out.meta.Encoding = append(e.out.meta.Encoding, format.RLEDictionary)

	for levels, codes := d.levels, d.codes; len(levels) > 0 && err == nil; {
		e.levels = append(e.levels, levels[:min(len(levels), pageRows)]...)
		levels = levels[len(e.levels):]
		n := present(e.levels)
		if e.values, err = new(rle.DictionaryEncoding).EncodeInt32(e.values, codes[:n]); err == nil {
			err = e.writeDataPage(format.RLEDictionary)
		}
		codes = codes[n:]
	}
	return err
}

func (e *chunkEncoder) writeDataPage(encoding format.Encoding) (err error) {
	if e.runs, err = (&rle.Encoding{BitWidth: 1}).EncodeLevels(e.runs, e.levels); err != nil {
		return err
	}
	e.body = append(append(le.AppendUint32(e.body[:0], uint32(len(e.runs))), e.runs...), e.values...)
	header := format.DataPageHeader{
		NumValues: int32(len(e.levels)), Encoding: encoding,
		DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
		Statistics: format.Statistics{NullCount: int64(len(e.levels) - present(e.levels))},
	}
	e.out.meta.Statistics.NullCount += header.Statistics.NullCount
	e.levels, e.values = e.levels[:0], e.values[:0]
	return e.writePage(format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(header)}, e.body)
}

func (e *chunkEncoder) writePage(header format.PageHeader, body []byte) (err error) {
	if e.compressed, err = e.codec.Encode(e.compressed[:0], body); err != nil {
		return err
	}
	header.UncompressedPageSize, header.CompressedPageSize = int32(len(body)), int32(len(e.compressed))
	header.CRC = int32(crc32.ChecksumIEEE(e.compressed))
	encoded := marshal(&header)
	e.out.pages = append(append(e.out.pages, encoded...), e.compressed...)
	e.out.meta.TotalUncompressedSize += int64(len(encoded) + len(body))
	return nil
}
