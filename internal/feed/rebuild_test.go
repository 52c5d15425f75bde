package feed_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/backfill"
	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/testing/feedtest"
)

// Hours after feedtest.Start.
const friday, saturday, monday = 0, 24, 72

func rebuilding(from, to int) backfill.Options {
	return backfill.Options{Range: feedtest.Hours(from, to), Rebuild: true}
}

func forced(options backfill.Options) backfill.Options {
	options.Force = true
	return options
}

func replayWith(r *feedtest.Rig, options backfill.Options) *report.Summary {
	r.T.Helper()
	summary, err := r.Feed().Replay(r.T.Context(), options, nil)
	require.NoError(r.T, err)
	return summary
}

// remodel makes the model that of a feed which has only ever seen these drops.
func remodel(r *feedtest.Rig, drops ...feedtest.Drop) {
	r.Model = feedtest.NewModel(r.Config)
	r.Model.Land(drops...)
}

func withdraw(r *feedtest.Rig, drops ...feedtest.Drop) {
	for _, drop := range drops {
		require.NoError(r.T, r.Landing.RemoveAll(drop.Path()))
	}
}

func requirePublishedAreTheRows(r *feedtest.Rig) {
	r.T.Helper()
	s := r.Status()
	require.EqualValues(r.T, len(r.Rows()), s.Published)
	require.Equal(r.T, s.Rows, s.Published+s.Duplicates+s.Rejects)
	require.Zero(r.T, s.Corrections+s.Lost)
}

var (
	fridayBatch = feedtest.NewDrop(friday, "batch.csv", feedtest.Copy("a", 1, "1.00"), feedtest.Copy("b", 2, "2.00"))
	mondayRetry = feedtest.NewDrop(monday, "retry.csv", feedtest.Copy("a", 9, "1.50"))
	mondayBatch = feedtest.NewDrop(monday, "batch.csv", feedtest.Copy("c", 8, "3.00"))
	weekend     = []feedtest.Drop{fridayBatch, mondayRetry, mondayBatch}
)

// withALateRetry returns a table that has event a twice, and a window that is now wide enough.
func withALateRetry(t *testing.T, keys ...string) *feedtest.Rig {
	r := feedtest.NewRig(t, keys...)
	r.Land(weekend...)
	r.Replay()
	require.Len(t, r.Rows(), 4)
	r.Configure("dedup: {window: 96h}")
	remodel(r, weekend...)
	return r
}

func TestARebuildJoinsALateRetryToItsEvent(t *testing.T) {
	for _, keys := range []string{"dedup: {keep: latest}", "dedup: {keep: first}", "partition_by: [dt]"} {
		t.Run(keys, func(t *testing.T) {
			r := withALateRetry(t, keys)
			var announced report.Rebuilt
			summary, err := r.Feed().Replay(t.Context(), rebuilding(friday, monday), func(p backfill.Progress) {
				if p.Swapping != nil {
					announced = *p.Swapping
					assert.Len(t, r.Rows(), 4, "it speaks before it changes anything")
				}
			})
			require.NoError(t, err)
			assert.Equal(t, report.Rebuilt{Range: announced.Range, Partitions: 2, Before: 4, After: 3, Going: 1}, announced)
			assert.Equal(t, announced, *summary.Rebuilt)
			r.RequireTable()
			r.RequireAccounts()

			r.Land(feedtest.NewDrop(monday+1, "again.csv", feedtest.Copy("a", 20, "1.75"), feedtest.Copy("c", 21, "3.50")))
			r.Replay()
			r.RequireTable()
			r.RequireAccounts()
		})
	}
}

func TestANeighbourKeepsItsEventAndTakesTheLaterValues(t *testing.T) {
	r := withALateRetry(t)
	replayWith(r, rebuilding(monday, monday))
	r.RequireTable()
	requirePublishedAreTheRows(r)

	r = withALateRetry(t)
	replayWith(r, rebuilding(friday, friday))
	assert.Len(t, r.RequireOnce(nil), 3)
	requirePublishedAreTheRows(r)
}

