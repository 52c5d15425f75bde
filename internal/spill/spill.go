// Package spill brings together the records that have the same key, in bounded memory. What does
// not fit goes to temporary files that have no name.
package spill

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/baler/baler/internal/schema"
)

// KeySize is the length of the hash with which every record starts.
const KeySize = 16

const fanOut = 256

// Options say where records are kept, and how to tell where one ends.
type Options struct {
	// Dir takes the temporary files. If it is empty, the system's folder does.
	Dir string
	// Memory is the size of the largest share. A quarter as much is held while records are added.
	Memory int
	// Size returns a record's length, given its first HeaderSize bytes.
	Size       func(header []byte) int
	HeaderSize int
}

// A WriteError is a failure to make or extend a temporary file.
type WriteError struct{ Cause error }

func (e *WriteError) Error() string { return fmt.Sprintf("write a temporary file: %v", e.Cause) }

// Is matches the cause, but never fs.ErrNotExist, which a caller would take to mean that its own input is gone.
func (e *WriteError) Is(target error) bool {
	return !errors.Is(target, fs.ErrNotExist) && errors.Is(e.Cause, target)
}

// A Spill deals records into shares by one byte of their key. It is for one goroutine at a time.
type Spill struct {
	options Options
	// depth is the byte of the key.
	depth  int
	shares [fanOut]Share
	// closing counts the files that are being closed.
	closing sync.WaitGroup
}

// New returns an empty spill.
func New(options Options) *Spill {
	s := &Spill{options: options}
	for i := range s.shares {
		s.shares[i] = Share{options: &s.options, closing: &s.closing}
	}
	return s
}

// Add keeps a copy of a record. Its error is a *WriteError.
func (s *Spill) Add(record []byte) error { return s.shares[record[s.depth]].add(record) }

// AddAll is Add for records that lie end to end.
func (s *Spill) AddAll(records []byte) error {
	for len(records) > 0 {
		share, end := records[s.depth], 0
		for end < len(records) && records[end+s.depth] == share {
			end += s.options.Size(records[end:])
		}
		if err := s.shares[share].add(records[:end]); err != nil {
			return err
		}
		records = records[end:]
	}
	return nil
}

// Order returns the positions of some keys, share by share, in the memory of an earlier order. AddAll is quickest
// in this order, since it then copies many records at once.
func Order(order []int32, keys []schema.Key) []int32 {
	var next [fanOut + 1]int32
	for _, key := range keys {
		next[key.Hi%fanOut+1]++
	}
	for i := range fanOut {
		next[i+1] += next[i]
	}
	order = slices.Grow(order[:0], len(keys))[:len(keys)]
	for i, key := range keys {
		order[next[key.Hi%fanOut]] = int32(i)
		next[key.Hi%fanOut]++
	}
	return order
}

// Size is the length of all records that have not been drained.
func (s *Spill) Size() (size int64) {
	for i := range s.shares {
		size += s.shares[i].Size()
	}
	return size
}

// Close discards the records.
func (s *Spill) Close() {
	for i := range s.shares {
		s.shares[i].discard()
	}
	s.closing.Wait()
}

// Drain visits each share, and frees the disk as it goes. A share is valid only during its visit.
// It is in memory, unless all its records have one key and are more than Options.Memory.
func (s *Spill) Drain(visit func(*Share) error) error {
	defer s.closing.Wait()
	var memory []byte
	for i := range s.shares {
		var err error
		switch share := &s.shares[i]; {
		case share.Size() == 0:
		case share.Size() <= int64(s.options.Memory):
			if memory, err = share.load(memory); err == nil {
				err = visit(share)
			}
		case s.depth == KeySize-1:
			err = visit(share)
		default:
			memory = nil
			err = s.split(share, visit)
		}
		s.shares[i].discard()
		if err != nil {
			return err
		}
	}
	return nil
}

// split deals a share that is too large by the next byte of the key.
func (s *Spill) split(share *Share, visit func(*Share) error) error {
	finer := New(s.options)
	defer finer.Close()
	finer.depth = s.depth + 1
	if err := share.Each(finer.Add); err != nil {
		return err
	}
	share.discard()
	return finer.Drain(visit)
}
