package verify

import (
	"bytes"
	"math/bits"
	"slices"
)

// Pairs are the fast path beside the judge. Nearly every event has one copy and one row that agree. Such an event keeps every
// promise, so it need be neither sorted nor judged. Pairs keep their memory from one use to the next.
type pairs struct {
	// records are all those of some keys.
	records []byte
	places  []place
	// slots is an open hash table, by tag, of the first places that have each. It counts them from 1.
	slots []uint32
}

// A place stands for one record. Its tag is a part of the key. If two keys have the same tag, both are left to the judge.
type place struct {
	offset, tag uint32
	// mate is the index of the one later place that has the same tag, or else one of the constants below.
	mate int32
}

const (
	alone   int32 = -1 - iota // no later place is known to have the tag
	crowded                   // several later places have it
	entered                   // the place is the later of a pair that is already in the books
)

// find gives a mate to the first record of each tag that exactly two records have.
func (p *pairs) find(records []byte) {
	places := p.places[:0]
	for at := 0; at < len(records); at += record(records[at:]).size() {
		places = append(places, place{uint32(at), uint32(record(records[at:]).key().Hi >> 32), alone})
	}
	width := bits.Len(uint(3 * len(places) / 2)) // so a third of the slots stay free, even if no record has a mate
	slots := slices.Grow(p.slots[:0], 1<<width)[:1<<width]
	clear(slots)
	for i, next := range places {
		slot := int(next.tag >> (32 - width))
		for slots[slot] != 0 && places[slots[slot]-1].tag != next.tag {
			slot = (slot + 1) & (len(slots) - 1)
		}
		if slots[slot] == 0 {
			slots[slot] = uint32(i + 1)
		} else if first := &places[slots[slot]-1]; first.mate == alone {
			first.mate = int32(i)
		} else {
			first.mate = crowded
		}
	}
	p.records, p.places, p.slots = records, places, slots
}

// enterAgreed enters the pairs that agree in the books. It returns all other records, which it moves to the start of their memory.
func (r *run) enterAgreed(p *pairs) (others []byte) {
	others = p.records[:0]
	for _, at := range p.places {
		switch next := recordAt(p.records, int(at.offset)); {
		case at.mate == entered:
		case at.mate >= 0 && r.agree(next, recordAt(p.records, int(p.places[at.mate].offset))):
			r.books.enterAgreed(next)
			p.places[at.mate].mate = entered
		default:
			others = append(others, next...)
		}
	}
	return others
}

// agree reports whether a record is a row in the range, and a later one is a copy with the same key, digest, hour and carried
// values. Rows come first since the table is read before the drops.
func (r *run) agree(row, later record) bool {
	return r.from(row).counts(inTable) && r.from(later).counts(inDrop) && r.inRange(row) &&
		[originAt]byte(row) == [originAt]byte(later) && bytes.Equal(row[hourAt:], later[hourAt:])
}
