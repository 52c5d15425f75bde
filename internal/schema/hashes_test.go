package schema

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"
)

func TestEachRowThatIsNotNullGetsTheHashOfItsValue(t *testing.T) {
	for _, column := range []Column{{}, {Type: Type{Kind: Int}}} {
		for _, nullEvery := range []int{1, 3, 1000} {
			plain, want := NewBatch(Columns{column}), make([]uint64, 600)
			for ; plain.Rows < len(want); plain.Rows++ {
				if value := []byte(strings.Repeat("abcde"[plain.Rows%5:][:1], 4)); plain.Rows%nullEvery == 0 {
					plain.Vectors[0].AppendNull()
				} else {
					plain.Vectors[0].Append(value)
					want[plain.Rows] = xxh3.Hash(value)
				}
			}
			packed, err := Unpack(new(Packer).Append(nil, plain))
			require.NoError(t, err)
			for _, v := range []*Vector{plain.Column(0), packed.Column(0)} {
				got := make([]uint64, len(want))
				v.AddByEntry(got, v.AppendHashes(nil))
				require.Equal(t, want, got)
			}
		}
	}
}
