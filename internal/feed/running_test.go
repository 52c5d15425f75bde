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

	"github.com/baler/baler/internal/feed"
	"github.com/baler/baler/internal/feedtest"
	"github.com/baler/baler/internal/schema"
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

// whileRunning hands work to the feed's Run, as the socket does.
func whileRunning(r *feedtest.Rig, work func(*feed.Feed) error) error {
	defer startRunning(r)()
	f := r.Feed()
	return f.Do(r.T.Context(), func(context.Context) error { return work(f) })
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
	var summary *feed.Summary
	require.NoError(t, whileRunning(r, func(f *feed.Feed) (err error) {
		r.Land(feedtest.Generate(shape)...)
		r.Clock.Advance(24 * time.Hour)
		summary, err = f.Replay(t.Context(), feed.ReplayOptions{Range: schema.Always}, nil)
		return err
	}))
	r.RequireTable()
	r.RequireAccounts()
	assert.Equal(t, [2]int64{int64(shape.Drops), 0}, [2]int64{summary.Drops, summary.RepeatedDrops})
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
	held, is := errors.AsType[*feed.HeldError](err)
	require.True(t, is, "%v", err)
	assert.Equal(t, os.Getpid(), held.Holder.PID)
}
