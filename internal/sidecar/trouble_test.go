package sidecar_test

import (
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/backfill"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/feed"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/sidecar"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/internal/state"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/backend"
	"github.com/baler/baler/internal/testing/feedtest"
)

// A hookedTree calls a hook before it lists, opens or creates, and fails if that does.
type hookedTree struct {
	storage.FS
	hook func(op, path string) error
}

func (h hookedTree) before(op, name string) error { return h.hook(op, h.String()+"/"+name) }

func (h hookedTree) List(dir string) ([]storage.Entry, error) {
	if err := h.before("list", dir); err != nil {
		return nil, err
	}
	return h.FS.List(dir)
}

func (h hookedTree) Open(name string) (storage.Reader, error) {
	if err := h.before("open", name); err != nil {
		return nil, err
	}
	return h.FS.Open(name)
}

func (h hookedTree) Create(name string) (storage.Writer, error) {
	if err := h.before("create", name); err != nil {
		return nil, err
	}
	return h.FS.Create(name)
}

func hook(r *feedtest.Rig, hook func(op, path string) error) {
	r.Env.Open = func(location string, options storage.Options) (storage.FS, error) {
		fsys, err := backend.Open(location, options)
		return hookedTree{fsys, hook}, err
	}
}

func load(r *feedtest.Rig) *config.Config {
	cfg, err := config.Load(r.ConfigFile(), config.Overrides{})
	require.NoError(r.T, err)
	return cfg
}

func start(r *feedtest.Rig) *sidecar.Sidecar {
	s, err := sidecar.Start(r.T.Context(), load(r), r.Env)
	require.NoError(r.T, err)
	r.T.Cleanup(func() { assert.NoError(r.T, s.Stop()) })
	return s
}

func call(r *feedtest.Rig, op control.Op) (control.Result, error) {
	request := control.Request{Op: op, Replay: backfill.Options{Range: schema.Always}}
	return control.Call(r.T.Context(), r.State, r.Config, stage.System(r.Env.Log), request, nil)
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, time.Minute, 10*time.Millisecond)
}

func oneEvent(key string) feedtest.Drop {
	return feedtest.NewDrop(0, key+".csv", feedtest.Copy(key, 1, "1.00"))
}

func TestAFeedStartsOverAfterAPanic(t *testing.T) {
	for name, at := range map[string][2]string{
		"in a scan":            {"list", "/landing/"},
		"in a drop's reader":   {"open", ".csv"},
		"in a spool's writer":  {"create", "/spool/"},
		"in a spool's reader":  {"open", "/spool/"},
		"in taking the table":  {"open", "table.json"},
		"in staging a file":    {"create", ".staged"},
		"in checking the file": {"open", ".staged"},
	} {
		t.Run(name, func(t *testing.T) {
			r := feedtest.NewRig(t)
			var struck atomic.Bool
			hook(r, func(op, path string) error {
				if op == at[0] && strings.Contains(path, at[1]) && !struck.Swap(true) {
					panic("a bug")
				}
				return nil
			})
			r.Land(oneEvent("a"))
			start(r)
			eventually(t, func() bool { _, err := call(r, control.Replay); return err == nil })
			r.RequireTable()
			assert.Contains(t, r.Log.String(), "trouble_test.go", "the log has the stack")
			assert.NotContains(t, r.Log.String(), "damaged")
		})
	}
}

func TestAJobsPanicIsItsError(t *testing.T) {
	r := feedtest.NewRig(t)
	f := start(r).Feeds()[0]
	r.Land(oneEvent("a"))
	_, err := f.Replay(t.Context(), backfill.Options{Range: schema.Always}, func(backfill.Progress) { panic("a bug") })
	assert.ErrorContains(t, err, "a bug")
	_, err = call(r, control.Replay)
	require.NoError(t, err)
	r.RequireTable()
}

func TestCommandsFailCleanlyWhileTheStateCannotBeOpened(t *testing.T) {
	r := feedtest.NewRig(t)
	var broken atomic.Bool
	hook(r, func(string, string) error {
		if broken.Load() {
			return syscall.EIO
		}
		return nil
	})
	start(r)
	broken.Store(true)
	for _, op := range []control.Op{control.Replay, control.Replay, control.Flush, control.Retry} {
		_, err := call(r, op)
		require.ErrorContains(t, err, syscall.EIO.Error())
	}
	broken.Store(false)
	r.Land(oneEvent("a"))
	_, err := call(r, control.Replay)
	require.NoError(t, err)
	r.RequireTable()
	assert.NotContains(t, r.Log.String(), "panic")
}

func TestASidecarThatStartedInAnOutageChangesToTheTablesState(t *testing.T) {
	r := feedtest.NewRig(t, "input: {poll: 50ms}")
	r.Land(oneEvent("a"))
	r.Pass()
	state := r.Feed().Dir()
	require.NoError(t, r.Landing.RemoveAll(oneEvent("a").Path()))
	require.NoError(t, os.Rename(r.Config.Table, r.Dir+"/moved"))
	r.Configure("table: moved")
	var reachable atomic.Bool
	hook(r, func(_, path string) error {
		if strings.HasPrefix(path, r.Dir+"/moved") && !reachable.Load() {
			return errors.New("an outage")
		}
		return nil
	})
	s := start(r)
	require.NotEqual(t, state, s.Feeds()[0].Dir())

	reachable.Store(true)
	eventually(t, func() bool { return s.Feeds()[0].Dir() == state })
	result, err := call(r, control.Flush)
	require.NoError(t, err)
	assert.EqualValues(t, 1, result.Summary.Published)
}

func TestASidecarRebuildsAStateThatIsDeletedUnderIt(t *testing.T) {
	r := feedtest.NewRig(t, "input: {poll: 50ms}")
	r.Land(oneEvent("a"))
	r.Replay()
	r.Land(oneEvent("buffered"))
	r.Pass()
	require.NoError(t, r.Close())
	s := start(r)
	first := s.Feeds()[0]
	require.NoError(t, os.Rename(r.State, r.Dir+"/deleted")) // in one step, since the sidecar may be writing there
	eventually(t, func() bool { return s.Feeds()[0] != first })

	_, err := feed.Open(r.Config, r.State, r.Env)
	require.ErrorAs(t, err, new(*state.HeldError))
	r.Land(oneEvent("b"))
	_, err = call(r, control.Replay)
	require.NoError(t, err, "the sidecar answers at its socket")
	r.Model.Read()
	r.RequireTable()
}

func TestARunningSidecarIsReachedAndReloadedThroughAnotherSpelling(t *testing.T) {
	r := feedtest.NewRig(t)
	s := start(r)
	f := s.Feeds()[0]
	require.NoError(t, os.Symlink(r.Dir, r.Dir+"/link"))
	r.Configure("table: link/table, landing: link/landing")
	r.Land(oneEvent("a"))
	_, err := call(r, control.Replay)
	require.NoError(t, err)
	r.RequireTable()

	require.NoError(t, s.Reload(load(r)))
	assert.Same(t, f, s.Feeds()[0])
	eventually(t, func() bool { return f.Config().Table == r.Config.Table })
}
