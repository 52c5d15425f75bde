package buffer

import (
	"cmp"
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
	// filter has a bit for each value of a key's top bits and seven more. Most questions end there.
	filter []uint64
}

type entry struct {
	schema.Key
	position int32
}

const filterBits = 7

// build sorts by the keys' top bits first, which spreads hashes into buckets of about four.
func (s *keySet) build(keys []schema.Key) {
	width := uint(max(bits.Len(uint(len(keys)))-2, 1))
	s.shift = 64 - width
	s.entries = slices.Grow(s.entries[:0], len(keys))[:len(keys)]
	s.starts = append(s.starts[:0], make([]uint32, 1<<width+1)...)
	s.filter = append(s.filter[:0], make([]uint64, 1<<(width+filterBits)/64)...)
	for _, key := range keys {
		s.starts[key.Hi>>s.shift]++
	}
	for i := 1; i < len(s.starts); i++ {
		s.starts[i] += s.starts[i-1]
	}
	for position, key := range slices.Backward(keys) {
		start := &s.starts[key.Hi>>s.shift]
		*start--
		s.entries[*start] = entry{key, int32(position)}
	}
	for i := range len(s.starts) - 1 {
		if bucket := s.entries[s.starts[i]:s.starts[i+1]]; len(bucket) > 1 {
			slices.SortFunc(bucket, func(a, b entry) int { return cmp.Or(a.Compare(b.Key), int(a.position-b.position)) })
		}
	}
	for _, e := range s.entries {
		bit := e.Hi >> (s.shift - filterBits)
		s.filter[bit/64] |= 1 << (bit % 64)
	}
}

// mayHave is false for most halves that no key has, and never for one that a key has.
func (s *keySet) mayHave(hi uint64) bool {
	bit := hi >> ((s.shift - filterBits) % 64)
	return s.filter[bit/64]&(1<<(bit%64)) != 0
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
