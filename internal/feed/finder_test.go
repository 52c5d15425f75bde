package feed_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/state"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/backend"
	"github.com/baler/baler/internal/storage/local"
	"github.com/baler/baler/internal/testing/feedtest"
)

// bufferOne leaves a closed feed with one event published, and one whose only copy is in the buffer.
// It returns the state's folder.
func bufferOne(r *feedtest.Rig) string {
	r.Land(feedtest.NewDrop(0, "a.csv", feedtest.Copy("a", 1, "1.00")))
	r.Replay()
	r.Land(feedtest.NewDrop(0, "b.csv", feedtest.Copy("b", 2, "1.00")))
	r.Pass()
	require.EqualValues(r.T, 1, r.Status().Buffered)
	require.NoError(r.T, r.Landing.RemoveAll("."))
	require.NoError(r.T, r.Landing.MkdirAll("."))
	dir := r.Feed().Dir()
	require.NoError(r.T, r.Close())
	return dir
}

func rowsAt(t *testing.T, table string) int {
	rows, err := feedtest.ReadTable(local.Dir(table))
	require.NoError(t, err)
	return len(rows)
}

// withAndWithoutBinding also tries each case on a state as the first release left it.
func withAndWithoutBinding(t *testing.T, name string, test func(t *testing.T, r *feedtest.Rig, state string)) {
	for _, suffix := range []string{"", " without a binding"} {
		t.Run(name+suffix, func(t *testing.T) {
			r := feedtest.NewRig(t)
			state := bufferOne(r)
			if suffix != "" {
				require.NoError(t, os.Remove(state+"/binding.json"))
			}
			test(t, r, state)
		})
	}
}

func TestAStateFollowsItsTable(t *testing.T) {
	for name, relocate := range map[string]func(from, to string) error{"linked": os.Symlink, "moved": os.Rename} {
		withAndWithoutBinding(t, name, func(t *testing.T, r *feedtest.Rig, state string) {
			require.NoError(t, relocate(r.Config.Table, r.Dir+"/other"))
			r.Configure("table: other")
			assert.Equal(t, state, r.StateDir())
			r.Flush()
			assert.Equal(t, 2, rowsAt(t, r.Config.Table))
		})
	}
	withAndWithoutBinding(t, "moved together", func(t *testing.T, r *feedtest.Rig, _ string) {
		moved := t.TempDir() + "/moved"
		require.NoError(t, os.Rename(r.Dir, moved))
		r.Dir = moved
		r.Configure()
		r.Flush()
		assert.Equal(t, 2, rowsAt(t, r.Config.Table))
	})
	withAndWithoutBinding(t, "deleted", func(t *testing.T, r *feedtest.Rig, _ string) {
		require.NoError(t, os.RemoveAll(r.Config.Table))
		r.Flush()
		assert.Equal(t, 1, rowsAt(t, r.Config.Table))
	})
}

func TestACopyOfATableGetsAStateOfItsOwn(t *testing.T) {
	withAndWithoutBinding(t, "copied", func(t *testing.T, r *feedtest.Rig, state string) {
		copyTree(t, r.Dir+"/copy", r.Config.Table)
		require.NoError(t, os.Chtimes(r.Dir+"/copy/"+r.Files()[0].Path, time.Now(), time.Now().Add(time.Hour)))
		r.Configure("table: copy")
		r.Replay()
		assert.NotEqual(t, state, r.Feed().Dir())
		assert.Equal(t, 1, rowsAt(t, r.Config.Table))
		r.Configure("table: table")
		r.Flush()
		r.RequireTable()
	})
}

func TestANewTableAtAnOldLocationLeavesTheMovedOneItsState(t *testing.T) {
	r := feedtest.NewRig(t)
	first := bufferOne(r)
	require.NoError(t, os.Rename(r.Config.Table, r.Dir+"/moved"))
	r.Configure("table: moved")
	r.Pass()
	r.Configure("table: table")
	second := bufferOne(r)
	require.NotEqual(t, first, second)

	require.NoError(t, os.RemoveAll(r.Config.Table))
	assert.Equal(t, second, r.StateDir())
	require.NoError(t, os.Rename(r.Dir+"/moved", r.Config.Table))
	assert.Equal(t, first, r.StateDir(), "the location holds the first table again")
}

// nameNodes serves each hdfs://HOST/NAME from the rig's folder NAME, unless the host is down.
func nameNodes(r *feedtest.Rig, down string) {
	r.Env.Open = func(location string, options storage.Options) (storage.FS, error) {
		rest, isURL := strings.CutPrefix(location, "hdfs://")
		if !isURL {
			return backend.Open(location, options)
		}
		host, name, _ := strings.Cut(rest, "/")
		if host == down {
			return nil, errors.New("no such host")
		}
		return local.Dir(filepath.Join(r.Dir, name)), nil
	}
}

func remoteRig(t *testing.T) (r *feedtest.Rig, state string) {
	r = feedtest.NewRig(t)
	nameNodes(r, "")
	r.Config.Table = "hdfs://old/table"
	return r, bufferOne(r)
}

func TestANewNameOfTheNameNodeLeadsToTheSameState(t *testing.T) {
	r, own := remoteRig(t)
	copyTree(t, r.Dir+"/copy", r.Dir+"/table")
	require.NoError(t, os.Chtimes(r.Dir+"/copy/.baler/table.json", time.Now(), time.Now().Add(time.Hour)))
	for _, down := range []string{"", "old"} {
		nameNodes(r, down)
		r.Config.Table = "hdfs://new/table"
		assert.Equal(t, own, state.Dir(r.State, r.Config, r.Env))
		r.Config.Table = "hdfs://new/copy"
		assert.NotEqual(t, own, state.Dir(r.State, r.Config, r.Env))
	}
}

func TestAKnownStateIsFoundWithoutWaitingForTheTable(t *testing.T) {
	r, own := remoteRig(t)
	require.NoError(t, os.Mkdir(r.State+"/another", 0o700))
	r.Env.Open = func(string, storage.Options) (storage.FS, error) {
		<-t.Context().Done()
		return nil, errors.New("no answer")
	}
	assert.Equal(t, own, state.Dir(r.State, r.Config, r.Env))
}

func TestRowsThatMayBeStrandedAreReportedAndCanBeFlushed(t *testing.T) {
	r, own := remoteRig(t)
	require.NoError(t, os.Chtimes(r.Dir+"/table/.baler/table.json", time.Now(), time.Now().Add(time.Hour)))
	nameNodes(r, "old")
	r.Config.Table = "hdfs://new/table"
	r.Replay()
	stranded := func() []string {
		o, err := r.Feed().Overview()
		require.NoError(t, err)
		return o.Stranded
	}
	assert.Equal(t, []string{own}, stranded())
	assert.Contains(t, r.Log.String(), state.StrandedAdvice)

	require.NoError(t, r.Close())
	root := r.State
	r.State = t.TempDir()
	require.NoError(t, os.Rename(own, r.State+"/stranded"))
	r.Flush()
	require.NoError(t, r.Close())
	r.State = root
	r.Replay()
	r.RequireTable()
	assert.Empty(t, stranded())
}
