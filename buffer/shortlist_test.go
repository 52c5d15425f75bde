package buffer

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/baler/baler/internal/schema"
)

// The later rows are retries of keys in the shortlist, retries of keys that are newer than it, and new events.
func TestRoutingsThatShareAShortlistFindEveryRetry(t *testing.T) {
	b, r := newNumbered(t), rand.New(rand.NewPCG(2, 2))
	want := distinctRows(2*blockKeys + 100)
	b.land(0, want)
	first := len(want)
	var later [][2]uint32
	for range 6000 {
		row := [2]uint32{uint32(len(want)), 1 + r.Uint32N(100)}
		switch r.IntN(3) {
		case 0:
			row[0] = r.Uint32N(row[0])
		case 1:
			row[0] -= 1 + r.Uint32N(1000)
		default:
			want = append(want, row)
		}
		want[row[0]][1], later = max(want[row[0]][1], row[1]), append(later, row)
	}
	b.routeRows = 500
	b.commit(1, later, 100)
	require.NoError(t, b.route())

	for hour, want := range [][][2]uint32{want[:first], want[first:]} {
		events, err := b.NewEvents(schema.Hour(hour))
		require.NoError(t, err)
		assert.True(t, slices.Equal(want, b.read(events, 0)), "hour %d", hour)
		events.Close()
	}
}

func TestAShortlistServesOnlyTheKeysThatItWasMadeFor(t *testing.T) {
	asked, other := schema.Key{Hi: 0x1234_5678_9abc_def0}, schema.Key{Hi: 0xfedc_ba98_7654_3210}
	s := shortlist{blocks: map[string]shortBlock{}}
	s.asked.reset(100)
	s.asked.add(asked.Hi)
	var set keySet
	set.build([]schema.Key{asked}, nil)
	assert.True(t, s.serves(&set))
	set.build([]schema.Key{asked, other}, nil)
	assert.False(t, s.serves(&set))
}

func TestAShortlistHidesNoDamageToTheIndex(t *testing.T) {
	for half, at := range map[string]int{"upper": blockHeader, "lower": blockHeader + 8*1000} {
		b, rows := newNumbered(t), distinctRows(1000)
		b.land(0, rows)
		require.NoError(t, b.db.Update(func(tx *bolt.Tx) error {
			key, block := tx.Bucket([]byte(indexBucket)).Cursor().First()
			block = bytes.Clone(block)
			block[at] ^= 1
			return tx.Bucket([]byte(indexBucket)).Put(key, block)
		}))
		b.routeRows = 100
		b.commit(0, rows, 100)
		assert.ErrorIs(t, b.route(), ErrDamaged, half)
	}
}
