package feed_test

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/backfill"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/backend"
	"github.com/baler/baler/internal/testing/feedtest"
)

// forbidding is a table in which some calls are refused below one folder, while it is on.
type forbidding struct {
	storage.FS
	dir   string
	calls string
	on    *atomic.Bool
}

func (f forbidding) refuse(call, name string) error {
	if f.on.Load() && strings.Contains(f.calls, call) && strings.HasPrefix(name, f.dir) {
		return &fs.PathError{Op: call, Path: name, Err: fs.ErrPermission}
	}
	return nil
}

func (f forbidding) List(dir string) ([]storage.Entry, error) {
	if err := f.refuse("list", dir); err != nil {
		return nil, err
	}
	return f.FS.List(dir)
}

func (f forbidding) Open(name string) (storage.Reader, error) {
	if err := f.refuse("open", name); err != nil {
		return nil, err
	}
	return f.FS.Open(name)
}

func (f forbidding) Rename(from, to string) error {
	if err := f.refuse("rename", to); err != nil {
		return err
	}
	return f.FS.Rename(from, to)
}

const firstPartition = "dt=2024-03-01/hour=22"

// troubles each befall the first partition, and return what ends them.
var troubles = map[string]func(*feedtest.Rig) (end func()){
	"a stray file":        stray("notes.txt"),
	"a stray folder":      stray("backup/notes.txt"),
	"it is read-only":     forbid(firstPartition, "rename"),
	"its files are shut":  forbid(firstPartition, "open"),
	"it cannot be listed": forbid(firstPartition, "list open rename"),
	"nor can its day":     forbid(path.Dir(firstPartition), "list open rename"),
}

func stray(name string) func(*feedtest.Rig) func() {
	return func(r *feedtest.Rig) func() {
		file := filepath.Join(r.Config.Table, firstPartition, name)
		require.NoError(r.T, os.MkdirAll(filepath.Dir(file), 0o755))
		require.NoError(r.T, os.WriteFile(file, []byte("hello"), 0o644))
		return func() {
			require.NoError(r.T, r.Table.RemoveAll(path.Join(firstPartition, strings.Split(name, "/")[0])))
		}
	}
}

func forbid(dir, calls string) func(*feedtest.Rig) func() {
	return func(r *feedtest.Rig) func() {
		on := new(atomic.Bool)
		on.Store(true)
		require.NoError(r.T, r.Close())
		r.Env.Open = func(location string, o storage.Options) (storage.FS, error) {
			fsys, err := backend.Open(location, o)
			if location == r.Config.Table {
				fsys = forbidding{fsys, dir, calls, on}
			}
			return fsys, err
		}
		return func() { on.Store(false) }
	}
}

func TestAPartitionInTroubleHoldsBackOnlyItself(t *testing.T) {
	works := map[string]func(*feedtest.Rig) error{
		"replay": func(r *feedtest.Rig) error {
			_, err := r.Feed().Replay(t.Context(), backfill.Options{Range: schema.Always}, nil)
			return err
		},
		"sidecar": func(r *feedtest.Rig) error {
			_ = r.Feed().Pass(t.Context())
			r.Clock.Advance(25 * time.Hour)
			return r.Feed().Pass(t.Context())
		},
	}
	for name, befall := range troubles {
		for how, work := range works {
			t.Run(name+", "+how, func(t *testing.T) {
				r := feedtest.NewRig(t)
				r.Land(oneEventDrop(0, "a"), oneEventDrop(100, "b"))
				r.Replay()
				end := befall(r)
				r.Configure(deleteAtOnce)
				late, far := feedtest.NewDrop(0, "late.csv", feedtest.Copy("a", 5, "2.00"), feedtest.Copy("late", 5, "1.00")), oneEventDrop(150, "far")
				r.Land(late, far)
				r.Clock.Advance(200 * time.Hour)

				require.ErrorContains(t, work(r), "held back")
				require.NoError(t, r.Close())
				status := r.Status()
				require.NotEmpty(t, status.Blocked, "it is remembered")
				assert.Zero(t, status.Lost)
				farDir := filepath.Join(r.Config.Table, path.Dir(far.Path()))
				assert.FileExists(t, farDir+"/_SUCCESS")
				assert.NoFileExists(t, filepath.Join(r.Config.Landing, far.Path()), "it is cleaned up")
				assert.FileExists(t, filepath.Join(r.Config.Landing, late.Path()))

				end()
				require.NoError(t, work(r))
				r.RequireTable()
				r.RequireAccounts()
				assert.Empty(t, r.Status().Blocked)
			})
		}
	}
}

func TestARemovedPartitionDoesNotHoldBackItsNeighboursCleanUp(t *testing.T) {
	r := feedtest.NewRig(t)
	retired, neighbour := oneEventDrop(0, "a"), feedtest.NewDrop(1, "b.csv", feedtest.Copy("a", 5, "2.00"), feedtest.Copy("b", 5, "1.00"))
	r.Land(retired, neighbour, oneEventDrop(1, "c"))
	r.Replay()
	require.NoError(t, r.Table.RemoveAll(firstPartition))
	r.Configure(deleteAtOnce)
	r.PassAfter(25 * time.Hour)
	assert.Equal(t, []string{retired.Path(), neighbour.Path()}, leavesOf(t, r.Config.Landing), "a replay could still bring it back from these")

	withdraw(r, retired)
	r.PassAfter(25 * time.Hour)
	assert.NotContains(t, leavesOf(t, r.Config.Landing), neighbour.Path())
	r.Replay()
	assert.NoDirExists(t, filepath.Join(r.Config.Table, firstPartition))
	status := r.Status()
	assert.Equal(t, [2]int{0, 1}, [2]int{status.Lost, status.Removed})
}

func TestALateRetryOfARemovedPartitionDoesNotHoldBackItsDrop(t *testing.T) {
	r := feedtest.NewRig(t, deleteAtOnce)
	r.Land(oneEventDrop(0, "a"))
	r.Replay()
	require.NoError(t, r.Table.RemoveAll(firstPartition))
	r.Land(feedtest.NewDrop(1, "b.csv", feedtest.Copy("a", 5, "2.00"), feedtest.Copy("b", 5, "1.00")))
	r.Replay()
	assert.NoFileExists(t, filepath.Join(r.Config.Landing, feedtest.NewDrop(1, "b.csv").Path()))
	assert.Len(t, r.Rows(), 1)
}

func TestAFileInPlaceOfAPartitionHoldsBackOnlyThat(t *testing.T) {
	for _, name := range []string{"dt=2024-03-02/hour=03", "dt=2024-03-03"} {
		r := feedtest.NewRig(t)
		r.Land(oneEventDrop(4, "a"))
		r.Replay()
		file := filepath.Join(r.Config.Table, name)
		require.NoError(t, os.WriteFile(file, nil, 0o644))
		r.Land(oneEventDrop(5, "b"), oneEventDrop(30, "c"), oneEventDrop(300, "far"))
		for range 2 {
			_, err := r.Feed().Replay(t.Context(), wholeTable, nil)
			require.ErrorContains(t, err, "held back")
		}
		assert.DirExists(t, filepath.Join(r.Config.Table, path.Dir(oneEventDrop(300, "far").Path())))
		require.NoError(t, os.Remove(file))
		r.Replay()
		r.RequireTable()
	}
}
