package parquet

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/baler/baler/internal/schema"
)

// An Audit decodes some columns of a file and checks all of it, reading each page once. Damage is
// a *DamagedError, which a failed read never is. An Audit is for one goroutine.
//
// The pages' bodies have checksums, and so has the footer, except in a file from a table of version 1.
// The footer and the pages' headers are also checked against each other and against how baler writes them.
type Audit struct {
	file *File
	// chunk has the bytes that were last checked, so that those very bytes are decoded.
	chunk []byte
	// checked has the row group and column of each chunk that is known to be sound.
	checked map[[2]int]bool
	batch   *schema.Batch
	page    []byte
}

// NewAudit checks a file's footer.
func NewAudit(f *File) (*Audit, error) {
	return &Audit{file: f, checked: map[[2]int]bool{}, batch: schema.NewBatch(f.def.Columns)}, f.guard(f.checkFooter)
}

// Read checks and decodes the given columns of a row group. The batch is valid until the next call.
func (a *Audit) Read(group int, columns []int) (*schema.Batch, error) {
	rowGroup := a.file.footer.RowGroups[group]
	a.batch.Truncate(0)
	a.batch.Rows = int(rowGroup.NumRows)
	return a.batch, a.file.guard(func() error {
		for _, i := range columns {
			if err := a.checkChunk(group, i); err != nil {
				return err
			}
			pages := io.NewSectionReader(bytes.NewReader(a.chunk), 0, int64(len(a.chunk)))
			if err := newColumn(pages, a.file.footer.Leaves[i], &rowGroup.Columns[i].MetaData, 4<<10).appendTo(&a.batch.Vectors[i], a.batch.Rows); err != nil {
				return err
			}
		}
		return nil
	})
}

// Finish checks all that Read has not. If it returns nil, the file is sound as a whole.
func (a *Audit) Finish(ctx context.Context) error {
	for group := range a.file.Groups() {
		for column := range a.file.def.Columns {
			if a.checked[[2]int{group, column}] {
				continue
			}
			if err := cmp.Or(a.file.guard(func() error { return a.checkChunk(group, column) }), ctx.Err()); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkFooter writes the footer again from the definition and the chunks' sizes, and compares the two.
func (f *File) checkFooter() error {
	if slices.Contains(f.def.KeyColumns(), -1) {
		return errors.New("the key in its footer is not among its columns")
	}
	var groups Groups
	for _, g := range f.footer.RowGroups {
		groups.Begin(int(g.NumRows))
		for i, column := range f.def.Columns {
			if g.Columns[i].MetaData.TotalCompressedSize < 0 {
				return errors.New("a chunk has no length")
			}
			groups.Add(expectedChunk(g.Columns[i].MetaData, column, g.NumRows))
		}
	}
	text := f.footer.stored
	if groups.End()+int64(len(text))+8 != f.Size() {
		return errors.New("its row groups do not end where its footer starts")
	}
	found, expected := storedFooter{}, footerOf(f.def, 0, f.Name, &groups)
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), text, &found); err != nil {
		return err
	}
	expected.KeyValueMetadata = found.KeyValueMetadata // which another release may have filled otherwise
	if !bytes.Equal(text, marshal(expected)) {
		return errors.New("its footer is not as baler writes one")
	}
	if notes := len(found.KeyValueMetadata); notes > notesOfVersion1 {
		sum := found.KeyValueMetadata[notes-1]
		if found.KeyValueMetadata = found.KeyValueMetadata[:notes-1]; sum != checksumOf(&found) {
			return errors.New("its footer does not match its checksum")
		}
	}
	return nil
}

// expectedChunk returns a chunk's entry as the encoder would have made it.
func expectedChunk(found format.ColumnMetaData, c schema.Column, rows int64) format.ColumnMetaData {
	meta := format.ColumnMetaData{
		Type: Physical(c.Type), PathInSchema: []string{c.Name}, Encoding: []format.Encoding{format.Plain, format.RLE}, NumValues: rows,
		Codec: found.Codec, TotalCompressedSize: found.TotalCompressedSize, TotalUncompressedSize: found.TotalUncompressedSize,
		Statistics: found.Statistics,
	}
	if found.DictionaryPageOffset > 0 {
		meta.DataPageOffset = found.DataPageOffset - found.DictionaryPageOffset
		meta.Encoding = append(meta.Encoding, format.RLEDictionary)
	}
	if s := &meta.Statistics; s.Min != nil || s.Max != nil {
		s.Min, s.Max = s.MinValue, s.MaxValue
	}
	return meta
}

// checkChunk reads a chunk, checks it, and holds it until the next is read.
func (a *Audit) checkChunk(group, column int) error {
	meta, c := &a.file.footer.RowGroups[group].Columns[column].MetaData, a.file.def.Columns[column]
	a.chunk = slices.Grow(a.chunk[:0], int(meta.TotalCompressedSize))[:meta.TotalCompressedSize]
	if _, err := a.file.content.ReadAt(a.chunk, startOf(meta)); err != nil {
		return err
	}
	if err := a.checkPages(a.chunk, meta, c.Type); err != nil {
		return fmt.Errorf("column %s of row group %d: %w", c.Name, group, err)
	}
	a.checked[[2]int{group, column}] = true
	return nil
}

// checkPages checks each page of a chunk, and that together they are what the footer says.
func (a *Audit) checkPages(pages []byte, meta *format.ColumnMetaData, t schema.Type) error {
	var rows, nulls, uncompressed int64
	dictionarySize := int(meta.DataPageOffset - startOf(meta))
	for at := 0; at < len(pages); {
		var found format.PageHeader
		if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(pages[at:])).Decode(&found); err != nil {
			return err
		}
		header := expectedHeader(found, at < dictionarySize, dictionarySize > 0)
		body, intact := bytes.CutPrefix(pages[at:], header)
		if !intact || found.CompressedPageSize < 0 || int(found.CompressedPageSize) > len(body) {
			return errors.New("a page's header is not as baler writes one")
		}
		body = body[:found.CompressedPageSize]
		if int32(crc32.ChecksumIEEE(body)) != found.CRC {
			return errors.New("a page does not match its checksum")
		}
		if at == 0 {
			if err := a.checkFirstPage(body, &found, meta.Codec, t); err != nil {
				return err
			}
		}
		rows += int64(found.DataPageHeader.V.NumValues)
		nulls += found.DataPageHeader.V.Statistics.NullCount
		uncompressed += int64(len(header)) + int64(found.UncompressedPageSize)
		at += len(header) + len(body)
		if found.Type == format.DictionaryPage && at != dictionarySize {
			return errors.New("the dictionary does not end where the footer says")
		}
	}
	countsNulls := meta.Statistics.Min != nil || meta.Statistics.NullCount != 0
	if rows != meta.NumValues || uncompressed != meta.TotalUncompressedSize || countsNulls && nulls != meta.Statistics.NullCount {
		return errors.New("the pages do not add up to what the footer says")
	}
	return nil
}

