package feed_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/testing/feedtest"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of TestRandomFeedsMatchTheModel")
	seeds     = flag.Uint64("seeds", 40, "how many seeds it tries")
)

// A trial is a random feed, and random things that happen to it.
type trial struct {
	*feedtest.Rig
	*rand.Rand
	published []feedtest.Row
	// late means that some drops land after those of later hours.
	late bool
	// rebuilding means that the state was lost, and has not been flushed since.
	rebuilding bool
	// pruned means that drops were deleted, and forgotten that the state was lost after that.
	pruned, forgotten bool
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func TestRandomFeedsMatchTheModel(t *testing.T) {
	count := *seeds
	if testing.Short() {
		count /= 8
	}
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(seed, 1))
			shape, keys := randomFeed(r, seed)
			t.Logf("repeat with -seed %d -seeds 1\n%+v\n%s", seed, shape, keys)
			(&trial{Rig: feedtest.NewRig(t, keys), Rand: r, late: shape.Late > 0}).run(feedtest.Generate(shape))
		})
	}
}

func randomFeed(r *rand.Rand, seed uint64) (feedtest.Shape, string) {
	window, partitioning := pick(r, 0, 1, 2, 5, 48), pick(r, "dt, hour", "dt, hour", "dt")
	shape := feedtest.Shape{
		Seed: seed, Drops: 4 + r.IntN(14), Hours: pick(r, 1, 4, 8, 80), Rows: pick(r, 3, 20, 60, 300),
		Reach:   pick(r, window, window, 2*window+1),
		Retries: pick(r, 0.05, 0.3, 0.8), Rejects: pick(r, 0, 0.05), Late: pick(r, 0, 0.3), Resent: 0.1, Regions: pick(r, 1, 3),
	}
	key := "event_id"
	if shape.Regions > 1 {
		key = "event_id, region"
	}
	return shape, fmt.Sprintf("partition_by: [%s], partition_from: %s, dedup: {key: [%s], keep: %s, window: %dh}, "+
		"flush: {size: %s, correct_every: %s, max_buffer: %s}, parquet: {compression: %s, timestamps: %s}",
		partitioning, pick(r, "path", "path", "event_ts"), key, pick(r, "latest", "latest", "first"), window,
		pick(r, "6kB", "20kB", "200MB"), pick(r, "0s", "2h", "24h"), pick(r, "20GB", "20GB", "30kB"),
		pick(r, "snappy", "snappy", "none", "zstd"), pick(r, "int96", "micros"))
}

func (t *trial) run(drops []feedtest.Drop) {
	for len(drops) > 0 {
		n := min(len(drops), 1+t.IntN(5))
		t.Land(drops[:n]...)
		if arrival := drops[n-1].Hour.In(time.UTC); arrival.After(t.Clock.Now()) {
			t.Clock.Set(arrival)
		}
		t.step()
		if t.IntN(10) == 0 {
			t.T.Log("delete a drop")
			require.NoError(t.T, t.Landing.RemoveAll(drops[0].Path()))
			t.Model.Remove(drops[0])
			t.pruned = true
		}
		drops = drops[n:]
		t.published = t.RequireOnce(t.published)
	}
	t.Pass()
	t.Flush()
	t.requireFlushed()

	files := t.Files()
	require.Zero(t.T, t.Replay().Rows)
	require.Equal(t.T, files, t.Files(), "reading the same drops again changes no file")
}

func (t *trial) step() {
	switch t.IntN(12) {
	case 0, 1, 2:
		t.T.Log("restart")
		require.NoError(t.T, t.Close())
	case 3:
		t.loseState()
	case 4:
		if !t.pruned {
			t.T.Log("delete the table")
			require.NoError(t.T, os.RemoveAll(t.Config.Table))
			t.published = nil
		}
	}
	switch t.IntN(8) {
	case 0, 1:
		t.T.Log("replay")
		t.Replay()
		t.requireFlushed()
	case 2:
		t.T.Log("pass and flush")
		t.Pass()
		t.Flush()
		t.requireFlushed()
	default:
		t.T.Log("passes")
		t.Pass()
		t.PassAfter(pick(t.Rand, time.Second, 6*time.Minute, 80*time.Minute))
		if !t.rebuilding && !t.forgotten {
			t.RequireAccounts()
		}
	}
}

// loseState flushes first if the order of reading is not that of the drops' names, or a drop is gone.
// This model cannot say which ties the buffered rows would then decide. The history test's can.
func (t *trial) loseState() {
	t.T.Log("lose the state")
	if t.late || t.pruned {
		t.Pass()
		t.Flush()
		require.NoError(t.T, t.Close())
		require.NoError(t.T, os.RemoveAll(t.State))
	} else {
		t.LoseState()
	}
	t.rebuilding, t.forgotten = true, t.pruned
}

func (t *trial) requireFlushed() {
	t.RequireTable()
	if !t.forgotten {
		t.RequireAccounts()
	}
	status := t.Status()
	require.Zero(t.T, [3]int64{status.Buffered, int64(status.Corrections), status.BufferBytes})
	t.rebuilding = false
}
