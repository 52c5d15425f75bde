package writer

import (
	"bufio"
	"fmt"

	"github.com/baler/baler/internal/parquet"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/table"
)

// A draft is a staged file that is being built.
type draft struct {
	flush *flush
	// name is what it is to be published as.
	name   string
	staged table.Staged
	file   storage.Writer
	out    *bufio.Writer
	groups parquet.Groups
	// stored is the file as the store has it, once it is finished.
	stored storage.Entry
	// sealed means that all its bytes are written, and gone that it was published or discarded.
	sealed, gone bool

	replaces []string
	added    int
}

func (f *flush) newDraft() (d *draft, err error) {
	d = &draft{flush: f, name: parquet.NewName(f.now())}
	d.staged = f.table.Stage(f.ctx, f.partition, d.name)
	if d.file, err = d.staged.FS.Create(d.staged.Path); err != nil {
		return nil, err
	}
	d.file = storage.Uncached(d.file)
	d.out = bufio.NewWriterSize(d.file, 256<<10)
	_, _ = d.out.WriteString(parquet.Magic) // a bufio.Writer keeps its error for Flush
	return d, nil
}

func (d *draft) footer() []byte {
	return parquet.FooterOf(d.flush.table.Def(), d.flush.partition, d.name, &d.groups)
}

// size is the file's length if it ended here.
func (d *draft) size() int64 { return d.groups.End() + int64(len(d.footer())) }

// add writes the group that was encoded last, in the background. Any error is met when the file is next written.
func (d *draft) add(g *parquet.Group) error {
	if err := d.wait(); err != nil {
		return err
	}
	m, chunks := &d.flush.memory, g.Chunks
	d.groups.Begin(g.Rows)
	d.note(chunks)
	m.last, m.spare = m.spare, m.last
	m.writing.Go(func() error { d.write(chunks); return nil })
	return nil
}

// wait waits for the write in the background, and returns the file's first error.
func (d *draft) wait() error {
	if d.sealed { // the write in the background may be another draft's by now
		return nil
	}
	if err := d.flush.writing.Wait(); err != nil {
		return err
	}
	if d.staged.Ready != nil {
		if err := d.staged.Ready(); err != nil {
			return err
		}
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
func (d *draft) copyGroups(from parquet.Reader, n int) error {
	for i := range n {
		if err := d.copyGroup(from, i); err != nil {
			return err
		}
	}
	return nil
}

// copyGroup adds another file's row group byte for byte, with NULLs for any column added since.
// It has to encode that of a file which is not as baler wrote it.
func (d *draft) copyGroup(source parquet.Reader, i int) error {
	from, own := source.(*parquet.File)
	if !own {
		rows, err := source.Read(i)
		if err != nil {
			return err
		}
		return d.addRows([]schema.Slice{{Batch: rows, To: rows.Rows}})
	}
	if err := d.wait(); err != nil {
		return err
	}
	if err := d.out.Flush(); err != nil {
		return err
	}
	rows, err := from.CopyGroup(i, d.file, &d.groups)
	had := len(from.Definition().FileColumns())
	if err != nil || had == len(d.flush.table.Def().FileColumns()) {
		return err
	}
	nulls, err := d.flush.encode([]schema.Slice{{Batch: new(schema.Batch), To: rows}})
	if err == nil {
		d.note(nulls.Chunks[had:])
		d.write(nulls.Chunks[had:])
	}
	return err
}

func (d *draft) note(chunks []parquet.Chunk) {
	for _, c := range chunks {
		d.groups.Add(c.Meta)
	}
}

func (d *draft) write(chunks []parquet.Chunk) {
	for _, c := range chunks {
		_, _ = c.WriteTo(d.out)
	}
}

// seal writes the footer, unless it has done so.
func (d *draft) seal() error {
	if err := d.wait(); err != nil || d.sealed {
		return err
	}
	_, _ = d.out.Write(d.footer())
	d.sealed = true
	return d.out.Flush()
}

// finish makes the file durable, and opens it to check that its footer reads back.
func (d *draft) finish() (f *parquet.File, err error) {
	if err := d.seal(); err != nil {
		return nil, err
	}
	if err := d.file.Commit(); err != nil {
		return nil, err
	}
	err = storage.Together(d.staged.FS,
		func() (err error) { f, err = parquet.OpenFile(d.staged.FS, d.staged.Path); return err },
		func() (err error) { d.stored, err = d.staged.FS.Stat(d.staged.Path); return err },
	)
	if err == nil && (f.Rows() != d.groups.Rows || f.Size() != d.size()) {
		err = fmt.Errorf("%s/%s does not read back as it was written", d.staged.FS, d.staged.Path)
	}
	if err != nil && f != nil {
		_ = f.Close()
	}
	return f, err
}

// discard removes the draft unless it was published.
func (d *draft) discard() {
	if d != nil && !d.gone {
		_ = d.wait()
		d.file.Abort()
		d.flush.table.Discard(d.staged)
		d.gone = true
	}
}
