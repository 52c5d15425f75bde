package buffer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"sync"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// A spoolReader reads segments, and keeps a few files open.
type spoolReader struct {
	fs      storage.FS
	open    map[string]storage.Reader
	scratch []byte
}

func (b *Buffer) newSpoolReader() *spoolReader {
	return &spoolReader{fs: b.FS, open: map[string]storage.Reader{}}
}

func (r *spoolReader) file(name string) (file storage.Reader, err error) {
	if file = r.open[name]; file == nil {
		if len(r.open) == 16 {
			r.close()
		}
		if file, err = r.fs.Open(path.Join(spoolDir, name)); err == nil {
			r.open[name] = file
		}
	}
	return file, err
}

// readSoon starts on bytes that may have left the page cache, as they have in a long replay. It leaves any error to read.
func (r *spoolReader) readSoon(name string, at extent) {
	if file, err := r.file(name); err == nil {
		storage.ReadSoon(file, at.Offset, int64(at.Length))
	}
}

// read returns bytes that are valid until the next read.
func (r *spoolReader) read(name string, at extent) (data []byte, err error) {
	file, err := r.file(name)
	if err == nil {
		if cap(r.scratch) < at.Length { // with some to spare, since batches are about as large as each other
			r.scratch = make([]byte, at.Length+at.Length/8)
		}
		data = r.scratch[:at.Length]
		_, err = file.ReadAt(data, at.Offset)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.EOF) || err == nil && checksum(data) != at.CRC {
		err = fmt.Errorf("%w: %s", ErrSpoolDamaged, name)
	}
	return data, err
}

// keep leaves what was last read to the caller.
func (r *spoolReader) keep() (memory []byte) {
	memory, r.scratch = r.scratch, nil
	return memory
}

func (r *spoolReader) rows(s *segment) (*schema.Batch, error) {
	data, err := r.read(s.Spool, s.Data)
	if err != nil {
		return nil, err
	}
	return schema.Unpack(data)
}

func (r *spoolReader) keys(s *segment) (storedKeys, error) { return r.read(s.Spool, s.Keys) }

// close closes the files side by side, since the last close of a removed file waits for the disk to free it.
func (r *spoolReader) close() {
	var closing sync.WaitGroup
	for _, file := range r.open {
		closing.Go(func() { _ = file.Close() })
	}
	closing.Wait()
	clear(r.open)
}

type storedKeys []byte

func (k storedKeys) key(row int) schema.Key {
	return schema.Key{Hi: le.Uint64(k[row*keySize:]), Lo: le.Uint64(k[row*keySize+8:])}
}

func (k storedKeys) landed(row int) schema.Hour { return schema.Hour(le.Uint32(k[row*keySize+16:])) }