func TestARebuildRefusesWhileDropsAreGone(t *testing.T) {
	retry := feedtest.NewDrop(saturday, "retry.csv", feedtest.Copy("a", 9, "1.50"))
	for name, c := range map[string]struct {
		lose func(*feedtest.Rig)
		want string
	}{
		"deleted":          {func(r *feedtest.Rig) { withdraw(r, fridayBatch) }, "1 drop that fed these partitions is gone or overwritten, and 1 event is"},
		"only its retries": {func(r *feedtest.Rig) { withdraw(r, retry) }, "1 drop that fed these partitions is gone or overwritten. "},
		"overwritten":      {func(r *feedtest.Rig) { r.Write(fridayBatch.Path(), mondayBatch.CSV()) }, "1 drop that fed"},
		"and the state":    {func(r *feedtest.Rig) { withdraw(r, fridayBatch); r.LoseState() }, "1 event is in no drop"},
		"cleaned up": {func(r *feedtest.Rig) {
			r.Configure("input: {after_publish: delete, retain: 0s}")
			r.Replay()
		}, "2 drops that fed these partitions are gone or overwritten, and 2 events are in no drop that can be read. The rebuild would take away 2 of 2 rows"},
	} {
		t.Run(name, func(t *testing.T) {
			r := feedtest.NewRig(t)
			r.Land(fridayBatch, retry)
			r.Replay()
			c.lose(r)
			rows := r.Rows()
			_, err := r.Feed().Replay(t.Context(), rebuilding(friday, friday), nil)
			require.ErrorContains(t, err, c.want)
			assert.Subset(t, r.Rows(), rows)
		})
	}
}

func TestDropsThatGrewMovedOrWereRepeatedAreNotGone(t *testing.T) {
	r := feedtest.NewRig(t)
	grown, moved, repeated := fridayBatch, mondayBatch, fridayBatch
	grown.Rows = append(slices.Clone(grown.Rows), feedtest.Copy("d", 3, "4.00"))
	moved.Hour++
	repeated.Hour, repeated.Rows = mondayBatch.Hour, grown.Rows
	repeated.Name = "repeated.csv"
	r.Land(fridayBatch, mondayBatch)
	r.Replay()
	withdraw(r, mondayBatch)
	r.Land(grown, moved, repeated)
	r.Replay()

	replayWith(r, rebuilding(monday, monday+1)) // in which the repeat is beyond the window of its original
	remodel(r, grown, moved)
	r.RequireTable()
	replayWith(r, rebuilding(friday, monday+1))
	r.RequireTable()
}

func TestAForcedRebuildWithdrawsABatchUntilItComesBack(t *testing.T) {
	told := filepath.Join(t.TempDir(), "told")
	r := feedtest.NewRig(t, "on_publish: [tee, "+told+"]")
	retry := feedtest.NewDrop(saturday, "retry.csv", feedtest.Copy("a", 9, "1.50"))
	r.Land(fridayBatch, retry)
	r.Replay()
	withdraw(r, fridayBatch)

	rebuilt := replayWith(r, forced(rebuilding(friday, friday))).Rebuilt
	assert.Equal(t, report.Rebuilt{Range: feedtest.Hours(friday, friday), Partitions: 1, Before: 2, Going: 2, GoneDrops: 1, LostEvents: 1}, *rebuilt)
	remodel(r, retry)
	r.RequireTable() // a has a new home, outside the range
	r.RequireAccounts()
	partitions, err := os.ReadFile(told)
	require.NoError(t, err)
	assert.Equal(t, []string{"dt=2024-03-01/hour=22", "dt=2024-03-02/hour=22"}, strings.Fields(string(partitions)), "the emptied one too")
	replayWith(r, rebuilding(friday, saturday))

	r.Land(fridayBatch)
	r.Replay()
	r.RequireTable()
	r.RequireAccounts()
}

func TestARebuildAppliesAnotherTimeZone(t *testing.T) {
	drops := feedtest.Generate(feedtest.Shape{Drops: 6, Hours: 3, Rows: 6, Reach: 1, Retries: 0.2})
	for _, keys := range []string{"partition_from: path", "partition_from: event_ts"} {
		right := feedtest.NewRig(t, keys, "timezone: Asia/Kolkata")
		right.Land(drops...)
		right.Replay()
		r := feedtest.NewRig(t, keys)
		r.Land(drops...)
		r.Replay()
		require.NotSubset(t, right.Rows(), r.Rows())

		r.Configure("timezone: Asia/Kolkata")
		replayWith(r, rebuilding(-24, 24))
		feedtest.RequireSameRows(t, right.Rows(), r.Rows())
	}
}

