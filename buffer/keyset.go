package buffer

import (
	"math/bits"
	"slices"

	"github.com/baler/baler/internal/schema"
)

// A keySet is some keys in order, made to be asked about very many others. It keeps its memory
// from one build to the next.
type keySet struct {
	// entries are in order of key, then of position.
	entries []entry
	// starts[i] is the first entry whose key's top bits are i.
	starts []uint32
	shift  uint
	filter
}

type entry struct {
	schema.Key
	position int32
	landed   schema.Hour
}

// build sorts by the keys' top bits first, which spreads hashes into buckets of about four.
// landed, if it is not nil, has a partition for each key.
func (s *keySet) build(keys []schema.Key, landed []schema.Hour) {
	width := uint(max(bits.Len(uint(len(keys)))-2, 1))
	s.shift = 64 - width
	s.entries = slices.Grow(s.entries[:0], len(keys))[:len(keys)]
	s.starts = append(s.starts[:0], make([]uint32, 1<<width+1)...)
	s.reset(len(keys))
	for _, key := range keys {
		s.starts[key.Hi>>s.shift]++
	}
	for i := 1; i < len(s.starts); i++ {
		s.starts[i] += s.starts[i-1]
	}
	for position := len(keys) - 1; position >= 0; position-- {
		e := entry{Key: keys[position], position: int32(position)}
		if landed != nil {
			e.landed = landed[position]
		}
		start := &s.starts[e.Hi>>s.shift]
		*start--
		s.entries[*start] = e
	}
	for i := range len(s.starts) - 1 {
		sortBucket(s.entries[s.starts[i]:s.starts[i+1]])
	}
	for _, e := range s.entries {
		s.add(e.Hi)
	}
}

// sortBucket is stable. Only a key with very many copies makes a bucket large.
func sortBucket(bucket []entry) {
	if len(bucket) > 32 {
		slices.SortStableFunc(bucket, func(a, b entry) int { return a.Compare(b.Key) })
		return
	}
	for i := 1; i < len(bucket); i++ {
		e, j := bucket[i], i
		for ; j > 0 && (e.Hi < bucket[j-1].Hi || e.Hi == bucket[j-1].Hi && e.Lo < bucket[j-1].Lo); j-- {
			bucket[j] = bucket[j-1]
		}
		bucket[j] = e
	}
}

// firstWith returns the first entry whose key has this upper half, or -1.
func (s *keySet) firstWith(hi uint64) int {
	for i := s.starts[hi>>s.shift]; i < s.starts[hi>>s.shift+1]; i++ {
		if s.entries[i].Hi == hi {
			return int(i)
		}
	}
	return -1
}

// find returns the first entry that has a key, or -1.
func (s *keySet) find(key schema.Key) int {
	for i := s.firstWith(key.Hi); i >= 0 && i < len(s.entries) && s.entries[i].Hi == key.Hi; i++ {
		if s.entries[i].Lo == key.Lo {
			return i
		}
	}
	return -1
}

// A filter has a bit for each value of a key's top bits, at least 32 for each key. Most questions
// about a key end there.
type filter struct {
	bits []uint64
	drop uint
}

func (f *filter) reset(keys int) {
	width := uint(bits.Len(uint(keys)|1)) + 5
	f.bits, f.drop = append(f.bits[:0], make([]uint64, 1<<width/64)...), 64-width
}

func (f *filter) add(hi uint64) { f.bits[hi>>f.drop/64] |= 1 << (hi >> f.drop % 64) }

// mayHave is false for most upper halves that were not added, and never for one that was.
func (f *filter) mayHave(hi uint64) bool {
	bit := hi >> (f.drop % 64)
	return f.bits[bit/64]&(1<<(bit%64)) != 0
}
