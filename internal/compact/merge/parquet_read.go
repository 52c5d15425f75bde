package merge

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/baler/baler/internal/codec"
)

// A cell is one entry of a column. Its value is the stored bytes, which are never interpreted.
type cell struct {
	repetition, definition byte
	// value is nil for NULL, and valid until the next cell.
	value []byte
}

// A chunkReader decodes one column of one row group, a page at a time.
type chunkReader struct {
	leaf
	codec      format.CompressionCodec
	dictionary [][]byte
}

func readChunk(file *io.SectionReader, l leaf, chunk format.ColumnChunk, each func(cell)) error {
	meta := chunk.MetaData
	if chunk.FilePath != "" {
		return Unfit("Parquet whose data is in other files")
	}
	start := meta.DataPageOffset
	if at := meta.DictionaryPageOffset; at > 0 && (at < start || start == 0) {
		start = at
	}
	// The chunk's length only sizes the buffer: early writers understate it.
	input := bufio.NewReaderSize(io.NewSectionReader(file, start, file.Size()-start), int(min(meta.TotalCompressedSize, 256<<10)))
	headers := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(input))
	r := chunkReader{leaf: l, codec: meta.Codec}
	for left := meta.NumValues; left != 0; {
		var header format.PageHeader
		if err := headers.Decode(&header); err != nil {
			return err
		}
		if size := int64(header.CompressedPageSize); size > min(file.Size(), maxPart) || header.UncompressedPageSize > maxPart {
			return errors.New("a page is over 256 MiB, or longer than the file")
		}
		body := make([]byte, header.CompressedPageSize)
		if _, err := io.ReadFull(input, body); err != nil {
			return err
		}
		if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(body) {
			return errors.New("a page fails its checksum")
		}
		p, err := r.open(header, body)
		if left -= int64(p.cells); err == nil && (left < 0 || p.cells < 0) {
			err = errors.New("a column has more values than the footer says")
		}
		if err == nil && p.cells > 0 {
			err = r.decode(p, each)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A page is the parts of a data page of either version.
type page struct {
	cells                            int
	encoding                         format.Encoding
	repetitions, definitions, values []byte
}

// open returns a page of no cells for one that holds no data.
func (r *chunkReader) open(header format.PageHeader, body []byte) (p page, err error) {
	size := int(header.UncompressedPageSize)
	if header.Type == format.DataPageV2 {
		h := header.DataPageHeaderV2.V
		levels := int(h.RepetitionLevelsByteLength + h.DefinitionLevelsByteLength)
		p = page{int(h.NumValues), h.Encoding, body[:h.RepetitionLevelsByteLength], body[h.RepetitionLevelsByteLength:levels], body[levels:]}
		if h.IsCompressed.V || !h.IsCompressed.Valid {
			p.values, err = r.decompress(p.values, size-levels)
		}
		return p, err
	}
	if body, err = r.decompress(body, size); err != nil {
		return p, err
	}
	switch header.Type {
	case format.DictionaryPage:
		r.dictionary, err = r.decodeValues(format.Plain, body, int(header.DictionaryPageHeader.V.NumValues))
	case format.DataPage:
		h := header.DataPageHeader.V
		if r.maxRepetition > 0 && h.RepetitionLevelEncoding != format.RLE || r.maxDefinition > 0 && h.DefinitionLevelEncoding != format.RLE {
			return p, Unfit("Parquet with levels in the obsolete BIT_PACKED encoding")
		}
		p = page{cells: int(h.NumValues), encoding: h.Encoding, values: body}
		if r.maxRepetition > 0 {
			p.repetitions, p.values = cutPrefixed(p.values)
		}
		if r.maxDefinition > 0 {
			p.definitions, p.values = cutPrefixed(p.values)
		}
	}
	return p, err
}

// cutPrefixed cuts off what follows a four-byte length.
func cutPrefixed(b []byte) (part, rest []byte) {
	end := 4 + int(le.Uint32(b))
	return b[4:end], b[end:]
}

func (r *chunkReader) decompress(body []byte, size int) (plain []byte, err error) {
	switch {
	case size == 0 || r.codec == format.Uncompressed:
		plain = body[:size]
	case r.codec == format.Lz4 || r.codec == format.Lz4Raw:
		plain, err = unpackLZ4(body, size)
	default:
		plain, err = parquet.LookupCompressionCodec(r.codec).Decode(make([]byte, size), body)
	}
	if err == nil && len(plain) != size {
		err = fmt.Errorf("a page unpacks to %d bytes, not %d", len(plain), size)
	}
	return plain, err
}

// unpackLZ4 takes Hadoop's framing, or one bare block, which writers have stored under either name.
func unpackLZ4(body []byte, size int) ([]byte, error) {
	be := binary.BigEndian
	if len(body) < 8 || int(be.Uint32(body)) > size || int(be.Uint32(body[4:])) > len(body)-8 {
		body = append(be.AppendUint32(be.AppendUint32(nil, uint32(size)), uint32(len(body))), body...)
	}
	r, err := codec.Open(".lz4", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(r, int64(size)+1))
}

func (r *chunkReader) decode(p page, each func(cell)) error {
	if p.cells > maxPageCells {
		return errors.New("a page has too many values")
	}
	repetitions, err := decodeLevels(p.repetitions, r.maxRepetition, p.cells)
	if err != nil {
		return err
	}
	definitions, err := decodeLevels(p.definitions, r.maxDefinition, p.cells)
	if err != nil {
		return err
	}
	values, err := r.decodeValues(p.encoding, p.values, bytes.Count(definitions, []byte{r.maxDefinition}))
	if err != nil {
		return err
	}
	for i := range p.cells {
		c := cell{repetition: repetitions[i], definition: definitions[i]}
		if c.repetition > r.maxRepetition || c.definition > r.maxDefinition {
			return errors.New("a level is out of range")
		}
		if c.definition == r.maxDefinition {
			c.value, values = values[0], values[1:]
		}
		each(c)
	}
	return nil
}

const maxPageCells = 32 << 20

func decodeLevels(runs []byte, highest byte, n int) ([]byte, error) {
	levels := make([]byte, n)
	if highest == 0 {
		return levels, nil
	}
	levels, err := (&rle.Encoding{BitWidth: bits.Len8(highest)}).DecodeLevels(levels, runs)
	if len(levels) < n {
		return nil, errors.Join(errors.New("a page has too few levels"), err)
	}
	return levels[:n], nil // what follows may be padding
}
