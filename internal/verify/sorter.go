package verify

import (
	"cmp"
	"math/bits"
	"slices"
)

// A sorter puts records in order of key, and keeps its memory from one use to the next.
type sorter struct {
	// found has the records in their order, and dealt has them bucket after bucket. ends has where each bucket ends.
	found, dealt []place
	ends         []uint32
}

// A place has a record's offset in its lower half, and the top of its key in its upper half.
type place uint64

// appendSorted first deals the records into buckets by some bits of their keys. The keys are hashes, so that leaves few to compare.
func (s *sorter) appendSorted(dst, records []byte) []byte {
	s.found = s.found[:0]
	for at := 0; at < len(records); at += record(records[at:]).size() {
		s.found = append(s.found, place(record(records[at:]).key().Hi>>32<<32|uint64(at)))
	}
	drop := 64 - bits.Len(uint(len(s.found)))
	s.ends = append(s.ends[:0], make([]uint32, 1<<(64-drop))...)
	for _, p := range s.found {
		s.ends[p>>drop]++
	}
	var count uint32
	for i, size := range s.ends {
		s.ends[i], count = count, count+size
	}
	s.dealt = slices.Grow(s.dealt[:0], len(s.found))[:len(s.found)]
	for _, p := range s.found {
		s.dealt[s.ends[p>>drop]] = p
		s.ends[p>>drop]++
	}
	recordAt := func(p place) record { return record(records[uint32(p):]) }
	byKey := func(a, b place) int {
		if a>>32 != b>>32 {
			return cmp.Compare(a, b)
		}
		return recordAt(a).key().Compare(recordAt(b).key())
	}
	var start uint32
	for _, end := range s.ends {
		if end > start+1 {
			slices.SortFunc(s.dealt[start:end], byKey)
		}
		start = end
	}
	dst = slices.Grow(dst, len(records))
	for _, p := range s.dealt {
		dst = append(dst, recordAt(p)[:recordAt(p).size()]...)
	}
	return dst
}
