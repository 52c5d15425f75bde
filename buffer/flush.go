package buffer

import (
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/baler/baler/internal/schema"
)

// NewEvents are a partition's unpublished events, and the journal of their publication. They are a
// lease: until they are closed, the buffer may take new drops and let go of other partitions' rows, and must not
// change in any other way.
type NewEvents struct {
	contest *contest
	buffer  *Buffer
	// reader reads only the events' rows, which keep the memory that they are read into.
	reader    *spoolReader
	segments  []spooledEvents
	published int
	keys      storedKeys
	// mu lets Done run beside Rows.
	mu sync.Mutex
}

// spooledEvents are what reading needs of a segment. Small drops give very many.
type spooledEvents struct {
	spool      string
	keys, data extent
	live       spans
	outdated   bool
}

// Segments are asked of the disk readAhead places early. The system's own reading ahead is enough for a smallRead.
const (
	readAhead = 6
	smallRead = 128 << 10
)

// spentBatches has the memory of those that have been encoded. To use it again spares the clearing of as much new memory.
var spentBatches sync.Pool

// NewEvents returns the routed events that wait for a partition.
func (b *Buffer) NewEvents(p schema.Hour) (*NewEvents, error) {
	e := &NewEvents{buffer: b, reader: b.newSpoolReader()}
	return e, b.view(func(t *txn) {
		e.contest = b.newContest(t, p)
		for _, s := range records[segment](t, segmentBucket, segmentPrefix(newEvents, p)) {
			e.segments = append(e.segments, spooledEvents{s.Spool, s.Keys, s.Data, s.Live, s.Outdated})
		}
	})
}

// Rows yields the winning copy of each event but the first skip, in the order of first copies.
func (e *NewEvents) Rows(skip int) iter.Seq2[schema.Slice, error] {
	return func(yield func(schema.Slice, error) bool) {
		position := 0
		for i, s := range e.segments {
			first := max(position, skip)
			if position += s.live.count(); position <= skip {
				continue
			}
			if i+readAhead < len(e.segments) && s.data.Length > smallRead {
				later := e.segments[i+readAhead]
				e.reader.readSoon(later.spool, later.keys)
				e.reader.readSoon(later.spool, later.data)
			}
			live := s.live.skip(s.live.count() - (position - first))
			rows, err := e.settleSegment(&segment{Spool: s.spool, Keys: s.keys, Data: s.data, Live: live, Outdated: s.outdated}, first)
			if err != nil {
				yield(schema.Slice{}, err)
				return
			}
			for _, slice := range rows {
				if !yield(slice, nil) {
					return
				}
			}
		}
	}
}

// settleSegment returns the winning copies of a segment's events, the first of which is at position.
func (e *NewEvents) settleSegment(s *segment, position int) ([]schema.Slice, error) {
	if memory, found := spentBatches.Get().(*[]byte); found {
		e.reader.scratch = *memory
	}
	standing, err := e.reader.rows(s)
	if err != nil {
		return nil, err
	}
	memory := e.reader.keep()
	best, err := e.challenge(s, position)
	if err != nil {
		return nil, err
	}
	rows, _ := best.settle(standing, s.Live, s.Outdated)
	rows[len(rows)-1].Spent = func() { spentBatches.Put(&memory) }
	return rows, nil
}

func (e *NewEvents) challenge(s *segment, position int) (*challengers, error) {
	if len(e.contest.retries) == 0 {
		return newChallengers(e.buffer.def), nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	stored, err := e.contest.reader.keys(s)
	if err != nil {
		return nil, err
	}
	e.keys = append(e.keys[:0], stored...)
	e.contest.allowance += s.Data.Length
	return e.contest.challenge(func(yield func(int, schema.Key) bool) {
		for row := range s.Live.rows() {
			if !yield(row, e.keys.key(row)) {
				return
			}
		}
	}, position)
}

// Intend durably records that a file is about to be published, as Buffer.Intend does.
func (e *NewEvents) Intend(intent schema.Intent) error { return e.buffer.Intend(intent) }

// Done records that the file is published, and lets go of the events that it took and of their retries.
func (e *NewEvents) Done(intent schema.Intent) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.published += intent.Added
	return e.contest.release(e.published, func(t *txn) { t.done(intent) })
}

// Close frees what reading took.
func (e *NewEvents) Close() {
	e.reader.close()
	e.contest.close()
}

// Corrections are a partition's retries, to be set against its files.
type Corrections struct {
	contest   *contest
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
	best, err := c.contest.challenge(slices.All(keys), 0)
	if err != nil || best.rows.Rows == 0 {
		return nil, err
	}
	standing, err := read()
	if err != nil {
		return nil, err
	}
	c.contest.allowance += standing.Size()
	if rows, changed := best.settle(standing, spans{{0, standing.Rows}}, false); changed {
		return rows, nil
	}
	return nil, nil
}

// Finish lets go of the retries that were applied, once every file has been through Apply and is
// published. The others wait for their events' flush or, if there are no such events, for a new home.
func (c *Corrections) Finish() error {
	return c.contest.release(math.MaxInt, func(t *txn) {
		backlog := t.backlog(c.partition)
		backlog.OldestRetry = c.buffer.Now()
		if backlog.Retries > 0 && backlog.New == 0 {
			t.dropIndex(c.partition)
			t.unrouteHome(c.partition)
		}
	})
}

// Close frees what reading took.
func (c *Corrections) Close() { c.contest.close() }
