package feed_test

import (
	"archive/zip"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/backfill"
	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/testing/feedtest"
	"github.com/baler/baler/internal/testing/testenv"
)

var wholeTable = backfill.Options{Range: schema.Always}

// withALoss returns a table that has lost its one file, whose drop is gone, and where that file is now.
func withALoss(t *testing.T, keys ...string) (r *feedtest.Rig, file, kept string) {
	r = feedtest.NewRig(t, keys...)
	r.Land(fridayBatch)
	r.Replay()
	withdraw(r, fridayBatch)
	file, kept = filepath.Join(r.Config.Table, r.Files()[0].Path), filepath.Join(r.Dir, "kept")
	require.NoError(t, os.Rename(file, kept))
	require.Equal(t, 2, replayWith(r, wholeTable).Unrestored)
	return r, file, kept
}

func TestALossStaysUntilItIsAccepted(t *testing.T) {
	r, _, _ := withALoss(t)
	want := []report.Loss{{Partition: feedtest.Start, Loss: holdings.Loss{Events: 2, Copies: 2, Drops: 1, Drop: fridayBatch.Path()}}}
	r.PassAfter(25 * time.Hour)
	assert.Equal(t, want, r.Status().Losses)
	r.LoseState()
	assert.Equal(t, want, replayWith(r, wholeTable).Losses, "the table knows of it")

	assert.Zero(t, replayWith(r, backfill.Options{Range: feedtest.Hours(1, 5), AcceptLoss: true}).Accepted)
	summary := replayWith(r, backfill.Options{Range: feedtest.Hours(0, 0), AcceptLoss: true})
	assert.Equal(t, [2]int{2, 0}, [2]int{summary.Accepted, summary.Unrestored})
	r.LoseState()
	r.Replay()
	assert.Equal(t, [2]int{0, 2}, [2]int{r.Status().Lost, r.Status().WrittenOff})

	r.Land(fridayBatch)
	r.Replay()
	r.RequireTable()
	assert.Zero(t, r.Status().WrittenOff, "a drop that comes back is still restored")
}

func TestAFileThatIsPutBackEndsItsLossAndStaysAsItIs(t *testing.T) {
	r, file, kept := withALoss(t)
	require.NoError(t, os.Rename(kept, file))
	summary := replayWith(r, wholeTable)
	assert.Equal(t, [2]int{0, 0}, [2]int{summary.Unrestored, summary.Files.Count})
	assert.FileExists(t, file)
	r.RequireAccounts()
}

func TestAPartitionStaysTheHomeOfTheKeysThatItHasLost(t *testing.T) {
	r, _, _ := withALoss(t)
	r.Land(feedtest.NewDrop(1, "retry.csv", feedtest.Copy("a", 0, "0.50")))
	r.Replay()
	assert.Equal(t, []string{"22 a 0.50"}, amounts(r))
	assert.Equal(t, 1, r.Status().Lost)

	r.Land(fridayBatch)
	r.Pass()
	assert.ElementsMatch(t, []string{"22 a 1.00", "22 b 2.00"}, amounts(r), "a sidecar restores it at once")
	assert.Zero(t, r.Status().Lost)
}

func TestALostCorrectionShowsAlthoughNoRowIsMissing(t *testing.T) {
	r := feedtest.NewRig(t, deleteAtOnce)
	landCopy(r, 0, "a", 1)
	r.Replay()
	copyTree(t, r.Dir+"/backup", r.Config.Table)
	landCopy(r, 1, "a", 2)
	r.Replay()
	copyTree(t, r.Config.Table, r.Dir+"/backup")
	losses := replayWith(r, wholeTable).Losses
	require.Len(t, losses, 1)
	assert.Equal(t, [3]int{0, 1, 1}, [3]int{losses[0].Events, losses[0].Copies, losses[0].Drops})
}

func TestATableFromABackupGetsItsLaterColumnsAndRejectsBack(t *testing.T) {
	r := feedtest.NewRig(t, idAndAmount)
	r.Write(startFolder+"a.csv", "event_id,amount\na,1\n")
	r.Replay()
	copyTree(t, r.Dir+"/backup", r.Config.Table)
	r.Write(startFolder+"b.csv", "event_id,amount,shop\nb,2,x\nc,bad,y\n")
	r.Write(startFolder+"c.csv", "event_id,amount\nd,worse\n")
	r.Replay()
	rows, rejects, counts := valuesOf(r), openRejects(r), r.Status().Counts
	copyTree(t, r.Config.Table, r.Dir+"/backup")
	r.Replay()
	assert.ElementsMatch(t, rows, valuesOf(r))
	assert.ElementsMatch(t, rejects, openRejects(r))
	assert.Equal(t, counts, r.Status().Counts)
}

