package buffer

import (
	"iter"

	"github.com/baler/baler/internal/schema"
)

const (
	// The keys of fewRetries are always held in memory. So are those of up to manyRetries, if the
	// partition has as many events.
	fewRetries, manyRetries = 512 << 10, 1536 << 10
	// freeReadBytes is so little to read that sorting would not pay.
	freeReadBytes = 1 << 20
)

// A contest finds the best retry of each of a partition's events, be those buffered or published,
// and lets go of the retries afterwards. Applying the same retries twice changes nothing, so a crash
// before they are let go does no harm.
//
// Retries are usually few, and lie near each other if their events do, so they are read straight
// from the spool. When they prove to be many or scattered, they are sorted into scratch files.
type contest struct {
	buffer *Buffer
	reader *spoolReader
	// retries are in the order of reading.
	retries []*segment
	// fromSpool is whether retries are still read straight from the spool.
	fromSpool bool
	spooled   *spooledRetries
	sorted    *sortedRetries
	// allowance is how many more bytes of retries may be read straight from the spool. It starts at
	// twice their size and grows by that of the rows they are set against, which keeps reading linear.
	allowance int
}

// A place is a row in one of a contest's segments of retries.
type place struct{ segment, row uint32 }

// eventKeys yields the row and the key of each of some events.
type eventKeys = iter.Seq2[int, schema.Key]

func (b *Buffer) newContest(t *txn, p schema.Hour) *contest {
	c := &contest{buffer: b, reader: b.newSpoolReader(), retries: t.segments(retries, p), allowance: freeReadBytes}
	for _, s := range c.retries {
		c.allowance += 2 * s.Data.Length
	}
	events := t.partition(p).Rows() + t.backlog(p).New
	c.fromSpool = liveRows(c.retries) <= min(max(fewRetries, events), manyRetries)
	return c
}

// challenge returns the best retry of each event that has one. The events take the positions from
// first on, by which their retries are later released.
func (c *contest) challenge(standing eventKeys, first int) (_ *challengers, err error) {
	best := newChallengers(c.buffer.def)
	if c.fromSpool && c.spooled == nil {
		if c.spooled, err = indexRetries(c.reader, c.retries); err != nil {
			return nil, err
		}
	}
	if c.fromSpool {
		matches := c.spooled.match(standing, first)
		if c.allowance -= c.spooled.bytesToRead(matches); c.allowance >= 0 {
			return best, c.spooled.offer(matches, best)
		}
		c.spooled.forgetKeys()
		c.fromSpool = false
	}
	if c.sorted == nil {
		if c.sorted, err = sortRetries(c.buffer, c.reader, c.retries); err != nil {
			return nil, err
		}
	}
	return best, c.sorted.offer(standing, first, best)
}

func liveRows(segments []*segment) (n int) {
	for _, s := range segments {
		n += s.Live.count()
	}
	return n
}

// release lets go of the retries of the events before a position, all of an event's at once. It
// makes another change in the same transaction.
func (c *contest) release(before int, change func(*txn)) error {
	applied := make([][]byte, len(c.retries)) // a bit for each row
	mark := func(at place) {
		if applied[at.segment] == nil {
			applied[at.segment] = make([]byte, c.retries[at.segment].Rows/8+1)
		}
		applied[at.segment][at.row/8] |= 1 << (at.row % 8)
	}
	if c.spooled != nil {
		c.spooled.takeMet(before, mark)
	}
	if c.sorted != nil {
		if err := c.sorted.takeMet(before, mark); err != nil {
			return err
		}
	}
	return c.buffer.update(func(t *txn) {
		for i, s := range c.retries {
			if applied[i] == nil {
				continue
			}
			var waiting spans
			for row := range s.Live.rows() {
				if applied[i][row/8]&(1<<(row%8)) == 0 {
					waiting.add(row)
				}
			}
			if waiting.count() < s.Live.count() {
				t.keepRows(s, waiting)
				s.Live = waiting
			}
		}
		change(t)
	})
}

// A meeting is the position of a retry's event plus one, or 0 if that event has not come up.
type meeting uint32

func meetingAt(position int) meeting { return meeting(position + 1) }

func (m meeting) before(position int) bool { return m > 0 && int(m) <= position }

func (c *contest) close() {
	c.reader.close()
	if c.sorted != nil {
		c.sorted.discard()
	}
}
