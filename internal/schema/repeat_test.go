package schema

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAVectorThatPacksHasTheRowsOfOneThatDoesNot(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, column := range []Column{{}, {Type: Type{Kind: Int}}} {
		plain, packing := NewBatch(Columns{column}), NewBatch(Columns{column})
		want, got := &plain.Vectors[0], &packing.Vectors[0]
		for range 3000 {
			switch step := random.IntN(40); {
			case step == 0:
				rows := random.IntN(want.Len() + 1)
				plain.Truncate(rows)
				packing.Truncate(rows)
			case step == 1:
				got.StopPacking()
			case step < 8 && !got.Packing():
				got.StartPacking()
			case step < 12:
				want.AppendNull()
				got.AppendNull()
			case step < 30 && got.Packing() && got.Len() > 0:
				row := random.IntN(got.Len())
				got.AppendAgain([]uint16{uint16(row)}, len(want.Value(row)))
				want.AppendFrom(want, row)
			default:
				value := le.AppendUint32(nil, random.Uint32())[:max(want.width, random.IntN(5))]
				want.Append(value)
				got.AppendQuickly(value)
			}
			plain.Rows, packing.Rows = want.Len(), got.Len()
			stored, err := Unpack(new(Packer).Append(nil, packing))
			require.NoError(t, err)
			for _, b := range []*Batch{packing, stored} {
				require.Equal(t, plain.Size(), b.Size())
				require.Equal(t, want.AppendPresence(nil, 0, plain.Rows), b.Vectors[0].AppendPresence(nil, 0, b.Rows))
				require.Equal(t, string(want.AppendPlain(nil, 0, plain.Rows)), string(b.Vectors[0].AppendPlain(nil, 0, b.Rows)))
			}
		}
	}
}

func TestPackingEndsBeforeTheCodesRunOut(t *testing.T) {
	var v Vector
	v.StartPacking()
	for row := range MaxCodes + 2 {
		v.Append(le.AppendUint32(nil, uint32(row)))
	}
	require.EqualValues(t, MaxCodes+1, le.Uint32(v.Value(MaxCodes+1)))
}
