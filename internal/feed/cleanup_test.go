package feed_test

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/backfill"
	"github.com/baler/baler/internal/cleanup"
	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/backend"
	"github.com/baler/baler/internal/storage/local"
	"github.com/baler/baler/internal/testing/feedtest"
)

const deleteAtOnce = "input: {after_publish: delete, retain: 0s}"

func oneEventDrop(hour int, id string) feedtest.Drop {
	return feedtest.NewDrop(hour, id+".csv", feedtest.Copy(id, 0, "1.00"))
}

// leavesOf returns the files and empty folders below a folder, hidden ones too.
func leavesOf(t *testing.T, dir string) (leaves []string) {
	t.Helper()
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if below, _ := os.ReadDir(filepath.Join(dir, name)); len(below) == 0 && name != "." {
			leaves = append(leaves, name)
		}
		return err
	}))
	return leaves
}

func TestCleanUpWaitsForRetention(t *testing.T) {
	r := feedtest.NewRig(t, "input: {after_publish: delete, retain: 2d}")
	drop := oneEventDrop(0, "a")
	r.Land(drop)
	r.Pass()
	r.PassAfter(47 * time.Hour)
	assert.Equal(t, []string{drop.Path()}, leavesOf(t, r.Config.Landing))
	r.PassAfter(time.Hour)
	assert.Empty(t, leavesOf(t, r.Config.Landing), "the folders go too")
	r.RequireTable()

	record, err := cleanup.Read(r.Table)
	require.NoError(t, err)
	assert.Equal(t, []schema.Range{{From: drop.Hour, To: drop.Hour}}, record.Landed)
}

func TestCleanUpWaitsForRowsAndCorrections(t *testing.T) {
	r := feedtest.NewRig(t, deleteAtOnce)
	first := oneEventDrop(0, "a")
	r.Land(first)
	r.Pass()
	r.Pass()
	assert.Equal(t, []string{first.Path()}, leavesOf(t, r.Config.Landing), "its row is buffered")
	r.Flush()
	r.Pass()
	assert.Equal(t, []string{path.Dir(first.Path())}, leavesOf(t, r.Config.Landing), "the hour is not over")

	correction := feedtest.NewDrop(1, "b.csv", feedtest.Copy("a", 5, "2.00"))
	r.Land(correction)
	r.Pass()
	r.PassAfter(3 * time.Hour)
	assert.Contains(t, leavesOf(t, r.Config.Landing), correction.Path(), "corrections wait for 03:00")
	r.PassAfter(3 * time.Hour)
	assert.NotContains(t, leavesOf(t, r.Config.Landing), correction.Path())
	r.RequireTable()
}

func TestCleanUpSparesWhatTheTableLacks(t *testing.T) {
	r := feedtest.NewRig(t, "input: {after_publish: delete, retain: 1h}")
	changed, lost, far := oneEventDrop(0, "changed"), oneEventDrop(200, "lost"), oneEventDrop(400, "far")
	r.Land(changed, lost, far)
	r.Write("dt=2024-03-01/hour=21/cut.csv.gz", "\x1f\x8b\x08")
	r.Write("dt=2024-03-01/hour=21/open.csv.tmp", "event_id\nb\n")
	r.Replay()

	require.NoError(t, r.Table.RemoveAll(path.Dir(r.Files()[1].Path)))
	r.Write(changed.Path(), oneEventDrop(0, "chAnged").CSV())
	r.Clock.Advance(500 * time.Hour)
	_, err := r.Feed().Replay(t.Context(), backfill.Options{Range: schema.Range{From: far.Hour, To: far.Hour}}, nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"dt=2024-03-01/hour=21/cut.csv.gz", "dt=2024-03-01/hour=21/open.csv.tmp", changed.Path(), lost.Path()},
		leavesOf(t, r.Config.Landing))

	r.Replay()
	assert.Len(t, r.Rows(), 4)
	assert.NotContains(t, leavesOf(t, r.Config.Landing), lost.Path(), "it is restored")
}

