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
	// part is memory for sortPart.
	part []entry
	filter
}

type entry struct {
	schema.Key
	position int32
	landed   schema.Hour
}

// build sorts by the keys' top bits first, which spreads hashes into buckets of about four. It does so in two steps, so that
// the second works within the processor's cache. landed, if it is not nil, has a partition for each key.
func (s *keySet) build(keys []schema.Key, landed []schema.Hour) {
	width := uint(max(bits.Len(uint(len(keys)))-2, 1))
	s.shift = 64 - width
	s.entries = sized(s.entries, len(keys))
	s.starts = append(s.starts[:0], make([]uint32, 1<<width+1)...)
	s.reset(len(keys))
	coarse := min(width, 7)
	var next [1<<7 + 1]int
	for _, key := range keys {
		next[key.Hi>>(64-coarse)+1]++
	}
	for i := 1; i < len(next); i++ {
		next[i] += next[i-1]
	}
	for position, key := range keys {
		e := entry{Key: key, position: int32(position)}
		if landed != nil {
			e.landed = landed[position]
		}
		at := &next[key.Hi>>(64-coarse)]
		s.entries[*at] = e
		*at++
	}
	start, buckets := 0, 1<<(width-coarse)
	for i, end := range next[:1<<coarse] {
		s.sortPart(start, end, s.starts[i*buckets:][:buckets])
		start = end
	}
	s.starts[1<<width] = uint32(len(keys))
}

// sized returns n elements of any value. New memory has some to spare, since one routing is about as large as the next.
func sized[T any](memory []T, n int) []T {
	if cap(memory) < n {
		return make([]T, n, max(n, min(n+n/4, RouteRows)))
	}
	return memory[:n]
}

// sortPart sorts the entries from one position up to another, which are those of some buckets, and fills in where each starts.
func (s *keySet) sortPart(from, to int, starts []uint32) {
	s.part = append(s.part[:0], s.entries[from:to]...)
	mask, end := uint64(len(starts)-1), uint32(from)
	for _, e := range s.part {
		starts[e.Hi>>s.shift&mask]++
		s.add(e.Hi)
	}
	for i, count := range starts {
		end += count
		starts[i] = end
	}
	for _, e := range slices.Backward(s.part) {
		start := &starts[e.Hi>>s.shift&mask]
		*start--
		s.entries[*start] = e
	}
	for _, start := range slices.Backward(starts) {
		sortBucket(s.entries[start:end])
		end = start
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

// A filter is a Bloom filter of upper halves, with at least 16 bits for each. Most questions about a key end there. A key's top
// bits choose its word, so keys that are asked about in order pass through the filter's memory in order.
type filter struct {
	words []uint64
	drop  uint
}

func (f *filter) reset(keys int) {
	width := uint(max(bits.Len(uint(keys))-2, 1))
	f.words, f.drop = append(f.words[:0], make([]uint64, 1<<width)...), 64-width
}

func filterBits(hi uint64) uint64 {
	return 1<<(hi%64) | 1<<(hi>>6%64) | 1<<(hi>>12%64) | 1<<(hi>>18%64)
}

func (f *filter) add(hi uint64) { f.words[hi>>(f.drop%64)] |= filterBits(hi) }

// mayHave is false for most upper halves that were not added, and never for one that was.
func (f *filter) mayHave(hi uint64) bool { return filterBits(hi)&^f.words[hi>>(f.drop%64)] == 0 }

// next returns the offset of the first of some stored upper halves, from an offset on, that the filter may have. It is their length if there is none.
func (f *filter) next(upper []byte, at int) int {
	words, drop := f.words, f.drop%64
	for rest := upper[at:]; len(rest) >= 8; rest = rest[8:] {
		if hi := le.Uint64(rest); filterBits(hi)&^words[hi>>drop] == 0 {
			return len(upper) - len(rest)
		}
	}
	return len(upper)
}