func TestADropThatNoLongerReadsAsItDidPaysNoDebt(t *testing.T) {
	r := feedtest.NewRig(t, idAndAmount, "input: {round: true}")
	r.Write(startFolder+"a.csv", "event_id,amount\na,1\nb,1.005\n")
	r.Replay()
	require.NoError(t, r.Table.RemoveAll(r.Files()[0].Path))
	r.Configure("input: {round: false}")
	assert.Equal(t, 1, replayWith(r, wholeTable).Unrestored)
	r.Configure("input: {round: true}")
	assert.Zero(t, replayWith(r, wholeTable).Unrestored)
	assert.Len(t, r.Rows(), 2)
}

func TestARejectThatWasRetriedIsRestoredFromItsDrop(t *testing.T) {
	r := feedtest.NewRig(t, idAndAmount)
	r.Write(startFolder+"a.csv", "event_id,amount\nb,1.005\n")
	r.Replay()
	r.Configure("input: {round: true}")
	retryRejects(r)
	require.NoError(t, r.Table.RemoveAll(r.Files()[0].Path))
	assert.Zero(t, replayWith(r, wholeTable).Unrestored)
	assert.Equal(t, []string{"amount=1.01 event_id=b"}, valuesOf(r))
}

func TestCleanUpFindsDamageThatChangedNeitherSizeNorTime(t *testing.T) {
	r := feedtest.NewRig(t)
	r.Land(fridayBatch)
	r.Replay()
	file := r.Files()[0]
	name := filepath.Join(r.Config.Table, file.Path)
	rewrite(t, name, func(b []byte) []byte { b[200] ^= 1; return b })
	require.NoError(t, os.Chtimes(name, file.ModTime, file.ModTime))
	r.Configure(deleteAtOnce)
	r.Replay()
	assert.Contains(t, r.Log.String(), "is damaged")
	r.RequireTable()
	assert.NoFileExists(t, filepath.Join(r.Config.Landing, fridayBatch.Path()))
}

func TestARebuildIsNotRefusedForANeighboursDropThatHasOnlyGrown(t *testing.T) {
	r := feedtest.NewRig(t)
	retry := feedtest.NewDrop(saturday, "retry.csv", feedtest.Copy("a", 9, "1.50"))
	r.Land(fridayBatch, retry)
	r.Replay()
	retry.Rows = append(retry.Rows, feedtest.Copy("z", 10, "9.00"))
	r.Write(retry.Path(), retry.CSV())
	assert.False(t, replayWith(r, rebuilding(friday, friday)).Rebuilt.NeedsForce())
	r.Replay()
	remodel(r, fridayBatch, retry)
	r.RequireTable()
	r.RequireAccounts()
}

func TestATableOfVersion1TellsOfALossAndRefusesToRevert(t *testing.T) {
	r, want := openFixture(t, testenv.Project("testdata/formats/1.zip"))
	_, err := r.Feed().Replay(t.Context(), rebuilding(0, 0), nil)
	require.ErrorContains(t, err, "add --force")

	r.Land(want.Rest...)
	r.Replay()
	require.NoError(t, r.Table.RemoveAll(r.Files()[0].Path))
	summary := replayWith(r, wholeTable)
	assert.Positive(t, summary.Unrestored)
	assert.Equal(t, len(want.Rows)-len(r.Rows()), summary.Unrestored)
	r.RequireOnce(nil)
}

func TestACorrectionFromNextDoorOutlivesTheUpgradeFromVersion1(t *testing.T) {
	upgraded := func() (*feedtest.Rig, fixture) {
		r, want := openFixture(t, testenv.Project("testdata/formats/cases/1-retry-next-door.zip"))
		r.Land(want.Rest...)
		r.Replay()
		return r, want
	}
	r, want := upgraded()
	require.NoError(t, r.Table.RemoveAll(r.Files()[0].Path))
	assert.Zero(t, replayWith(r, wholeTable).Unrestored)
	feedtest.RequireSameRows(t, want.Rows, r.Rows())

	r, want = upgraded()
	withdraw(r, want.Rest[1])
	_, err := r.Feed().Replay(t.Context(), rebuilding(0, 0), nil)
	require.ErrorContains(t, err, "add --force")
	require.NoError(t, r.Table.RemoveAll(r.Files()[0].Path))
	assert.Positive(t, replayWith(r, wholeTable).Unrestored)
}

func TestAStateOfVersion1FromABackupOverrulesNoLaterCopy(t *testing.T) {
	r, want := openFixture(t, testenv.Project("testdata/formats/cases/1-older-state.zip"))
	state := r.StateDir()
	r.Replay()
	require.NoError(t, r.Close())
	archive, err := zip.OpenReader(testenv.Project("testdata/formats/cases/1-older-state.zip"))
	require.NoError(t, err)
	defer archive.Close()
	backup, _ := fs.Sub(archive, "backup")
	require.NoError(t, errors.Join(os.RemoveAll(state), os.CopyFS(state, backup)))
	r.Replay()
	feedtest.RequireSameRows(t, want.Rows, r.Rows())
}

