package buffer

import (
	"iter"
	"math"
	"sync"

	"github.com/baler/baler/internal/schema"
)

// matchRows is how many events are matched with the retries at once.
const matchRows = 256 << 10

// NewEvents are a partition's unpublished events, and the journal of their publication. The buffer
// must not change in any other way until they are closed.
type NewEvents struct {
	*contest
	buffer    *Buffer
	segments  []*segment
	published int
	keys      []schema.Key
	// mu lets Done run beside Rows.
	mu sync.Mutex
}

// NewEvents returns the routed events that wait for a partition.
func (b *Buffer) NewEvents(p schema.Hour) (*NewEvents, error) {
	e := &NewEvents{buffer: b}
	return e, b.view(func(t *txn) { e.contest, e.segments = b.newContest(t, p), t.segments(newEvents, p) })
}

// Rows yields the winning copy of each event but the first skip, in the order of first copies.
func (e *NewEvents) Rows(skip int) iter.Seq2[schema.Slice, error] {
	return func(yield func(schema.Slice, error) bool) {
		waiting := after(e.segments, skip)
		var matches []match
		for position, matched := skip, skip; len(waiting) > 0; waiting = waiting[1:] {
			var err error
			if position == matched {
				matches, matched, err = e.matchAhead(waiting, position)
			}
			s, own := waiting[0], 0
			for own < len(matches) && matches[own].position < position+s.Live.count() {
				own++
			}
			var rows []schema.Slice
			if err == nil {
				rows, err = e.settleSegment(s, position, matches[:own])
			}
			if err != nil {
				yield(schema.Slice{}, err)
				return
			}
			for _, slice := range rows {
				if !yield(slice, nil) {
					return
				}
			}
			position, matches = position+s.Live.count(), matches[own:]
		}
	}
}

// after returns segments without their first n rows.
func after(segments []*segment, n int) []*segment {
	for i, s := range segments {
		if n < s.Live.count() {
			rest := *s
			rest.Live = s.Live.skip(n)
			return append([]*segment{&rest}, segments[i+1:]...)
		}
		n -= s.Live.count()
	}
	return nil
}

// matchAhead matches the first few segments, and returns the position after them.
func (e *NewEvents) matchAhead(segments []*segment, position int) (matches []match, end int, err error) {
	if len(e.retries) == 0 {
		return nil, math.MaxInt, nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	keys := e.keys[:0]
	for i := 0; i < len(segments) && len(keys) < matchRows; i++ {
		stored, err := e.reader.keys(segments[i])
		if err != nil {
			return nil, 0, err
		}
		for row := range segments[i].Live.rows() {
			keys = append(keys, stored.key(row))
		}
	}
	e.keys = keys
	matches, err = e.match(keys, position)
	return matches, position + len(keys), err
}

func (e *NewEvents) settleSegment(s *segment, position int, matches []match) ([]schema.Slice, error) {
	standing, err := e.reader.rows(s)
	if err != nil {
		return nil, err
	}
	e.reader.keep()
	rows, _, err := e.settle(standing, s.Live, position, matches)
	return rows, err
}

// Intend is the buffer's.
func (e *NewEvents) Intend(intent schema.Intent) error { return e.buffer.Intend(intent) }

// Done is the buffer's, and also lets go of the retries that the file has taken in.
func (e *NewEvents) Done(intent schema.Intent) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.published += intent.Added
	return e.buffer.update(func(t *txn) {
		t.done(intent)
		e.release(t, e.published)
	})
}

// Close frees what reading took.
func (e *NewEvents) Close() { e.reader.close() }

// Corrections are a partition's retries, to be set against its files.
type Corrections struct {
	*contest
	buffer    *Buffer
	partition schema.Hour
}

// Corrections returns the retries that wait for a partition.
func (b *Buffer) Corrections(p schema.Hour) (*Corrections, error) {
	c := &Corrections{buffer: b, partition: p}
	return c, b.view(func(t *txn) { c.contest = b.newContest(t, p) })
}

// Apply takes the keys of some published rows, and returns the rows as they should be, or nil if
// they are right. It calls read only if one of them has a retry.
func (c *Corrections) Apply(keys []schema.Key, read func() (*schema.Batch, error)) ([]schema.Slice, error) {
	matches, err := c.match(keys, 0)
	if err != nil || len(matches) == 0 {
		return nil, err
	}
	standing, err := read()
	if err != nil {
		return nil, err
	}
	rows, changed, err := c.settle(standing, spans{{0, standing.Rows}}, 0, matches)
	if !changed {
		return nil, err
	}
	return rows, nil
}

// Finish lets go of the retries that were applied, once every file has been through Apply and is
// published. The others wait for their events' flush or, if there are no such events, for a new home.
func (c *Corrections) Finish() error {
	return c.buffer.update(func(t *txn) {
		c.release(t, math.MaxInt)
		backlog := t.backlog(c.partition)
		backlog.OldestRetry = c.buffer.Now()
		if backlog.Retries > 0 && backlog.New == 0 {
			t.dropIndex(c.partition)
			t.unrouteHome(c.partition)
		}
	})
}

// Close frees what reading took.
func (c *Corrections) Close() { c.reader.close() }
