package verify

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

const fanOut = 256

var errCrowdedKey = errors.New("one key has about a million copies or more, too many to compare; check dedup.key")

// A spill deals records into buckets by one byte of their key, so that all those of a key can be
// had together in bounded memory.
type spill struct {
	dir    string
	memory int
	// depth is the byte of the key.
	depth   int
	buckets [fanOut]bucket
}

// A bucket is its file, once it has one, followed by its tail.
type bucket struct {
	file    *os.File
	written int64
	tail    []byte
}

func (s *spill) add(r record) error {
	b := &s.buckets[r[s.depth]]
	if b.tail = append(b.tail, r...); len(b.tail) < s.memory/(4*fanOut) {
		return nil
	}
	if err := b.write(s.dir); err != nil {
		return fmt.Errorf("write a temporary file: %w; name a folder with more room in --temp-dir, or verify a shorter range", err)
	}
	if cap(b.tail) > s.memory/fanOut {
		b.tail = nil // one long value must not cost memory for good
	}
	return nil
}

func (b *bucket) write(dir string) (err error) {
	if b.file == nil {
		if b.file, err = os.CreateTemp(dir, "baler-verify-"); err != nil {
			return err
		}
		if err := os.Remove(b.file.Name()); err != nil { // so that not even kill -9 leaves it behind
			return err
		}
	}
	_, err = b.file.Write(b.tail)
	b.written, b.tail = b.written+int64(len(b.tail)), b.tail[:0]
	return err
}

func (b *bucket) size() int64 { return b.written + int64(len(b.tail)) }

func (b *bucket) reader() io.Reader {
	if b.file == nil {
		return bytes.NewReader(b.tail)
	}
	return io.MultiReader(io.NewSectionReader(b.file, 0, b.written), bytes.NewReader(b.tail))
}

func (b *bucket) close() {
	if b.file != nil {
		_ = b.file.Close()
	}
	*b = bucket{}
}

func (s *spill) close() {
	for i := range s.buckets {
		s.buckets[i].close()
	}
}

func (s *spill) size() (size int64) {
	for i := range s.buckets {
		size += s.buckets[i].size()
	}
	return size
}

// drain visits records end to end, some keys at a time, and frees the disk as it goes.
func (s *spill) drain(visit func(records []byte) error) error {
	var records []byte
	for i := range s.buckets {
		var err error
		switch b := &s.buckets[i]; {
		case b.size() == 0:
		case b.size() <= int64(s.memory):
			records = slices.Grow(records[:0], int(b.size()))[:b.size()]
			if _, err = io.ReadFull(b.reader(), records); err == nil {
				err = visit(records)
			}
			b.close()
		case s.depth == digestAt-1:
			err = errCrowdedKey
		default:
			records = nil
			err = s.split(b, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// split deals a bucket that is too large by the next byte.
func (s *spill) split(b *bucket, visit func(records []byte) error) error {
	finer := &spill{dir: s.dir, memory: s.memory, depth: s.depth + 1}
	defer finer.close()
	in := bufio.NewReaderSize(b.reader(), s.memory/fanOut+headerSize)
	var next record
	for left := b.size(); left > 0; left -= int64(len(next)) {
		header, err := in.Peek(headerSize)
		if err != nil {
			return err
		}
		size := record(header).size()
		next = slices.Grow(next[:0], size)[:size]
		if _, err := io.ReadFull(in, next); err != nil {
			return err
		}
		if err := finer.add(next); err != nil {
			return err
		}
	}
	b.close()
	return finer.drain(visit)
}
