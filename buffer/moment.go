package buffer

import (
	"math"

	"github.com/baler/baler/internal/schema"
)

// A Moment is the buffer without the drops that are committed after it. Whoever works by one is not
// disturbed by an intake that goes on meanwhile.
type Moment struct {
	buffer *Buffer
	// seq is the highest that had been given out.
	seq uint64
}

// Moment returns the present one.
func (b *Buffer) Moment() (m Moment, err error) {
	err = b.view(func(t *txn) { m = Moment{b, t.header.Seq} })
	return m, err
}

func (b *Buffer) forever() Moment { return Moment{b, math.MaxUint64} }

// Has reports whether a drop had been read by the moment.
func (m Moment) Has(r *Record) bool { return r.Seq <= m.seq }

// Forget is Buffer.Forget, but spares a new drop that was read under one of the names since.
func (m Moment) Forget(drops []string) error {
	return m.buffer.update(func(t *txn) {
		for _, drop := range drops {
			if record := new(Record); t.get(dropBucket, dropKey(drop), record) && m.Has(record) {
				t.delete(dropBucket, dropKey(drop))
			}
		}
	})
}

// Backlogs says what waits for each partition. Drops that came after the moment are left out while
// they are unrouted.
func (m Moment) Backlogs() (backlogs []Backlog, err error) {
	err = m.buffer.view(func(t *txn) {
		later := map[schema.Hour]int{}
		c := t.bucket(segmentBucket).Cursor()
		for key, value := c.Last(); key != nil && stage(key[0]) >= unrouted; key, value = c.Prev() {
			var s segment
			if stage(key[0]) != unrouted {
				continue
			}
			if !t.decode(segmentBucket, key, value, &s) || s.Seq <= m.seq {
				break
			}
			for p, rows := range s.Landed {
				later[p] += rows
			}
		}
		for _, b := range records[Backlog](t, backlogBucket, nil) {
			if b.Unrouted -= later[b.Partition]; b.Rows()+b.Retries > 0 {
				backlogs = append(backlogs, *b)
			}
		}
	})
	return backlogs, err
}
