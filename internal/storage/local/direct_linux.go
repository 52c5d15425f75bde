package local

import (
	"errors"
	"os"
	"reflect"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/baler/baler/internal/storage"
)

// directBlock is how much goes to the disk in one write. A smaller file takes the usual way.
const directBlock = 2 << 20

// directBlocks start on a page boundary, as the kernel requires of memory that it hands to a disk.
var directBlocks = sync.Pool{New: func() any {
	memory := make([]byte, directBlock+os.Getpagesize())
	skip := -int(reflect.ValueOf(memory).Pointer()) & (os.Getpagesize() - 1)
	return (*[directBlock]byte)(memory[skip:])
}}

// A directWriter sends whole blocks straight to the disk, which spares the kernel the work of caching them.
type directWriter struct {
	*writer
	block  *[directBlock]byte
	filled int
	// failure is kept, since nothing may follow a block that is missing.
	failure error
}

// Uncached must be called before the first Write.
func (w *writer) Uncached() storage.Writer {
	w.setFlags(unix.O_DIRECT)
	return &directWriter{writer: w, block: directBlocks.Get().(*[directBlock]byte)}
}

// setFlags ignores a refusal. A file system that has no direct writes takes the same bytes through its cache.
func (w *writer) setFlags(flags int) { _, _ = unix.FcntlInt(w.file.Fd(), unix.F_SETFL, flags) }

func (w *directWriter) Write(p []byte) (written int, err error) {
	for written < len(p) && w.failure == nil {
		n := copy(w.block[w.filled:], p[written:])
		if written, w.filled = written+n, w.filled+n; w.filled == directBlock {
			_, w.failure = w.file.Write(w.block[:])
			w.filled = 0
		}
	}
	return written, w.failure
}

// Commit writes the rest through the cache, since a disk takes only whole sectors.
func (w *directWriter) Commit() error {
	w.setFlags(0)
	_, err := w.file.Write(w.block[:w.filled])
	directBlocks.Put(w.block)
	w.block = nil
	return errors.Join(w.failure, err, w.writer.Commit())
}
