package buffer

import (
	"cmp"
	"slices"

	"github.com/baler/baler/internal/schema"
)

// spooledRetries finds retries by their keys, which it holds in memory, and reads them from the
// spool a whole segment at a time. A retry is known by its number in the order of reading.
type spooledRetries struct {
	reader   *spoolReader
	segments []*segment
	keys     keySet
	places   []place
	met      []meeting
}

// A match pairs a retry with the row of its event.
type match struct{ retry, event int32 }

func indexRetries(reader *spoolReader, segments []*segment) (*spooledRetries, error) {
	count := liveRows(segments)
	r := &spooledRetries{reader: reader, segments: segments, places: make([]place, 0, count), met: make([]meeting, count)}
	keys := make([]schema.Key, 0, count)
	for i, s := range segments {
		stored, err := reader.keys(s)
		if err != nil {
			return nil, err
		}
		reader.readSoon(s.Spool, s.Data)
		for row := range s.Live.rows() {
			keys, r.places = append(keys, stored.key(row)), append(r.places, place{uint32(i), uint32(row)})
		}
	}
	r.keys.build(keys, nil)
	return r, nil
}

// match returns the retries of some events, in the order of reading.
func (r *spooledRetries) match(standing eventKeys, position int) (matches []match) {
	entries := r.keys.entries
	for row, key := range standing {
		if r.keys.mayHave(key.Hi) {
			for i := r.keys.find(key); i >= 0 && i < len(entries) && entries[i].Key == key; i++ {
				matches = append(matches, match{entries[i].position, int32(row)})
				r.met[entries[i].position] = meetingAt(position)
			}
		}
		position++
	}
	slices.SortFunc(matches, func(a, b match) int { return cmp.Compare(a.retry, b.retry) })
	return matches
}

// bytesToRead is what it takes to offer these matches.
func (r *spooledRetries) bytesToRead(matches []match) (n int) {
	var counted *segment
	for _, m := range matches {
		if s := r.segments[r.places[m.retry].segment]; s != counted {
			n, counted = n+s.Data.Length, s
		}
	}
	return n
}

func (r *spooledRetries) offer(matches []match, to *challengers) (err error) {
	var loaded *segment
	var rows *schema.Batch
	for _, m := range matches {
		at := r.places[m.retry]
		if s := r.segments[at.segment]; s != loaded {
			if rows, err = r.reader.rows(s); err != nil {
				return err
			}
			loaded = s
		}
		to.offer(int(m.event), rows, int(at.row), loaded.Outdated)
	}
	return nil
}

// forgetKeys frees most of the memory. Only takeMet may be called afterwards.
func (r *spooledRetries) forgetKeys() { r.keys = keySet{} }

// takeMet visits the retries of the events before a position, except those that it has visited already.
func (r *spooledRetries) takeMet(before int, visit func(place)) {
	for retry, met := range r.met {
		if met.before(before) {
			visit(r.places[retry])
			r.met[retry] = 0
		}
	}
}