func TestCleanUpMovesWithoutOverwriting(t *testing.T) {
	r := feedtest.NewRig(t, "input: {after_publish: move, move_to: archive, retain: 0s}")
	r.Clock.Advance(48 * time.Hour)
	const dir = "dt=2024-03-01/hour=22/"
	first, second := feedtest.NewDrop(0, "a.csv", feedtest.Copy("a", 0, "1.00")), feedtest.NewDrop(0, "a.csv", feedtest.Copy("a", 0, "2.00"))
	r.Land(first)
	r.Write(dir+".a.csv.crc", "sum")
	r.Write(dir+"_SUCCESS", "")
	r.Replay()
	r.Land(second)
	r.Replay()
	assert.Empty(t, leavesOf(t, r.Config.Landing))
	assert.Equal(t, []string{dir + ".a.csv.crc", dir + "a.csv", dir + "again-0002/a.csv"}, leavesOf(t, r.Config.Input.MoveTo))
	r.RequireTable()

	again := feedtest.NewRig(t, "landing: "+r.Config.Input.MoveTo)
	again.Replay()
	feedtest.RequireSameRows(t, r.Rows(), again.Rows())
}

// refusesRemoval is a landing area in which one drop belongs to someone else.
type refusesRemoval struct {
	storage.FS
	drop string
}

func (r refusesRemoval) RemoveAll(name string) error {
	if name == r.drop {
		return &fs.PathError{Op: "remove", Path: name, Err: fs.ErrPermission}
	}
	return r.FS.RemoveAll(name)
}

func TestCleanUpGoesOnPastADropThatItMayNotRemove(t *testing.T) {
	r := feedtest.NewRig(t, deleteAtOnce)
	stuck := oneEventDrop(0, "a")
	r.Env.Open = func(location string, o storage.Options) (storage.FS, error) {
		fsys, err := backend.Open(location, o)
		return refusesRemoval{fsys, stuck.Path()}, err
	}
	r.Land(stuck, oneEventDrop(0, "b"))
	summary, err := r.Feed().Replay(t.Context(), backfill.Options{Range: schema.Always}, nil)
	require.ErrorIs(t, err, fs.ErrPermission)
	assert.ErrorContains(t, err, "published drops stay in the landing area")
	assert.EqualValues(t, 2, summary.Published)
	assert.Equal(t, []string{stuck.Path()}, leavesOf(t, r.Config.Landing))
}

func TestCleanUpLetsTheStateLevelOff(t *testing.T) {
	r := feedtest.NewRig(t, deleteAtOnce, "flush: {correct_every: 0s}")
	sources := func() int {
		require.NoError(t, r.Close())
		state, err := buffer.Open(buffer.Options{FS: local.Dir(r.StateDir()), Now: r.Clock.Now})
		require.NoError(t, err)
		defer state.Close()
		record, err := state.Record(oneEventDrop(0, "e0").Path())
		require.NoError(t, err)
		assert.Nil(t, record)
		found, err := state.Sources(schema.Always)
		require.NoError(t, err)
		return len(found)
	}
	for day := 0; day < 32; day += 4 {
		r.Land(oneEventDrop(24*day, fmt.Sprint("e", day)))
		r.Pass()
		r.PassAfter(4 * 24 * time.Hour)
		assert.LessOrEqual(t, sources(), 3, "day %d", day)
	}
	assert.Empty(t, leavesOf(t, r.Config.Landing))
	r.RequireTable()
}

func TestARebuildKnowsOfDropsThatWereCleanedUpWithoutTheState(t *testing.T) {
	r := feedtest.NewRig(t, deleteAtOnce)
	first := oneEventDrop(0, "a")
	r.Land(first, feedtest.NewDrop(1, "b.csv", feedtest.Copy("a", 5, "2.00")))
	r.Replay()
	r.LoseState()
	r.Configure("input: {after_publish: keep}")
	r.Land(first)
	_, err := r.Feed().Replay(t.Context(), backfill.Options{Range: schema.Range{From: first.Hour, To: first.Hour}, Rebuild: true}, nil)
	require.ErrorContains(t, err, "1 drop that fed these partitions is gone")
	require.NoError(t, r.Table.RemoveAll(holdings.Dir)) // as in a table of version 1
	r.LoseState()
	_, err = r.Feed().Replay(t.Context(), backfill.Options{Range: schema.Range{From: first.Hour, To: first.Hour}, Rebuild: true}, nil)
	require.ErrorContains(t, err, "input.after_publish has taken away drops")
	assert.Equal(t, "2.00", r.Rows()[0]["amount"], "the correction stays")
}