func TestARebuildIsRefusedIfACorrectionNowReadsAsAReject(t *testing.T) {
	r := feedtest.NewRig(t, idAndAmount, "input: {round: true}")
	r.Write(startFolder+"a.csv", "event_id,amount\na,1\n")
	r.Write(startFolder+"b.csv", "event_id,amount\na,7.777\n")
	r.Replay()
	r.Configure("input: {round: false}")
	_, err := r.Feed().Replay(t.Context(), rebuilding(0, 0), nil)
	require.ErrorContains(t, err, "today's settings reject published rows of 1 drop")
	assert.Equal(t, []string{"amount=7.78 event_id=a"}, valuesOf(r))
}

func TestARetriedRejectThatNoLongerReadsIsALoss(t *testing.T) {
	r := feedtest.NewRig(t, idAndAmount)
	r.Write(startFolder+"a.csv", "event_id,amount\na,1\nb,1.005\n")
	r.Replay()
	r.Configure("input: {round: true}")
	retryRejects(r)
	r.Configure("input: {round: false}")
	require.NoError(t, r.Table.RemoveAll(r.Files()[0].Path))
	assert.Equal(t, 1, replayWith(r, wholeTable).Unrestored)
}

func TestARetryFindsItsEventAgainAfterTheWindowIsNarrowed(t *testing.T) {
	for name, mishap := range map[string]func(*feedtest.Rig){
		"a lost file": func(r *feedtest.Rig) {
			files := r.Files()
			require.NoError(t, errors.Join(r.Table.RemoveAll(files[1].Path), r.Table.RemoveAll(files[3].Path)))
		},
		"a lost state": (*feedtest.Rig).LoseState,
	} {
		t.Run(name, func(t *testing.T) {
			r := feedtest.NewRig(t)
			r.Land(oneEventDrop(0, "a"), feedtest.NewDrop(10, "b.csv", feedtest.Copy("a", 5, "2.00"), feedtest.Copy("b", 5, "1.00")))
			r.Replay()
			r.Configure("dedup: {window: 6h}")
			r.Land(oneEventDrop(100, "twice"), feedtest.NewDrop(110, "c.csv", feedtest.Copy("twice", 5, "2.00")))
			r.Replay()
			want := r.Rows()
			require.Len(t, want, 4, "the narrow window holds for the later drops")
			mishap(r)
			r.Replay()
			feedtest.RequireSameRows(t, want, r.Rows())
		})
	}
}

func TestOtherSettingsDoNotHideTheLossOfATable(t *testing.T) {
	r := feedtest.NewRig(t, deleteAtOnce)
	r.Land(fridayBatch)
	r.Replay()
	require.NoError(t, os.Rename(r.Config.Table, r.Dir+"/away"))
	r.Configure("dedup: {window: 96h}")
	r.Land(oneEventDrop(1, "new"))
	_, err := r.Feed().Replay(t.Context(), wholeTable, nil)
	require.ErrorContains(t, err, "is gone, and so are some of its drops")
	require.NoError(t, os.Rename(r.Dir+"/away", r.Config.Table))
	r.Replay()
	r.RequireTable()
}

func TestWhatWasPublishedInPlaceOfAMovedTableFollowsIt(t *testing.T) {
	r := feedtest.NewRig(t, "input: {after_publish: move, move_to: archive, retain: 0s}")
	r.Land(fridayBatch)
	r.Replay()
	require.NoError(t, os.Rename(r.Config.Table, r.Dir+"/moved"))
	r.Land(oneEventDrop(300, "meanwhile"))
	r.Replay()
	r.Configure("table: moved")
	r.Replay()
	assert.Equal(t, 3, rowsAt(t, r.Config.Table))
}

func TestADryRunLooksInTheArchiveToo(t *testing.T) {
	r := feedtest.NewRig(t, "input: {after_publish: move, move_to: archive, retain: 0s}")
	r.Land(fridayBatch)
	r.Replay()
	require.NoError(t, r.Table.RemoveAll(r.Files()[0].Path))
	assert.Zero(t, replayWith(r, backfill.Options{Range: schema.Always, DryRun: true}).Unrestored)
}

func TestARestoreKeepsTheFirstCopyAfterARebuildHasLookedAhead(t *testing.T) {
	r := feedtest.NewRig(t, "dedup: {keep: first}")
	r.Land(feedtest.NewDrop(0, "1.csv", feedtest.Copy("a", 0, "1.00")))
	r.Land(feedtest.NewDrop(2, "3.csv", feedtest.Copy("a", 0, "3.00"), feedtest.Copy("b", 0, "3.00")))
	replayWith(r, backfill.Options{Range: feedtest.Hours(0, 0), Rebuild: true})
	r.Land(feedtest.NewDrop(0, "2.csv", feedtest.Copy("b", 0, "2.00")))
	r.Replay()
	want := []string{"22 a 1.00", "22 b 2.00"}
	require.ElementsMatch(t, want, amounts(r))

	require.NoError(t, r.Table.RemoveAll(r.Files()[0].Path))
	r.Replay()
	assert.ElementsMatch(t, want, amounts(r))
	r.RequireAccounts()
}
