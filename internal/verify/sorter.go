package verify

import (
	"math/bits"
	"slices"
)

// A sorter puts records in order of key, and keeps its memory from one use to the next.
type sorter struct {
	// offsets are those of the records, bucket after bucket, and ends has where each bucket ends.
	offsets, ends []uint32
}

// appendSorted first deals the records into buckets by their keys' top bits. The keys are hashes, so that leaves few to compare.
func (s *sorter) appendSorted(dst, records []byte) []byte {
	width := bits.Len(uint(len(records) / headerSize / 2))
	bucketAt := func(offset int) *uint32 { return &s.ends[record(records[offset:]).key().Hi>>(64-width)] }
	s.ends = append(s.ends[:0], make([]uint32, 1<<width)...)
	for at := 0; at < len(records); at += record(records[at:]).size() {
		*bucketAt(at)++
	}
	var count uint32
	for i, size := range s.ends {
		s.ends[i], count = count, count+size
	}
	s.offsets = slices.Grow(s.offsets[:0], int(count))[:count]
	for at := 0; at < len(records); at += record(records[at:]).size() {
		end := bucketAt(at)
		s.offsets[*end] = uint32(at)
		*end++
	}
	byKey := func(a, b uint32) int { return record(records[a:]).key().Compare(record(records[b:]).key()) }
	var start uint32
	for _, end := range s.ends {
		if end > start+1 {
			slices.SortFunc(s.offsets[start:end], byKey)
		}
		start = end
	}
	dst = slices.Grow(dst, len(records))
	for _, at := range s.offsets {
		dst = append(dst, recordAt(records, int(at))...)
	}
	return dst
}
