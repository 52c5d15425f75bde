package iceberg_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	icetable "github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/backfill"
	"github.com/baler/baler/internal/testing/icebergtest"
)

func TestARollbackUndoesADeletionAndLosesNoLaterEvent(t *testing.T) {
	r := newRig(t)
	r.publish(drop(0, 1, 0, 5))
	before := r.engine.Current()
	r.deleteEvents(icebergtest.CopyOnWrite, "e1")
	r.publish(drop(1, 1, 5, 8))
	r.engine.SetCurrent(before)
	r.Model.Deleted = nil
	r.Replay()
	r.requireSound()
	r.rebuild()
	r.requireSound()
}

func TestARollbackOfADeletionRestoresTheAccounts(t *testing.T) {
	r := newRig(t)
	r.publish(drop(0, 1, 0, 5))
	before := r.engine.Current()
	r.engine.Delete(icebergtest.CopyOnWrite, "event_id", "e1")
	r.Replay()
	r.engine.SetCurrent(before)
	r.Replay()
	require.Zero(t, r.Status().Withdrawn)
	r.requireSound()
}

func TestARollbackToAFileThatIsGoneOrDamagedIsMended(t *testing.T) {
	for name, harm := range map[string]func(string) error{"gone": os.Remove, "damaged": func(file string) error { return os.Truncate(file, 10) }} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.publish(drop(0, 1, 0, 5))
			before, replaced := r.engine.Current(), filepath.Join(r.Config.Table, r.Files()[0].Path)
			r.publish(drop(1, 2, 0, 8))
			require.NoError(t, harm(replaced))
			r.engine.SetCurrent(before)
			r.Replay()
			r.requireSound()
		})
	}
}

func TestARollbackIsNoDeletionThoughItsTargetHasExpired(t *testing.T) {
	r := newRig(t)
	r.publish(drop(0, 1, 0, 5))
	before := r.engine.Current()
	r.publish(drop(0, 1, 5, 6), drop(1, 1, 6, 8))
	r.engine.SetCurrent(before)
	r.engine.Rewrite()
	r.engine.Expire()
	r.Replay()
	r.requireSound()
	require.Zero(t, r.Status().Withdrawn)
}

func TestUndoingARollbackDeletesTheSameEventsAgain(t *testing.T) {
	for _, mode := range []string{icebergtest.CopyOnWrite, icebergtest.MergeOnRead} {
		t.Run(mode, func(t *testing.T) {
			r := newRig(t)
			r.publish(drop(0, 1, 0, 5))
			before := r.engine.Current()
			r.deleteEvents(mode, "e1")
			r.publish(drop(1, 1, 5, 8))
			after := r.engine.Current()
			r.engine.SetCurrent(before)
			r.Replay()
			require.Len(t, r.Rows(), 8)
			r.engine.SetCurrent(after)
			r.Replay()
			r.requireSound()
			require.Equal(t, 1, r.Status().Withdrawn)
		})
	}
}

func TestUndoingARollbackEndsItsLoss(t *testing.T) {
	r := newRig(t, "input: {after_publish: delete, retain: 0s}")
	r.publish(drop(0, 1, 0, 5))
	before := r.engine.Current()
	r.publish(drop(1, 1, 5, 8))
	after := r.engine.Current()
	r.engine.SetCurrent(before)
	r.Replay()
	require.Equal(t, 3, r.Status().Lost)
	r.engine.SetCurrent(after)
	r.Replay()
	r.RequireTable()
	require.Zero(t, r.Status().Lost)
}

func TestASnapshotIsKeptForAsLongAfterARollbackReplacedIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newBubbleRig(t, "iceberg: {keep_snapshots: 2h}")
		r.publish(drop(0, 1, 0, 5))
		before := r.engine.Current()
		r.engine.Update(icetable.NewSetSnapshotRefUpdate("kept", before, icetable.TagRef, 0, 0, 0))
		r.publish(drop(1, 1, 5, 8))
		queried := filepath.Join(r.Config.Table, r.Files()[1].Path)
		r.wait(10 * time.Hour)
		r.engine.SetCurrent(before)
		r.Replay()
		r.wait(90 * time.Minute)
		require.FileExists(t, queried)
		r.wait(90 * time.Minute)
		require.NoFileExists(t, queried)
		r.requireSound()
	})
}

func TestAManifestThatIsGoneHoldsRowsBackUntilItIsPutBack(t *testing.T) {
	r := newRig(t)
	r.publish(drop(0, 1, 0, 5))
	require.NoError(t, r.Close())
	manifests, _ := filepath.Glob(r.Config.Table + "/metadata/baler/*-m*.avro")
	require.NoError(t, os.Rename(manifests[0], manifests[0]+".away"))
	r.Land(drop(1, 1, 5, 8))
	_, err := r.tryReplay(backfill.Options{})
	require.ErrorContains(t, err, "put it back")
	require.NoError(t, os.Rename(manifests[0]+".away", manifests[0]))
	r.Replay()
	r.requireSound()
}
