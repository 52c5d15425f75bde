package spill

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"slices"
	"sync"
)

// A Share is all the records of some keys, in the order in which they were added.
type Share struct {
	options *Options
	closing *sync.WaitGroup
	// The records are those in the file, once there is one, followed by those in the tail.
	file    *os.File
	written int64
	tail    []byte
}

func (s *Share) add(records []byte) error {
	s.tail = append(s.tail, records...)
	if len(s.tail) < s.options.Memory/(4*fanOut) {
		return nil
	}
	if err := s.writeTail(); err != nil {
		return &WriteError{err}
	}
	if cap(s.tail) > s.options.Memory/fanOut {
		s.tail = nil // one long value must not cost memory for good
	}
	return nil
}

func (s *Share) writeTail() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.options.Dir, "baler-spill-"); err != nil {
			return err
		}
		if err := os.Remove(s.file.Name()); err != nil { // so that not even kill -9 leaves it behind
			return err
		}
	}
	_, err = s.file.Write(s.tail)
	s.written, s.tail = s.written+int64(len(s.tail)), s.tail[:0]
	return err
}

// discard closes the file in the background, since the kernel takes as long to free its pages as to read them.
func (s *Share) discard() {
	if file := s.file; file != nil {
		s.closing.Go(func() { _ = file.Close() })
	}
	*s = Share{options: s.options, closing: s.closing}
}

// Size is the length of the records together.
func (s *Share) Size() int64 { return s.written + int64(len(s.tail)) }

// load moves all records to the tail, for which it reuses some memory, and returns that.
func (s *Share) load(memory []byte) ([]byte, error) {
	memory = slices.Grow(memory[:0], int(s.Size()))[:s.Size()]
	_, err := io.ReadFull(s.reader(), memory)
	s.discard()
	s.tail = memory
	return memory, err
}

// Records returns the records end to end, if they are all in memory.
func (s *Share) Records() (records []byte, inMemory bool) {
	if s.file != nil {
		return nil, false
	}
	return s.tail, true
}

func (s *Share) reader() io.Reader {
	if s.file == nil {
		return bytes.NewReader(s.tail)
	}
	return io.MultiReader(io.NewSectionReader(s.file, 0, s.written), bytes.NewReader(s.tail))
}

// Each visits the records one by one, wherever they are. A record is valid only during its visit.
func (s *Share) Each(visit func(record []byte) error) error {
	records, inMemory := s.Records()
	if !inMemory {
		return s.stream(visit)
	}
	for len(records) > 0 {
		size := s.options.Size(records)
		if err := visit(records[:size]); err != nil {
			return err
		}
		records = records[size:]
	}
	return nil
}

func (s *Share) stream(visit func(record []byte) error) error {
	in := bufio.NewReaderSize(s.reader(), 128<<10)
	var record []byte
	for left := s.Size(); left > 0; left -= int64(len(record)) {
		header, err := in.Peek(s.options.HeaderSize)
		if err != nil {
			return err
		}
		size := s.options.Size(header)
		record = slices.Grow(record[:0], size)[:size]
		if _, err := io.ReadFull(in, record); err != nil {
			return err
		}
		if err := visit(record); err != nil {
			return err
		}
	}
	return nil
}
