package stage

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/hive"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/table"
	"github.com/baler/baler/internal/versioned"
)

// ErrBufferFull means that no drop is taken until rows can be published.
var ErrBufferFull = errors.New("the buffer has reached flush.max_buffer, so drops wait in the landing area")

// Is reports whether an error is, or wraps, one of a type.
func Is[E error](err error) bool { return errors.As(err, new(E)) }

// Refusal reports whether an error needs a person: another writer, or settings that do not fit the table.
func Refusal(err error) bool {
	return Is[*table.LockedError](err) || Is[*config.Error](err) || Is[*hive.MismatchError](err) || errors.Is(err, versioned.ErrNewer)
}

// Skipped is the failure of some drops or folders, which did not stop the others.
type Skipped struct {
	First error
	Count int
}

func (s Skipped) Error() string {
	return fmt.Sprintf("%d drops or folders could not be read, and will be tried again; the first: %v", s.Count, s.First)
}

func (s Skipped) Unwrap() error { return s.First }

// IsSkipped reports whether a failure has left the rest of the work done.
func IsSkipped(err error) bool { return Is[Skipped](err) }

// Stopped reports whether an error is a failure that has left work undone.
func Stopped(err error) bool { return err != nil && !IsSkipped(err) }

// A PartitionError is a failure that holds back only one partition.
type PartitionError struct {
	Partition schema.Hour
	// Unreadable means that its keys could not be read, where otherwise it could not be written.
	Unreadable bool
	Cause      error
}

func (e *PartitionError) Error() string { return e.Cause.Error() }

func (e *PartitionError) Unwrap() error { return e.Cause }

// Setbacks are the failures that one pass or command has worked around.
type Setbacks struct {
	// Causes has the partitions that it leaves alone from then on.
	Causes map[schema.Hour]error
	// Unreadable are those of them whose keys could not be read.
	Unreadable []schema.Hour
	// Drops is the first failure to read a drop again.
	Drops error
}

// Clear forgets them all. It comes before any other use.
func (s *Setbacks) Clear() { *s = Setbacks{Causes: map[schema.Hour]error{}} }

// Note reports whether a failure is news.
func (s *Setbacks) Note(e *PartitionError) bool {
	if e.Unreadable && !slices.Contains(s.Unreadable, e.Partition) {
		s.Unreadable = append(s.Unreadable, e.Partition)
	} else if s.Causes[e.Partition] != nil {
		return false
	}
	s.Causes[e.Partition] = e.Cause
	return true
}

// Err returns nil if there were none. Of the partitions, it counts those that minds picks, or all if that is nil.
func (s *Setbacks) Err(minds func(schema.Hour) bool) error {
	held := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Causes)), func(p schema.Hour) bool { return minds != nil && !minds(p) })
	if len(held) > 0 {
		return HeldBack{len(held), held[0], s.Causes[held[0]]}
	}
	if s.Drops != nil {
		return Skipped{s.Drops, 1}
	}
	return nil
}

// HeldBack is the failure of some partitions. Like a drop that cannot be read, it stops nothing else.
type HeldBack struct {
	count int
	first schema.Hour
	cause error
}

func (h HeldBack) Error() string {
	return fmt.Sprintf("%s held back, and will be tried again; the first is %s: %v", english.Plural(h.count, "partition is", "partitions are"), h.first, h.cause)
}

func (h HeldBack) Unwrap() error { return Skipped{First: h.cause} }
