package feed_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/backfill"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/feed"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/backend"
	"github.com/baler/baler/internal/testing/feedtest"
)

// A stalled tree stops in the middle of staging a file, until it is let go.
type stalled struct {
	storage.FS
	reached, letGo chan struct{}
}

func (s stalled) Open(name string) (storage.Reader, error) {
	if strings.HasSuffix(name, ".staged") {
		select {
		case s.reached <- struct{}{}:
			<-s.letGo
		case <-s.letGo:
		}
	}
	return s.FS.Open(name)
}

func TestDropsAreTakenInWhileAFileIsBeingWritten(t *testing.T) {
	for name, write := range map[string]func(*feedtest.Rig, *feed.Feed) error{
		"by the sidecar": func(r *feedtest.Rig, _ *feed.Feed) error { r.Clock.Advance(2 * time.Hour); return nil },
		"by a flush":     func(_ *feedtest.Rig, f *feed.Feed) error { _, err := f.Flush(t.Context()); return err },
		"by a replay": func(_ *feedtest.Rig, f *feed.Feed) error {
			_, err := f.Replay(t.Context(), backfill.Options{Range: schema.Always}, nil)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := feedtest.NewRig(t, "input: {poll: 20ms}")
			reached, letGo := make(chan struct{}), make(chan struct{})
			r.Env.Open = func(location string, o storage.Options) (storage.FS, error) {
				fsys, err := backend.Open(location, o)
				return stalled{fsys, reached, letGo}, err
			}
			landCopy(r, 0, "a", 1)
			require.NoError(t, whileRunning(r, func(f *feed.Feed) error {
				written := make(chan error, 1)
				go func() { written <- write(r, f) }()
				<-reached
				release := sync.OnceFunc(func() { close(letGo) })
				defer release()
				// One is a retry of the event that is being written, and one a new event of its partition.
				r.Land(feedtest.NewDrop(0, "late.csv", feedtest.Copy("a", 2, "1.50"), feedtest.Copy("b", 2, "2.00")))
				eventually(r, func() bool { r.Clock.Advance(time.Second); return r.Status().Drops == 2 })
				assert.Empty(t, r.Rows())
				release()
				return <-written
			}))
			r.Flush()
			r.RequireTable()
			r.RequireAccounts()
		})
	}
}

func TestJobsAndLiveDropsTogetherKeepEveryEventOnce(t *testing.T) {
	r := feedtest.NewRig(t, "input: {poll: 5ms}, flush: {size: 8kB, max_age: 0s, correct_every: 0s, max_buffer: 60kB}")
	r.Env.Now = func() time.Time { return r.Clock.Advance(time.Millisecond) }
	// Each copy ranks above the last, so the outcome does not depend on who reads which drop first.
	var drops []feedtest.Drop
	for n := range 60 {
		var rows []feedtest.Row
		for i := range 20 {
			rows = append(rows, feedtest.Copy(fmt.Sprint("e", (n*10+i)%400), n, fmt.Sprintf("%d.00", n)))
		}
		drops = append(drops, feedtest.NewDrop(0, fmt.Sprintf("%02d.csv", n), rows...))
	}
	wider := config.Setting{Flag: "--window", Key: "dedup.window", Value: "96h"}
	require.NoError(t, whileRunning(r, func(f *feed.Feed) (err error) {
		for n := 0; n < len(drops) && err == nil; n += 2 {
			var landing sync.WaitGroup
			landing.Go(func() { r.Land(drops[n : n+2]...) })
			switch n / 2 % 5 {
			case 0:
				_, err = f.Replay(t.Context(), backfill.Options{Range: schema.Always}, nil)
			case 1:
				_, err = f.Flush(t.Context())
			case 2:
				_, err = f.Replay(t.Context(), rebuilding(0, 0), nil)
			case 3:
				_, err = f.Replay(t.Context(), backfill.Options{Range: schema.Always, DryRun: true}, nil)
			default:
				_, err = flagged(f, wider).Replay(t.Context(), backfill.Options{Range: schema.Always}, nil)
			}
			landing.Wait()
		}
		return err
	}))
	r.Replay()
	r.RequireTable()
	r.RequireAccounts()
	assert.NotRegexp(t, "level=(WARN|ERROR)", r.Log.String())
}

func TestAPassListsNoMoreOnAnOldTableThanOnANewOne(t *testing.T) {
	listed := func(days int) int64 {
		r := feedtest.NewRig(t, "dedup: {window: 1h}, input: {horizon: 24h}, flush: {max_age: 0s}")
		for day := range days {
			landCopy(r, -24*(day+3), fmt.Sprint("old", day), 1)
		}
		var counted atomic.Int64
		r.Env.Open = func(location string, o storage.Options) (storage.FS, error) {
			fsys, err := backend.Open(location, o)
			if location == r.Config.Table {
				fsys = counting{fsys, &counted}
			}
			return fsys, err
		}
		r.Replay()
		r.Pass() // which does the daily upkeep
		landCopy(r, 0, "new", 1)
		counted.Store(0)
		r.Pass()
		require.Len(t, r.Rows(), days+1)
		return counted.Load()
	}
	assert.Equal(t, listed(1), listed(30))
}

// counting counts listings and their entries.
type counting struct {
	storage.FS
	entries *atomic.Int64
}

func (c counting) List(dir string) ([]storage.Entry, error) {
	entries, err := c.FS.List(dir)
	c.entries.Add(1 + int64(len(entries)))
	return entries, err
}