func TestRebuildingAnyPartOfASoundTableChangesNoRow(t *testing.T) {
	for seed, keys := range []string{"dedup: {window: 3h}", "dedup: {keep: first}", "partition_from: event_ts", "partition_by: [dt]"} {
		t.Run(keys, func(t *testing.T) {
			r := feedtest.NewRig(t, keys)
			r.Land(feedtest.Generate(feedtest.Shape{Seed: uint64(seed), Drops: 16, Hours: 6, Rows: 10, Reach: 2, Retries: 0.3, Rejects: 0.05, Resent: 0.1})...)
			r.Replay()
			for _, options := range []backfill.Options{rebuilding(2, 3), rebuilding(-5, 1)} {
				rebuilt := replayWith(r, options).Rebuilt
				assert.Positive(t, rebuilt.Before)
				assert.Zero(t, rebuilt.Going+rebuilt.Coming)
				r.RequireTable()
				r.RequireAccounts()
			}
		})
	}
}

func TestDaysCanBeBackfilledAndRebuiltInAnyOrder(t *testing.T) {
	r := feedtest.NewRig(t)
	first := feedtest.NewDrop(friday, "a.csv", feedtest.Copy("retried", 1, "1.00"), feedtest.Copy("stale retry", 9, "2.50"))
	second := feedtest.NewDrop(saturday, "a.csv", feedtest.Copy("retried", 5, "1.50"), feedtest.Copy("stale retry", 2, "2.00"))
	r.Land(first, second)
	replayWith(r, backfill.Options{Range: feedtest.Hours(saturday, saturday)})
	replayWith(r, backfill.Options{Range: feedtest.Hours(friday, friday)})
	remodel(r, second)
	r.Model.Read()
	r.Model.Land(first)
	r.RequireTable()

	replayWith(r, rebuilding(saturday, saturday))
	r.RequireTable()
	r.RequireAccounts()

	replayWith(r, rebuilding(friday, saturday))
	remodel(r, first, second)
	r.RequireTable()
	r.RequireAccounts()
}

func TestARebuildKeepsACorrectionWhoseOwnTimeIsOutsideTheRange(t *testing.T) {
	r := feedtest.NewRig(t, "partition_from: event_ts")
	r.Land(feedtest.NewDrop(1, "first.csv", feedtest.Copy("k", 1, "1.00")))
	r.Replay()
	r.Land(feedtest.NewDrop(0, "late.csv", feedtest.Copy("k", 7200, "4.00")))
	r.Replay()
	replayWith(r, rebuilding(0, 0))
	r.RequireTable()
	assert.Equal(t, "4.00", r.Rows()[0]["amount"])
	requirePublishedAreTheRows(r)
}

func TestACopiedFileIsMergedAway(t *testing.T) {
	r := feedtest.NewRig(t)
	r.Land(fridayBatch)
	r.Replay()
	file := filepath.Join(r.Config.Table, r.Files()[0].Path)
	require.NoError(t, os.Link(file, filepath.Join(filepath.Dir(file), "copy.parquet")))
	assert.Zero(t, r.Replay().Files.Count)
	r.RequireTable()
	r.RequireAccounts()
	rebuilt := replayWith(r, rebuilding(friday, friday)).Rebuilt
	assert.Equal(t, [4]int{2, 2, 0, 0}, [4]int{rebuilt.Before, rebuilt.After, rebuilt.Going, rebuilt.Coming})
}

func TestACopyThatARebuildTakesFromAnUnreadDropCountsOnce(t *testing.T) {
	r := feedtest.NewRig(t)
	original := feedtest.NewDrop(3, "1.csv", feedtest.Copy("a", 0, "1.00"))
	r.Land(original)
	r.Replay()
	withdraw(r, original)
	r.Land(feedtest.NewDrop(2, "2.csv", feedtest.Copy("a", 1, "2.00"), feedtest.Copy("b", 0, "3.00")))
	replayWith(r, backfill.Options{Range: feedtest.Hours(3, 3), Rebuild: true, Force: true})
	r.Replay()
	assert.ElementsMatch(t, []string{"00 a 2.00", "00 b 3.00"}, amounts(r))
	assert.Equal(t, [2]int64{2, 0}, [2]int64{r.Status().Published, r.Status().Duplicates})
}
