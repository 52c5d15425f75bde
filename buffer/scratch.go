package buffer

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"slices"

	"github.com/baler/baler/internal/storage"
)

// frameSize is what precedes each record of a scratch file: its length and its checksum.
const frameSize = 8

// A scratchFile holds records that are first written and then read. It is never synced and the state
// never refers to it, so one that a crash leaves behind is removed when the buffer is next opened.
// Its first error sticks, and ends all reading.
type scratchFile struct {
	fs     storage.FS
	name   string
	writer storage.Writer
	out    *bufio.Writer
	reader storage.Reader
	size   int64
	err    error
}

func newScratchFile(fsys storage.FS) *scratchFile {
	f := &scratchFile{fs: fsys, name: path.Join(spoolDir, "scratch-"+rand.Text())}
	if writer, err := fsys.Create(f.name); err != nil {
		f.err = err
	} else {
		f.writer, f.out = writer, bufio.NewWriterSize(writer, 64<<10)
	}
	return f
}

func (f *scratchFile) append(record []byte) {
	if f.err == nil {
		framed := le.AppendUint32(le.AppendUint32(f.out.AvailableBuffer(), uint32(len(record))), checksum(record))
		_, f.err = f.out.Write(append(framed, record...))
		f.size += int64(frameSize + len(record))
	}
}

// finish ends the writing, so that reading can begin.
func (f *scratchFile) finish() error {
	if f.err == nil {
		f.err = f.out.Flush()
	}
	if f.err != nil {
		return f.err
	}
	reader, err := f.fs.Open(f.name)
	if f.err = err; err == nil {
		f.reader = reader
	}
	return err
}

// records yields the records between two offsets, each valid until the next. It reads through in.
func (f *scratchFile) records(in *bufio.Reader, from, to int64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		in.Reset(io.NewSectionReader(f.reader, from, to-from))
		var record []byte
		for left := to - from; left > 0 && f.err == nil; left -= int64(frameSize + len(record)) {
			var err error
			if record, err = readRecord(in, record, left); err != nil {
				f.err = fmt.Errorf("read %s in %s: %w", f.name, f.fs, err)
			} else if !yield(record) {
				return
			}
		}
	}
}

// errScratchChanged is not ErrDamaged, because the state is whole and the next attempt sorts again.
var errScratchChanged = errors.New("it is not what was written")

// readRecord reads a record of less than limit bytes into the memory of an earlier one.
func readRecord(in *bufio.Reader, record []byte, limit int64) ([]byte, error) {
	frame, err := in.Peek(frameSize)
	if err != nil {
		return nil, err
	}
	length, sum := int(le.Uint32(frame)), le.Uint32(frame[4:])
	if length == 0 || int64(length) >= limit {
		return nil, errScratchChanged
	}
	_, _ = in.Discard(frameSize) // which Peek has buffered
	record = slices.Grow(record[:0], length)[:length]
	if _, err = io.ReadFull(in, record); err == nil && checksum(record) != sum {
		err = errScratchChanged
	}
	return record, err
}

// discard removes the file. If it cannot, the file goes when the buffer is next opened.
func (f *scratchFile) discard() {
	if f.reader != nil {
		_ = f.reader.Close()
	}
	if f.writer != nil {
		f.writer.Abort()
	}
	_ = f.fs.RemoveAll(f.name)
}
