package buffer

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/schema"
)

// clashingKeys repeat, and share upper halves, as real hashes almost never do.
func clashingKeys(r *rand.Rand, n, uppers int) (keys []schema.Key) {
	for range n {
		keys = append(keys, schema.Key{Hi: uint64(r.IntN(uppers)) * 0x9e3779b97f4a7c15, Lo: r.Uint64N(4)})
	}
	return keys
}

func TestAKeySetAgreesWithAPlainSort(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var set keySet // used again, as routing does
	for _, c := range [][2]int{{3000, 3000}, {0, 1}, {1, 1}, {7, 3}, {500, 2}, {1024, 1 << 40}, {1025, 300}} {
		keys := clashingKeys(r, c[0], c[1])
		want, landed := make([]entry, len(keys)), make([]schema.Hour, len(keys))
		for i, key := range keys {
			landed[i] = schema.Hour(r.Int32())
			want[i] = entry{key, int32(i), landed[i]}
		}
		slices.SortStableFunc(want, func(a, b entry) int { return a.Compare(b.Key) })
		set.build(keys, landed)
		require.True(t, slices.Equal(want, set.entries), "%v", c)

		for _, key := range append(clashingKeys(r, 200, 2*c[1]), keys...) {
			at := slices.IndexFunc(want, func(e entry) bool { return e.Key == key })
			require.Equal(t, at, set.find(key))
			require.True(t, at < 0 || set.mayHave(key.Hi))
		}
	}
}

func TestSpansAgreeWithAListOfRows(t *testing.T) {
	var s spans
	rows := []int{0, 1, 2, 5, 7, 8}
	for _, row := range rows {
		s.add(row)
	}
	assert.Len(t, s, 3)
	for n := range rows {
		assert.Equal(t, rows[n:], slices.Collect(s.skip(n).rows()))
		assert.Equal(t, len(rows)-n, s.skip(n).count())
	}
	assert.Empty(t, s.skip(len(rows)))
}
