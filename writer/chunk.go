package writer

import (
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
	e.out, e.codec, e.typ = out, codecs[options.Compression], c.Type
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
	present := 0
	for _, s := range rows {
		v := s.Column(column)
		for row := s.From; row < s.To; row++ {
			if len(e.values) >= pageBytes || len(e.levels) >= pageRows {
				if err := e.writeDataPage(format.Plain, present); err != nil {
					return err
				}
				present = 0
			}
			if v.Null(row) {
				e.levels = append(e.levels, 0)
				continue
			}
			e.levels = append(e.levels, 1)
			e.appendPlain(v.Value(row), present)
			present++
		}
	}
	return e.writeDataPage(format.Plain, present)
}

// appendPlain adds a page's nth value.
func (e *chunkEncoder) appendPlain(value []byte, n int) {
	e.bounds.add(value)
	switch {
	case e.typ.Kind == schema.String:
		e.values = append(le.AppendUint32(e.values, uint32(len(value))), value...)
	case e.typ.Kind == schema.Boolean && n%8 > 0:
		e.values[n/8] |= value[0] << (n % 8)
	default:
		e.values = append(e.values, value...)
	}
}

func (e *chunkEncoder) writeCoded(int, []schema.Slice) error {
	d := &e.dictionary
	for code := range d.Len() {
		e.appendPlain(d.Entry(code), code)
	}
	header := format.DictionaryPageHeader{NumValues: int32(d.Len()), Encoding: format.Plain}
	err := e.writePage(format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(header)}, e.values)
	e.out.meta.DataPageOffset = int64(len(e.out.pages))
	e.out.meta.Encoding = append(e.out.meta.Encoding, format.RLEDictionary)

	for levels, codes := d.levels, d.codes; len(levels) > 0 && err == nil; {
		e.levels = append(e.levels, levels[:min(len(levels), pageRows)]...)
		levels = levels[len(e.levels):]
		present := 0
		for _, level := range e.levels {
			present += int(level)
		}
		if e.values, err = new(rle.DictionaryEncoding).EncodeInt32(e.values, codes[:present]); err == nil {
			err = e.writeDataPage(format.RLEDictionary, present)
		}
		codes = codes[present:]
	}
	return err
}

func (e *chunkEncoder) writeDataPage(encoding format.Encoding, present int) (err error) {
	if e.runs, err = (&rle.Encoding{BitWidth: 1}).EncodeLevels(e.runs, e.levels); err != nil {
		return err
	}
	e.body = append(append(le.AppendUint32(e.body[:0], uint32(len(e.runs))), e.runs...), e.values...)
	header := format.DataPageHeader{
		NumValues: int32(len(e.levels)), Encoding: encoding,
		DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
		Statistics: format.Statistics{NullCount: int64(len(e.levels) - present)},
	}
	e.out.meta.Statistics.NullCount += header.Statistics.NullCount
	e.levels, e.values = e.levels[:0], e.values[:0]
	return e.writePage(format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(header)}, e.body)
}

func (e *chunkEncoder) writePage(header format.PageHeader, body []byte) (err error) {
	if e.compressed, err = e.codec.Encode(e.compressed, body); err != nil {
		return err
	}
	header.UncompressedPageSize, header.CompressedPageSize = int32(len(body)), int32(len(e.compressed))
	header.CRC = int32(crc32.ChecksumIEEE(e.compressed))
	encoded := marshal(&header)
	e.out.pages = append(append(e.out.pages, encoded...), e.compressed...)
	e.out.meta.TotalUncompressedSize += int64(len(encoded) + len(body))
	return nil
}
