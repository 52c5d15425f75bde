package schema

import (
	"slices"

	"github.com/zeebo/xxh3"
)

// AppendHashes appends a hash of each entry.
func (v *Vector) AppendHashes(hashes []uint64) []uint64 {
	had, data, ends, width := len(hashes), v.data, v.ends, v.width
	hashes = slices.Grow(hashes, v.Entries())[:had+v.Entries()]
	start := 0
	for i := range hashes[had:] {
		end := start + width
		if width == 0 {
			end = int(uint32At(ends, i))
		}
		hashes[had+i], start = xxh3.Hash(data[start:end]), end
	}
	return hashes
}

// AddByEntry adds to the sum of each row that is not NULL the number that goes with its entry.
func (v *Vector) AddByEntry(sums, numbers []uint64) {
	if len(numbers) == 0 { // a packed column of NULLs has codes, but no entry
		return
	}
	sums, codes := sums[:v.Len()], v.codes
	if !v.Packed() {
		for row, valid := range v.valid {
			sums[row] += numbers[row] * uint64(valid)
		}
		return
	}
	for row, valid := range v.valid {
		sums[row] += numbers[uint16At(codes, row)] * uint64(valid)
	}
}
