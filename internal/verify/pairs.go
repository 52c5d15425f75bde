package verify

import (
	"bytes"
	"math/bits"
	"slices"
)

// A pairing is the fast path beside the judge. Nearly every event has one copy and one row that agree. Such an event keeps every
// promise, so it need be neither sorted nor judged. A pairing keeps its memory from one use to the next.
type pairing struct {
	*run
	places []place
	// slots is an open hash table. It maps a tag to one more than the index of its first place, and 0 marks a free slot.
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
	taken                     // the place is the later one of a pair that agrees
)

// split takes all records of some keys, and appends to agreed the row of each event that agrees. It returns the records of the
// other events too, which it moves to the start of their memory.
func (p *pairing) split(agreed, records []byte) (_, others []byte) {
	p.findMates(records)
	others = records[:0]
	for _, at := range p.places {
		switch next := recordAt(records, int(at.offset)); {
		case at.mate == taken:
		case at.mate >= 0 && p.agree(next, recordAt(records, int(p.places[at.mate].offset))):
			agreed, p.places[at.mate].mate = append(agreed, next...), taken
		default:
			others = append(others, next...)
		}
	}
	return agreed, others
}

// findMates gives a mate to the first record of each tag that exactly two records have.
func (p *pairing) findMates(records []byte) {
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
	p.places, p.slots = places, slots
}

// agree reports whether a record is a row in the range, and a later one is a copy with the same key, digest, hour and carried
// values. The range's rows are read before the drops, so they come first. A pair in the other order would be left to the judge.
func (p *pairing) agree(row, later record) bool {
	type keyAndDigest = [originAt]byte
	return p.from(row).countsAs(inTable) && p.from(later).countsAs(inDrop) && p.inRange(row) &&
		keyAndDigest(row) == keyAndDigest(later) && bytes.Equal(row[hourAt:], later[hourAt:])
}
