package parquet

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/schema"
)

func pageOf(size int, value func(page []byte) []byte) []byte {
	page := []byte{2, 0, 0, 0, 7, 1}
	for len(page) < size {
		page = value(page)
	}
	return page
}

func appendString(page []byte, text string) []byte {
	return append(le.AppendUint32(page, uint32(len(text))), text...)
}

func requireBlockOf(t *testing.T, page, block []byte) {
	t.Helper()
	decoded, err := snappy.DecodeStrict(nil, block) // Decode would also take what only S2 allows
	require.NoError(t, err)
	require.True(t, bytes.Equal(page, decoded))
}

func TestAPageIsCompressedByValueOnlyWhereThatIsNearlyAsSmall(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	id := func(page []byte) []byte { return appendString(page, fmt.Sprintf("%016x", random.Uint64())) }
	for name, c := range map[string]struct {
		physical format.Type
		byValue  bool
		value    func(page []byte) []byte
	}{
		"ids": {format.ByteArray, true, id},
		"ids that return from far back": {format.ByteArray, true, func(page []byte) []byte {
			return appendString(page, fmt.Sprintf("%016x", uint64(random.IntN(9000))*hashFactor))
		}},
		"times": {format.Int96, true, func(page []byte) []byte {
			return schema.Type{Kind: schema.Timestamp}.AppendTime(page, 86370+random.Int64N(60), random.Int64N(1000)*1e6)
		}},
		"texts with one ending": {format.ByteArray, false, func(page []byte) []byte {
			return appendString(page, fmt.Sprint(random.IntN(1e6), strings.Repeat("-", 40)))
		}},
		"ids, and then texts with one ending": {format.ByteArray, false, func(page []byte) []byte {
			if len(page) < 4*sampleBytes {
				return id(page)
			}
			return appendString(page, fmt.Sprint(random.IntN(1e6), strings.Repeat("-", 40)))
		}},
		"a long text among ids": {format.ByteArray, false, func(page []byte) []byte {
			if len(page) > 2*sampleBytes && random.IntN(1000) == 0 {
				return appendString(page, strings.Repeat("-", shortValue))
			}
			return id(page)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			page, codec := pageOf(pageBytes, c.value), codecFor("snappy", c.physical).(snappyByValue)
			block, err := codec.Encode(nil, page)
			require.NoError(t, err)
			requireBlockOf(t, page, block)
			ofLibrary, err := codec.Codec.Encode(nil, page)
			require.NoError(t, err)
			assert.Equal(t, c.byValue, !bytes.Equal(block, ofLibrary))
			assert.LessOrEqual(t, len(block), len(ofLibrary)*17/16)
		})
	}
}

func requireBlocksOf(t *testing.T, page []byte) {
	for _, physical := range []format.Type{format.ByteArray, format.Int96} {
		if block := codecFor("snappy", physical).(snappyByValue).compress(nil, page); len(block) > 0 {
			requireBlockOf(t, page, block)
		}
	}
}

// With few letters, values share starts and ends of every length, from near and from far.
func TestAnyPageThatIsCompressedByValueReadsBack(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		longest, oddness := random.IntN(shortValue-3), 1+random.IntN(20)
		requireBlocksOf(t, pageOf(1<<random.IntN(19), func(page []byte) []byte {
			text := make([]byte, random.IntN(longest+1))
			for i := range text {
				if random.IntN(oddness) == 0 {
					text[i] = byte(random.IntN(4))
				}
			}
			return appendString(page, string(text))
		}))
	}
}

func FuzzSnappyByValue(f *testing.F) {
	f.Add(pageOf(300, func(page []byte) []byte { return appendString(page, fmt.Sprint("id-", len(page)%7)) }))
	f.Fuzz(func(t *testing.T, page []byte) {
		if len(page) >= 4 {
			requireBlocksOf(t, page)
		}
	})
}
