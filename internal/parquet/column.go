package parquet

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"

	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/baler/baler/internal/codec"
)

// A Cell is one entry of a column.
type Cell struct {
	Repetition, Definition byte
	// Value is as PLAIN stores it, but without a string's length. It is nil for NULL.
	Value []byte
}

// A Column decodes one column of one row group, a page at a time. Damaged bytes give an error,
// though the library's decoders may also panic on them.
type Column struct {
	Leaf
	codec   format.CompressionCodec
	input   *bufio.Reader
	headers *thrift.Decoder
	// unread counts the cells in the pages that are still to come, and maxPage bounds their size.
	unread, maxPage int64
	dictionary      [][]byte
	// The cells that are left of the page in hand, and the memory that is used again for each page.
	repetitions, definitions []byte
	values                   values
	codes                    []int32
	body, plain              []byte
}

// Column starts on a chunk of the file. It reads up to ahead bytes at a time.
func (f *Footer) Column(group, leaf, ahead int) (*Column, error) {
	chunk := &f.RowGroups[group].Columns[leaf]
	if chunk.FilePath != "" {
		return nil, Unsupported("Parquet whose data is in other files")
	}
	// A chunk ends where the next thing starts, since early writers understate its length.
	start := startOf(&chunk.MetaData)
	next, _ := slices.BinarySearch(f.starts, start+1)
	length := max(0, f.starts[min(next, len(f.starts)-1)]-start)
	return newColumn(io.NewSectionReader(f.file, start, length), f.Leaves[leaf], &chunk.MetaData, int(min(length, int64(ahead)))), nil
}

func newColumn(pages *io.SectionReader, l Leaf, meta *format.ColumnMetaData, ahead int) *Column {
	input := bufio.NewReaderSize(pages, ahead)
	return &Column{
		Leaf: l, codec: meta.Codec, input: input, headers: thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(input)),
		unread: meta.NumValues, maxPage: min(pages.Size(), maxPart),
	}
}

func startOf(meta *format.ColumnMetaData) int64 {
	if at := meta.DictionaryPageOffset; at > 0 && (at < meta.DataPageOffset || meta.DataPageOffset == 0) {
		return at
	}
	return meta.DataPageOffset
}

// Read visits the next n cells. Each is valid until the next.
func (c *Column) Read(n int64, visit func(Cell)) error {
	for n > 0 {
		if len(c.definitions) == 0 {
			if err := c.nextPage(); err != nil {
				return err
			}
		}
		some, values := int(min(n, int64(len(c.definitions)))), c.values
		for i, definition := range c.definitions[:some] {
			cell := Cell{Repetition: c.repetitions[i], Definition: definition}
			if definition == c.MaxDefinition {
				cell.Value = values.next()
			}
			visit(cell)
		}
		c.repetitions, c.definitions, c.values, n = c.repetitions[some:], c.definitions[some:], values, n-int64(some)
	}
	return nil
}

// peek returns the levels of the next cell. It makes the value of the last one invalid.
func (c *Column) peek() (cell Cell, err error) {
	for len(c.definitions) == 0 {
		if err := c.nextPage(); err != nil {
			return cell, err
		}
	}
	return Cell{Repetition: c.repetitions[0], Definition: c.definitions[0]}, nil
}

// take returns the next cell, which is valid until the next call.
func (c *Column) take() (cell Cell, err error) {
	if cell, err = c.peek(); err != nil {
		return cell, err
	}
	if c.repetitions, c.definitions = c.repetitions[1:], c.definitions[1:]; cell.Definition == c.MaxDefinition {
		cell.Value = c.values.next()
	}
	return cell, nil
}

func (c *Column) ended() bool { return len(c.definitions) == 0 && c.unread <= 0 }

func (c *Column) nextPage() error {
	if c.unread <= 0 {
		return errors.New("a column has too few values")
	}
	var header format.PageHeader
	if err := c.headers.Decode(&header); err != nil {
		return err
	}
	size := int(header.CompressedPageSize)
	if size < 0 || int64(size) > c.maxPage || uint32(header.UncompressedPageSize) > maxPart {
		return errors.New("a page is over 256 MiB, or longer than the file")
	}
	c.body = slices.Grow(c.body[:0], size)[:size]
	if _, err := io.ReadFull(c.input, c.body); err != nil {
		return err
	}
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(c.body) {
		return errors.New("a page fails its checksum")
	}
	p, err := c.open(header, c.body)
	if c.unread -= int64(p.cells); err == nil && (c.unread < 0 || p.cells < 0 || p.cells > maxPageCells) {
		err = errors.New("a page has more values than it may")
	}
	if err != nil || p.cells == 0 {
		return err
	}
	if c.repetitions, err = decodeLevels(p.repetitions, c.MaxRepetition, p.cells); err != nil {
		return err
	}
	if c.definitions, err = decodeLevels(p.definitions, c.MaxDefinition, p.cells); err != nil {
		return err
	}
	c.values, err = c.decodeValues(p.encoding, p.values, bytes.Count(c.definitions, []byte{c.MaxDefinition}))
	return err
}

