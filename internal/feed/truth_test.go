package feed_test

import (
	"os"
	"path"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/backfill"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/internal/testing/feedtest"
)

// replayedRig has replayed four hours of drops, into a few files each.
func replayedRig(t *testing.T, keys string) (*feedtest.Rig, []feedtest.Drop) {
	r, drops := feedtest.NewRig(t, "flush: {size: 5kB}", keys), feedtest.Generate(feedtest.Usual(7))
	r.Land(drops...)
	r.Replay()
	r.RequireTable()
	return r, drops
}

func eachKind(t *testing.T, test func(t *testing.T, r *feedtest.Rig, drops []feedtest.Drop)) {
	kinds := []string{"dedup: {keep: latest}", "dedup: {keep: first}", "partition_by: [dt]", "partition_from: event_ts"}
	for _, keys := range kinds[:unlessShort(len(kinds), 1)] {
		t.Run(keys, func(t *testing.T) {
			t.Parallel()
			r, drops := replayedRig(t, keys)
			test(t, r, drops)
		})
	}
}

func TestAReplayAfterDropsWereDeletedLosesNoRow(t *testing.T) {
	eachKind(t, func(t *testing.T, r *feedtest.Rig, drops []feedtest.Drop) {
		rows := r.Rows()
		for _, drop := range drops[:len(drops)/2] {
			require.NoError(t, r.Landing.RemoveAll(drop.Path()))
		}
		r.Replay()
		feedtest.RequireSameRows(t, rows, r.Rows())
		r.LoseState()
		r.Replay()
		assert.Len(t, r.RequireOnce(rows), len(rows))
	})
}

func TestALostStateIsRebuiltWithoutAWrite(t *testing.T) {
	eachKind(t, func(t *testing.T, r *feedtest.Rig, _ []feedtest.Drop) {
		files, counts := r.Files(), r.Status().Counts
		r.LoseState()
		assert.Zero(t, r.Replay().Files.Count)
		assert.Equal(t, files, r.Files())
		assert.Equal(t, counts, r.Status().Counts)
	})
}

func TestALostStateWritesOnlyWhatDiffers(t *testing.T) {
	r, _ := replayedRig(t, "")
	r.Land(feedtest.NewDrop(3, "z.csv", feedtest.Copy(r.Rows()[0]["event_id"], 1e6, "0.01")))
	r.Pass()
	r.LoseState()
	assert.Equal(t, 1, r.Replay().Files.Count)
	r.RequireTable()
}

func TestADeletedTableComesBack(t *testing.T) {
	eachKind(t, func(t *testing.T, r *feedtest.Rig, _ []feedtest.Drop) {
		for _, again := range []func(){func() { r.Replay() }, func() { r.Pass(); r.Flush() }} {
			require.NoError(t, os.RemoveAll(r.Config.Table))
			again()
			r.RequireTable()
			r.RequireAccounts()
		}
	})
}

func TestBufferedRowsOutliveBothTheirDropsAndTheTable(t *testing.T) {
	r := feedtest.NewRig(t)
	gone := feedtest.NewDrop(0, "a.csv", feedtest.Copy("a", 0, "1.00"))
	r.Land(gone, feedtest.NewDrop(0, "b.csv", feedtest.Copy("b", 0, "2.00")))
	r.Pass()
	require.NoError(t, r.Landing.RemoveAll(gone.Path()))
	require.NoError(t, os.RemoveAll(r.Config.Table))
	r.Replay()
	r.RequireTable()
	r.RequireAccounts()
}

func TestAReplayRestoresWhatTheTableHasLost(t *testing.T) {
	eachKind(t, func(t *testing.T, r *feedtest.Rig, _ []feedtest.Drop) {
		for _, lose := range []func(name string) string{path.Clean, path.Dir} {
			files := r.Files()
			require.NoError(t, r.Table.RemoveAll(lose(files[len(files)/2].Path)))
			r.Replay()
			r.RequireTable()
			r.RequireAccounts()
			assert.Zero(t, r.Status().Lost)
		}
	})
}

func TestARestoredEventKeepsACorrectionFromAnEarlierHour(t *testing.T) {
	r := feedtest.NewRig(t)
	landCopy(r, 1, "a", 1)
	r.Replay()
	landCopy(r, 0, "a", 2)
	r.Replay()
	require.NoError(t, r.Table.RemoveAll(r.Files()[0].Path))
	r.Replay()
	assert.Equal(t, []string{"23 a 2.00"}, amounts(r))
	r.RequireAccounts()
}

func TestAPartitionThatRetentionRemovedStaysAway(t *testing.T) {
	r, _ := replayedRig(t, "")
	require.NoError(t, r.Table.RemoveAll("dt=2024-03-01"))
	files := r.Files()
	r.PassAfter(25 * time.Hour)
	r.Flush()
	_, err := r.Feed().Replay(t.Context(), backfill.Options{Range: schema.Range{From: feedtest.Start + 2, To: schema.Always.To}}, nil)
	require.NoError(t, err)
	assert.Equal(t, files, r.Files())
	assert.NoDirExists(t, filepath.Join(r.Config.Table, "dt=2024-03-01"))
	assert.Zero(t, r.Status().Lost)
}

func TestATableCopiedWithoutItsHiddenFolderIsKnownByItsFiles(t *testing.T) {
	r, _ := replayedRig(t, "partition_by: [dt]")
	files := r.Files()
	r.LoseState()
	require.NoError(t, r.Table.RemoveAll(".baler"))
	r.Replay()
	assert.Equal(t, files, r.Files())
}

func TestAStateThatIsOlderThanItsTableDoublesNothing(t *testing.T) {
	r, drops := feedtest.NewRig(t), feedtest.Generate(feedtest.Shape{Seed: 3, Drops: 12, Hours: 4, Rows: 30, Reach: 4, Retries: 0.3})
	r.Land(drops[:6]...)
	r.Pass()
	require.NoError(t, r.Close())
	backup := filepath.Join(r.Dir, "backup")
	require.NoError(t, os.CopyFS(backup, os.DirFS(r.State)))
	r.Land(drops[6:]...)
	r.Replay()
	files := r.Files()

	require.NoError(t, r.Close())
	require.NoError(t, os.RemoveAll(r.State))
	require.NoError(t, os.Rename(backup, r.State))
	r.Pass()
	r.Flush()
	assert.Equal(t, files, r.Files())
	r.RequireAccounts()
}

func TestSettingsThatWouldChangeWhatRowsMeanAreRefused(t *testing.T) {
	for keys, want := range map[string]string{
		"dedup: {key: region}":                   "dedup.key: the table was written with event_id",
		"partition_by: [dt]":                     "partition_by: the table was written with [dt, hour]",
		"partition_from: event_ts":               "partition_from: the table was written with path",
		"parquet: {timestamps: micros}":          "parquet.timestamps: the table was written with int96",
		"columns: [event_id string, note float]": "note is string in the table, and cannot become float",
	} {
		r := feedtest.NewRig(t)
		landCopy(r, 0, "a", 1)
		r.Replay()
		r.Configure(keys)
		err := r.Feed().Pass(t.Context())
		require.ErrorContains(t, err, want)
		assert.True(t, stage.Refusal(err))
	}
}
