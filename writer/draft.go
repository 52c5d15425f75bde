package writer

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

var (
	publishedName = regexp.MustCompile(`^part-\d{8}T\d{6}-[a-z2-7]{10}\.parquet$`)
	ownName       = regexp.MustCompile(publishedName.String() + `|\.staged$`)
)

// A draft is a file being built in the staging folder.
type draft struct {
	table  *Table
	name   string // to be published as
	staged string
	file   storage.Writer
	out    *bufio.Writer
	offset int64
	groups []format.RowGroup
	rows   int

	replaces string
	added    int
}

func (t *Table) newDraft() (*draft, error) {
	d := &draft{table: t, staged: t.lock.stage(), offset: int64(len(magic))}
	d.name = fmt.Sprintf("part-%s-%s.parquet", t.lock.now().UTC().Format("20060102T150405"), strings.ToLower(rand.Text()[:10]))
	var err error
	if d.file, err = t.fs.Create(d.staged); err != nil {
		return nil, err
	}
	d.out = bufio.NewWriterSize(d.file, 256<<10)
	_, _ = d.out.WriteString(magic) // a bufio.Writer keeps its error for Flush
	return d, nil
}

// size is the file's length if it ended here.
func (d *draft) size() int64 {
	return d.offset + int64(len(footer(d.table.def, d.table.partition, d.name, d.groups)))
}

// add writes the encoder's last group in the background. Any error is met when the file is next written.
func (d *draft) add(g *group) error {
	if err := d.wait(); err != nil {
		return err
	}
	e, chunks := &d.table.encoder, g.chunks
	d.beginGroup(g.rows)
	d.noteChunks(chunks)
	e.last, e.spare = e.spare, e.last
	e.writing.Go(func() error { d.write(chunks); return nil })
	return nil
}

// wait waits for the write in the background, and returns the file's first error.
func (d *draft) wait() error {
	if err := d.table.encoder.writing.Wait(); err != nil {
		return err
	}
	_, err := d.out.Write(nil)
	return err
}

// absorb adds all rows of a draft that follows this one.
func (d *draft) absorb(next *draft) error {
	source, err := next.finish()
	if err != nil {
		return err
	}
	defer source.Close()
	d.added += next.added
	return d.copyGroups(source, source.Groups())
}

// copyGroups adds another file's first n row groups.
func (d *draft) copyGroups(from *File, n int) error {
	for i := range n {
		if err := d.copyGroup(from, i); err != nil {
			return err
		}
	}
	return nil
}

// copyGroup adds another file's row group byte for byte, with NULLs for any column added since.
func (d *draft) copyGroup(from *File, i int) error {
	if err := d.wait(); err != nil {
		return err
	}
	source := from.parquet.Metadata().RowGroups[i]
	d.beginGroup(int(source.NumRows))
	for _, c := range source.Columns {
		meta, start := c.MetaData, c.MetaData.DataPageOffset
		if meta.DictionaryPageOffset > 0 {
			start = meta.DictionaryPageOffset
		}
		meta.DataPageOffset -= start
		if _, err := io.CopyN(d.out, io.NewSectionReader(from.source, start, meta.TotalCompressedSize), meta.TotalCompressedSize); err != nil {
			return fmt.Errorf("copy from %s: %w", from.location, err)
		}
		d.noteChunk(meta)
	}
	if len(source.Columns) == len(d.table.def.Columns) {
		return nil
	}
	nulls, err := d.table.encode([]schema.Slice{{Batch: new(schema.Batch), To: int(source.NumRows)}})
	if err != nil {
		return err
	}
	added := nulls.chunks[len(source.Columns):]
	d.noteChunks(added)
	d.write(added)
	return nil
}

func (d *draft) beginGroup(rows int) {
	d.groups = append(d.groups, format.RowGroup{NumRows: int64(rows), FileOffset: d.offset, Ordinal: int16(len(d.groups))})
	d.rows += rows
}

func (d *draft) write(chunks []chunk) {
	for _, c := range chunks {
		_, _ = d.out.Write(c.pages)
	}
}

func (d *draft) noteChunks(chunks []chunk) {
	for _, c := range chunks {
		d.noteChunk(c.meta)
	}
}

// noteChunk enters the next chunk in the footer.
func (d *draft) noteChunk(meta format.ColumnMetaData) {
	if meta.DataPageOffset > 0 {
		meta.DictionaryPageOffset = d.offset
	}
	meta.DataPageOffset += d.offset
	g := &d.groups[len(d.groups)-1]
	g.Columns = append(g.Columns, format.ColumnChunk{FileOffset: d.offset, MetaData: meta})
	g.TotalByteSize += meta.TotalUncompressedSize
	g.TotalCompressedSize += meta.TotalCompressedSize
	d.offset += meta.TotalCompressedSize
}

// finish makes the file durable, and opens it to check that its footer reads back.
func (d *draft) finish() (*File, error) {
	if err := d.wait(); err != nil {
		return nil, err
	}
	_, _ = d.out.Write(footer(d.table.def, d.table.partition, d.name, d.groups))
	if err := d.out.Flush(); err != nil {
		return nil, err
	}
	if err := d.file.Commit(); err != nil {
		return nil, err
	}
	f, err := OpenFile(d.table.fs, d.staged)
	if err == nil && (f.Rows() != d.rows || f.source.Size() != d.size()) {
		_ = f.Close()
		return nil, fmt.Errorf("%s does not read back as it was written", f.location)
	}
	return f, err
}

// discard removes the draft unless it was published. What it fails to remove, Renew tries again.
func (d *draft) discard() {
	if d != nil && d.staged != "" {
		_ = d.wait()
		d.file.Abort()
		d.table.litter = append(d.table.litter, d.staged)
		d.table.removeLitter()
		d.staged = ""
	}
}