// A page is the parts of a data page of either version.
type page struct {
	cells                            int
	encoding                         format.Encoding
	repetitions, definitions, values []byte
}

// open returns a page of no cells for one that holds no data.
func (c *Column) open(header format.PageHeader, body []byte) (p page, err error) {
	size := int(header.UncompressedPageSize)
	if header.Type == format.DataPageV2 && header.DataPageHeaderV2.Valid {
		h := header.DataPageHeaderV2.V
		levels := int(h.RepetitionLevelsByteLength) + int(h.DefinitionLevelsByteLength)
		if min(h.RepetitionLevelsByteLength, h.DefinitionLevelsByteLength) < 0 || levels > min(len(body), size) {
			return p, errors.New("a page is shorter than its levels")
		}
		p = page{int(h.NumValues), h.Encoding, body[:h.RepetitionLevelsByteLength], body[h.RepetitionLevelsByteLength:levels], body[levels:]}
		if h.IsCompressed.V || !h.IsCompressed.Valid {
			p.values, err = c.decompress(p.values, size-levels)
		}
		return p, err
	}
	if body, err = c.decompress(body, size); err != nil {
		return p, err
	}
	switch {
	case header.Type == format.DictionaryPage && c.dictionary != nil:
		return p, errors.New("a column has two dictionaries")
	case header.Type == format.DictionaryPage && header.DictionaryPageHeader.Valid:
		n := int(header.DictionaryPageHeader.V.NumValues)
		entries, err := c.decodeValues(format.Plain, bytes.Clone(body), n)
		for c.dictionary = nil; err == nil && len(c.dictionary) < n; {
			c.dictionary = append(c.dictionary, entries.next())
		}
		return p, err
	case header.Type == format.DataPage && header.DataPageHeader.Valid:
		h := header.DataPageHeader.V
		if c.MaxRepetition > 0 && h.RepetitionLevelEncoding != format.RLE || c.MaxDefinition > 0 && h.DefinitionLevelEncoding != format.RLE {
			return p, Unsupported("Parquet with levels in the obsolete BIT_PACKED encoding")
		}
		p = page{cells: int(h.NumValues), encoding: h.Encoding, values: body}
		if c.MaxRepetition > 0 {
			p.repetitions, p.values = cutPrefixed(p.values)
		}
		if c.MaxDefinition > 0 {
			p.definitions, p.values = cutPrefixed(p.values)
		}
	default:
		err = errors.New("a page is of no known kind")
	}
	return p, err
}

// cutPrefixed cuts off what follows a four-byte length. Both results are nil if b is too short.
func cutPrefixed(b []byte) (part, rest []byte) {
	if len(b) < 4 || int(le.Uint32(b)) > len(b)-4 {
		return nil, nil
	}
	end := 4 + int(le.Uint32(b))
	return b[4:end], b[end:]
}

func (c *Column) decompress(body []byte, size int) (plain []byte, err error) {
	switch {
	case size == 0 || c.codec == format.Uncompressed:
		plain = body[:min(size, len(body))]
	case c.codec == format.Lz4 || c.codec == format.Lz4Raw:
		plain, err = unpackLZ4(body, size)
	case c.codec == format.Snappy && !claimsSize(body, size): // the library would first make room for what it claims
		err = errors.New("a page claims two sizes")
	default:
		plain, err = parquetgo.LookupCompressionCodec(c.codec).Decode(slices.Grow(c.plain[:0], size)[:size], body)
		c.plain = plain
	}
	if err == nil && len(plain) != size {
		err = fmt.Errorf("a page unpacks to %d bytes, not %d", len(plain), size)
	}
	return plain, err
}

func claimsSize(snappy []byte, size int) bool {
	claimed, _ := binary.Uvarint(snappy)
	return claimed == uint64(size)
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
	if slices.Max(levels[:n]) > highest {
		return nil, errors.New("a level is out of range")
	}
	return levels[:n], nil // what follows may be padding
}
