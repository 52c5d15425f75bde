package buffer

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/local"
)

// ledgerOf returns a buffer that has read so many drops in the folder "in".
func ledgerOf(t testing.TB, count int) (b *Buffer, drops []storage.Entry) {
	b, err := Open(Options{FS: local.Dir(t.TempDir()), Now: time.Now})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, b.Close()) })
	require.NoError(t, b.update(func(t *txn) {
		for i := range count {
			drop := storage.Entry{Name: fmt.Sprintf("%06d.csv", i), Size: 10, ModTime: time.Unix(0, 20), Stamp: 30}
			t.put(dropBucket, dropKey("in/"+drop.Name), Record{Size: 10, Modified: 20, Stamp: 30, Content: drop.Name, ReadAt: time.Now()})
			drops = append(drops, drop)
		}
	}))
	return b, drops
}

func TestOnlyAWholeListingForgetsDrops(t *testing.T) {
	b, old := ledgerOf(t, 6)
	listed := []storage.Entry{{Name: "0.csv"}, old[1], old[2], old[3], {Name: "z.csv"}, old[4]}
	listed[1].Size, listed[2].ModTime, listed[3].Stamp = 1, time.Unix(0, 2), 3
	want := slices.Clone(listed[:5])

	unread, err := b.UnreadAmong("in", slices.Concat(listed, old[:1]))
	require.NoError(t, err)
	assert.Equal(t, want, unread)
	unread, err = b.UnreadAmong("in", old)
	require.NoError(t, err)
	assert.Empty(t, unread)

	unread, err = b.Unread("in", listed)
	require.NoError(t, err)
	assert.Equal(t, want, unread)
	unread, err = b.UnreadAmong("in", old)
	require.NoError(t, err)
	assert.Equal(t, []storage.Entry{old[0], old[5]}, unread)
}

// Decoding a record allocates, so the allocations count the records that were decoded.
func TestUnchangedDropsAreNotDecoded(t *testing.T) {
	b, drops := ledgerOf(t, 5000)
	assert.Less(t, testing.AllocsPerRun(1, func() {
		unread, err := b.Unread("in", drops)
		require.NoError(t, err)
		require.Empty(t, unread)
	}), 500.0)
}

func BenchmarkUnread(b *testing.B) {
	buffer, drops := ledgerOf(b, 50_000)
	for b.Loop() {
		_, err := buffer.Unread("in", drops)
		require.NoError(b, err)
	}
}
