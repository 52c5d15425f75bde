package feed

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/baler/baler/internal/schema"
)

// A partitionError is a failure that holds back only one partition.
type partitionError struct {
	partition schema.Hour
	// unreadable means that its keys could not be read, where otherwise it could not be written.
	unreadable bool
	cause      error
}

func (e *partitionError) Error() string { return e.cause.Error() }

func (e *partitionError) Unwrap() error { return e.cause }

// setbacks are the failures that one pass or command has worked around.
type setbacks struct {
	// causes has the partitions that it leaves alone from then on.
	causes map[schema.Hour]error
	// unreadable are those of them whose keys could not be read.
	unreadable []schema.Hour
	// drops is the first failure to read a drop again.
	drops error
}

func newSetbacks() *setbacks { return &setbacks{causes: map[schema.Hour]error{}} }

// note reports whether a failure is news.
func (s *setbacks) note(e *partitionError) bool {
	if e.unreadable && !slices.Contains(s.unreadable, e.partition) {
		s.unreadable = append(s.unreadable, e.partition)
	} else if s.causes[e.partition] != nil {
		return false
	}
	s.causes[e.partition] = e.cause
	return true
}

// err returns nil if there were none.
func (s *setbacks) err() error {
	if len(s.causes) > 0 {
		first := slices.Min(slices.Collect(maps.Keys(s.causes)))
		return heldBack{len(s.causes), first, s.causes[first]}
	}
	if s.drops != nil {
		return skipped{s.drops, 1}
	}
	return nil
}

// heldBack is the failure of some partitions. Like a drop that cannot be read, it stops nothing else.
type heldBack struct {
	count int
	first schema.Hour
	cause error
}

func (h heldBack) Error() string {
	return fmt.Sprintf("%s held back, and will be tried again; the first is %s: %v", english.Plural(h.count, "partition is", "partitions are"), h.first, h.cause)
}

func (h heldBack) Unwrap() error { return skipped{first: h.cause} }
