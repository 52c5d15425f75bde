package local

import (
	"errors"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/baler/baler/internal/storage"
)

// directBlock is how much goes to the disk in one write. A smaller file takes the usual way.
const directBlock = 2 << 20

// directBlocks are aligned as a disk requires, since Go gives so large an object pages of its own.
var directBlocks = sync.Pool{New: func() any { return new([directBlock]byte) }}

// A directWriter sends whole blocks straight to the disk, which spares the kernel the work of caching them.
type directWriter struct {
	*writer
	block  *[directBlock]byte
	filled int
	// failure is kept, since nothing may follow a block that is missing.
	failure error
}

// Uncached is the method that storage.Uncached looks for.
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
			w.send()
		}
	}
	return written, w.failure
}

// send empties the block. If the file system refuses a direct write, the rest of the file goes through the cache.
func (w *directWriter) send() {
	n, err := w.file.Write(w.block[:w.filled])
	if errors.Is(err, unix.EINVAL) {
		w.setFlags(0)
		_, err = w.file.Write(w.block[n:w.filled])
	}
	w.filled, w.failure = 0, err
}

// Commit writes the rest through the cache, since a disk takes only whole sectors.
func (w *directWriter) Commit() error {
	if w.failure == nil {
		w.setFlags(0)
		w.send()
		directBlocks.Put(w.block)
	}
	err := errors.Join(w.failure, w.writer.Commit())
	w.failure = os.ErrClosed
	return err
}
