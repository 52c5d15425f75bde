package feed_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/backfill"
	"github.com/baler/baler/internal/feed"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/state"
	"github.com/baler/baler/internal/testing/feedtest"
)

// startRunning runs the feed until stop is called.
func startRunning(r *feedtest.Rig) (stop func()) {
	ctx, cancel := context.WithCancel(r.T.Context())
	var running sync.WaitGroup
	f := r.Feed()
	running.Go(func() { f.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	r.T.Cleanup(stop)
	return stop
}

// whileRunning does some work beside the feed's Run, once that has made its first pass.
func whileRunning(r *feedtest.Rig, work func(*feed.Feed) error) error {
	before := r.Status().LastSuccess
	r.Clock.Advance(time.Nanosecond)
	defer startRunning(r)()
	f := r.Feed()
	eventually(r, func() bool {
		status, err := f.Status()
		return err == nil && status.Running && (status.LastSuccess.After(before) || status.Error != "")
	})
	return work(f)
}

func eventually(r *feedtest.Rig, holds func() bool) {
	r.T.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		require.True(r.T, time.Now().Before(deadline), "the feed does not get on")
	}
}

func TestANewFolderWakesTheFeedLongBeforeItsPoll(t *testing.T) {
	r := feedtest.NewRig(t, "input: {poll: 1h}, flush: {max_age: 0s}")
	r.Env.Now = time.Now
	startRunning(r)
	f := r.Feed()
	for n, drop := range feedtest.Generate(feedtest.Shape{Drops: 3, Hours: 3, Rows: 2}) {
		r.Land(drop)
		require.Eventually(t, func() bool {
			status, err := f.Status()
			return err == nil && status.Drops == int64(n+1) && status.Buffered == 0
		}, time.Minute, 10*time.Millisecond)
	}
	r.RequireTable()
}

func TestAReplayInARunningFeedCountsEachDropOnce(t *testing.T) {
	r := feedtest.NewRig(t, "flush: {max_buffer: 40kB}") // so that the drops make many groups
	shape := feedtest.Usual(1)
	shape.Resent = 0
	require.NoError(t, whileRunning(r, func(f *feed.Feed) error {
		r.Land(feedtest.Generate(shape)...)
		r.Clock.Advance(24 * time.Hour)
		_, err := f.Replay(t.Context(), backfill.Options{Range: schema.Always}, nil)
		return err
	}))
	r.Flush()
	r.RequireAccounts()
	assert.Equal(t, [2]int64{int64(shape.Drops), 0}, [2]int64{r.Status().Drops, r.Status().RepeatedDrops})
}

func TestWithoutItsLandingAreaAFeedStillFlushes(t *testing.T) {
	for name, flush := range map[string]func(*feedtest.Rig) error{
		"when it is due": func(r *feedtest.Rig) error {
			r.Clock.Advance(2 * time.Hour)
			return r.Feed().Pass(t.Context())
		},
		"when it is told to": func(r *feedtest.Rig) error {
			return whileRunning(r, func(f *feed.Feed) error {
				_, err := f.Flush(t.Context())
				return err
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := feedtest.NewRig(t)
			landCopy(r, 0, "a", 1)
			r.Pass()
			require.NoError(t, os.RemoveAll(r.Config.Landing))
			r.Clock.Advance(time.Minute)
			require.ErrorIs(t, flush(r), fs.ErrNotExist)
			r.RequireTable()
			assert.False(t, isSealed(r, firstHour), "more may have landed")
		})
	}
}

func TestAStateHasOneHolder(t *testing.T) {
	r := feedtest.NewRig(t)
	r.Feed()
	_, err := feed.Open(r.Config, r.State, r.Env)
	held, is := errors.AsType[*state.HeldError](err)
	require.True(t, is, "%v", err)
	assert.Equal(t, os.Getpid(), held.Holder.PID)
}
