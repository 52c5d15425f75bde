package feed_test

import (
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/feed"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/backend"
	"github.com/baler/baler/internal/storage/local"
	"github.com/baler/baler/internal/testing/feedtest"
)

// These tests make the intake fall on one exact point of other work.

// A spiedTree tells of each listing, opening and creation before it is made.
type spiedTree struct {
	storage.FS
	before func(op, path string) error
}

func spyOn(r *feedtest.Rig, before func(op, path string) error) {
	r.Env.Open = func(location string, o storage.Options) (storage.FS, error) {
		fsys, err := backend.Open(location, o)
		return spiedTree{fsys, before}, err
	}
}

func spied[T any](s spiedTree, op, name string, call func(string) (T, error)) (none T, err error) {
	if err := s.before(op, s.String()+"/"+name); err != nil {
		return none, err
	}
	return call(name)
}

func (s spiedTree) List(dir string) ([]storage.Entry, error) { return spied(s, "list", dir, s.FS.List) }

func (s spiedTree) Open(name string) (storage.Reader, error) {
	return spied(s, "open", name, s.FS.Open)
}

func (s spiedTree) Create(name string) (storage.Writer, error) {
	return spied(s, "create", name, s.FS.Create)
}

func TestARetryDoesNotOverruleADropThatIsMendedMeanwhile(t *testing.T) {
	r := feedtest.NewRig(t, idAndAmount)
	r.Write(startFolder+"a.csv", "event_id,amount\nmended,1.005\n")
	r.Replay()
	r.Clock.Advance(time.Minute)
	r.Configure("input: {round: true}")
	var once atomic.Bool
	taken := make(chan error, 1)
	spyOn(r, func(op, path string) error {
		if op == "create" && strings.Contains(path, "/spool/") && !once.Swap(true) {
			r.Write(startFolder+"a.csv", "event_id,amount\nmended,7\n")
			go func() { taken <- r.Feed().TakeIn(t.Context()) }()
			time.Sleep(100 * time.Millisecond) // long enough for an intake that does not wait
		}
		return nil
	})
	retryRejects(r)
	require.NoError(t, <-taken)
	r.Flush()
	assert.Equal(t, []string{"amount=7.00 event_id=mended"}, valuesOf(r))
}

func TestAnEventThatComesDuringARebuildHasTheHomeOfItsFirstCopy(t *testing.T) {
	for file, name := range []string{"while the range is flushed", "while it is made again"} {
		t.Run(name, func(t *testing.T) {
			r, staged := feedtest.NewRig(t, "partition_from: event_ts"), 0
			spyOn(r, func(op, path string) error {
				if op != "open" || !strings.HasSuffix(path, ".staged") {
					return nil
				}
				if staged++; staged == file+1 {
					r.Land(feedtest.NewDrop(0, "b.csv", feedtest.Copy("e", -1800, "1.00")), feedtest.NewDrop(0, "c.csv", feedtest.Copy("e", 60, "2.00")))
					r.Clock.Advance(time.Minute)
					return r.Feed().TakeIn(t.Context())
				}
				return nil
			})
			landCopy(r, 0, "a", 1)
			r.Pass()
			replayWith(r, rebuilding(0, 0))
			r.Flush()
			assert.Len(t, r.Rows(), 2)
			r.RequireTable()
		})
	}
}

func TestAScanFromBeforeTheStateForgotItsDropsSealsNothing(t *testing.T) {
	other, r := feedtest.NewRig(t), feedtest.NewRig(t)
	landCopy(other, 0, "other", 1)
	other.Replay()
	require.NoError(t, other.Close())
	var replaced, once atomic.Bool
	scanning, goOn, taken := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	spyOn(r, func(op, path string) error {
		switch {
		case !replaced.Load():
		case strings.HasPrefix(path, r.Config.Landing) && op == "list" && once.Load():
			replaced.Store(false)
			close(scanning)
			<-goOn
		case strings.HasSuffix(path, ".jsonl.gz") && !once.Swap(true): // the state is bound to the new table by now
			go func() { taken <- r.Feed().TakeIn(t.Context()) }()
			<-scanning
		}
		return nil
	})
	landCopy(r, 0, "a", 1)
	r.Pass()
	r.PassAfter(5 * time.Hour)
	r.Pass()
	require.NoError(t, errors.Join(os.RemoveAll(r.Config.Table), os.CopyFS(r.Config.Table, os.DirFS(other.Config.Table))))
	replaced.Store(true)
	require.NoError(t, r.Feed().Publish(t.Context()))
	assert.False(t, isSealed(r, startFolder), "the drop has yet to be read again")
	close(goOn)
	require.NoError(t, <-taken)
}

func TestAReloadEndsTheWaitAfterAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := feedtest.NewRig(t, "input: {poll: 1h}")
		// A remote landing area has no watcher, which would keep the bubble's time from passing.
		landing, down := r.Config.Landing, atomic.Bool{}
		r.Config.Landing = "hdfs://landing"
		r.Env.Open = func(location string, o storage.Options) (storage.FS, error) {
			if location == r.Config.Landing && down.Load() {
				return local.Dir(landing + "/absent"), nil
			}
			return backend.Open(strings.Replace(location, r.Config.Landing, landing, 1), o)
		}
		down.Store(true)
		stop := startRunning(r)
		time.Sleep(10 * time.Minute)
		synctest.Wait()
		require.NotEmpty(t, r.Status().Error)
		down.Store(false)
		r.Feed().ReconfigureSoon(r.Config)
		synctest.Wait()
		assert.Empty(t, r.Status().Error)
		stop()
		require.NoError(t, r.Close())
	})
}

func TestAGuestsFlushWaitsUntilTheFeedRuns(t *testing.T) {
	r := feedtest.NewRig(t)
	landCopy(r, 0, "a", 1)
	jobs, flushed := r.Feed().For(feed.Guest{Accepts: func(*config.Feed) error { return nil }}), make(chan error)
	go func() { _, err := jobs.Flush(t.Context()); flushed <- err }()
	time.Sleep(50 * time.Millisecond)
	startRunning(r)
	require.NoError(t, <-flushed)
	r.RequireTable()
}
