package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// maxBlock is the largest block that lzop allows, and 256 times Hadoop's default.
const maxBlock = 64 << 20

// A blockReader streams a format that is decoded a block at a time.
type blockReader struct {
	// next returns a block, valid until its next call, or io.EOF at a proper end.
	next func() ([]byte, error)
	rest []byte
}

func (r *blockReader) Read(p []byte) (n int, err error) {
	for len(r.rest) == 0 {
		if r.rest, err = r.next(); err != nil {
			return 0, err
		}
	}
	n = copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

// fields reads what must be there. It keeps the first error, and from then on returns zeros.
type fields struct {
	r   io.Reader
	err error
}

func (f *fields) fail(format string, args ...any) {
	if f.err == nil {
		f.err = fmt.Errorf(format, args...)
	}
}

// read returns the next n bytes, in buffer if they fit.
func (f *fields) read(buffer []byte, n int) []byte {
	buffer = resize(buffer, n)
	if f.err == nil {
		_, f.err = io.ReadFull(f.r, buffer)
	}
	if errors.Is(f.err, io.EOF) {
		f.err = io.ErrUnexpectedEOF
	}
	if f.err != nil {
		clear(buffer)
	}
	return buffer
}

// number reads a big-endian integer of up to four bytes.
func (f *fields) number(width int) uint32 {
	var number [4]byte
	f.read(number[4-width:], width)
	return binary.BigEndian.Uint32(number[:])
}

func (f *fields) blockSize() int {
	size := f.number(4)
	if size > maxBlock {
		f.fail("a block claims %d bytes, and the limit is %d", size, maxBlock)
		return 0
	}
	return int(size)
}

func resize(buffer []byte, n int) []byte { return slices.Grow(buffer[:0], n)[:n] }
