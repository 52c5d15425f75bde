package schema

// A KeyFilter is a Bloom filter. With more keys than its length suits, it only lets more others through.
type KeyFilter []uint64

// Add adds a key.
func (f KeyFilter) Add(key Key) { f[key.Hi%uint64(len(f))] |= key.filterBits() }

// MayHave is false for most keys that were not added, and never for one that was.
func (f KeyFilter) MayHave(key Key) bool { return key.filterBits()&^f[key.Hi%uint64(len(f))] == 0 }

func (k Key) filterBits() uint64 {
	return 1<<(k.Lo&63) | 1<<(k.Lo>>6&63) | 1<<(k.Lo>>12&63) | 1<<(k.Lo>>18&63)
}
