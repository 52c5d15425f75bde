package proof

import "github.com/baler/baler/internal/schema"

// filterWords take 4 MB. A filter with more keys than that suits only lets more others through.
const filterWords = 512 << 10

// A filter is a Bloom filter of keys. The zero filter is empty.
type filter struct{ words []uint64 }

func (f *filter) add(key schema.Key) {
	if f.words == nil {
		f.words = make([]uint64, filterWords)
	}
	f.words[key.Hi%filterWords] |= bitsOf(key)
}

func (f *filter) mayHave(key schema.Key) bool {
	return f.words != nil && bitsOf(key)&^f.words[key.Hi%filterWords] == 0
}

func (f *filter) clear() { clear(f.words) }

func bitsOf(key schema.Key) (bits uint64) {
	for i := range 6 {
		bits |= 1 << (key.Lo >> (6 * i) & 63)
	}
	return bits
}