// expectedHeader returns the header that the encoder would have given a page of these sizes.
func expectedHeader(found format.PageHeader, isDictionary, hasDictionary bool) []byte {
	data, encoding := found.DataPageHeader.V, format.Plain
	if hasDictionary {
		encoding = format.RLEDictionary
	}
	header := dataHeader(data.NumValues, data.Statistics.NullCount, encoding)
	if isDictionary {
		entries := format.DictionaryPageHeader{NumValues: found.DictionaryPageHeader.V.NumValues, Encoding: format.Plain}
		header = format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(entries)}
	}
	header.UncompressedPageSize, header.CompressedPageSize, header.CRC = found.UncompressedPageSize, found.CompressedPageSize, found.CRC
	return marshal(&header)
}

// checkFirstPage decompresses a chunk's first page, since nothing else shows that the footer names
// the right codec, or that a dictionary's header has the right number of entries.
func (a *Audit) checkFirstPage(body []byte, header *format.PageHeader, named format.CompressionCodec, t schema.Type) (err error) {
	a.page = a.page[:0]
	for _, codec := range codecs {
		if codec.CompressionCodec() == named {
			a.page, err = codec.Decode(a.page, body)
		}
	}
	switch {
	case err != nil || len(a.page) != int(header.UncompressedPageSize):
		return fmt.Errorf("a page does not decompress to its size as %v", named)
	case header.Type == format.DictionaryPage && countPlain(a.page, t) != int(header.DictionaryPageHeader.V.NumValues):
		return errors.New("the dictionary has another number of entries than its header says")
	}
	return nil
}

func countPlain(values []byte, t schema.Type) (n int) {
	if t.Width() > 0 {
		return len(values) / t.Width()
	}
	for ; len(values) > 0; n++ {
		values = values[4+le.Uint32(values):]
	}
	return n
}
