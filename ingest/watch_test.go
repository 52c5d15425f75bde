package ingest

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/storage/local"
)

// scanWhenWoken scans at each waking, with the clock standing still, until a drop has come.
func (r *landingRig) scanWhenWoken() []string {
	for {
		select {
		case <-r.landing.Watch():
		case <-time.After(30 * time.Second):
			require.FailNow(r, "never woken")
		}
		if got := r.scanAfter(0); len(got) > 0 {
			return got
		}
	}
}

// newWatchedRig returns a rig on disk that has read its drops and the folders that it watches.
func newWatchedRig(t *testing.T, drops ...string) *landingRig {
	r := newDiskRig(t)
	r.feed.Input.Settle.Duration = 0
	for _, name := range drops {
		r.writeToDisk(name)
	}
	r.now = time.Now()
	r.landing.Watch()
	require.Len(t, r.scanAfter(time.Minute), len(drops))
	require.Empty(t, r.scanAfter(0))
	r.calls = nil
	return r
}

// moveIn lands a drop in one step.
func (r *landingRig) moveIn(name string) {
	r.writeToDisk(name + ".tmp")
	name = filepath.Join(r.feed.Landing, name)
	require.NoError(r, os.Rename(name+".tmp", name))
}

func TestAWokenScanListsOnlyWhatWasNamed(t *testing.T) {
	r := newWatchedRig(t, "dt=2026-03-01/hour=07/a.csv", "dt=2026-03-01/hour=08/a.csv")
	r.moveIn("dt=2026-03-01/hour=07/b.csv")
	assert.Equal(t, []string{"dt=2026-03-01/hour=07/b.csv"}, r.scanWhenWoken())
	assert.Equal(t, []string{"list dt=2026-03-01/hour=07"}, r.calls)
}

func TestAFolderFilledTheMomentItIsMade(t *testing.T) {
	r := newWatchedRig(t)
	for _, name := range []string{"dt=2026-03-01/hour=07/a.csv", "dt=2026-03-01/hour=07/b.csv", "dt=2026-03-01/hour=08/a.csv"} {
		r.moveIn(name)
		assert.Equal(t, []string{name}, r.scanWhenWoken())
	}
	require.NoError(t, os.RemoveAll(filepath.Join(r.feed.Landing, "dt=2026-03-01")))
	for _, name := range []string{"dt=2026-03-01/hour=07/c.csv", "dt=2026-03-01/hour=07/d.csv"} {
		r.moveIn(name)
		assert.Equal(t, []string{name}, r.scanWhenWoken())
	}
}

func TestWritesToASettlingDropWakeNobody(t *testing.T) {
	r := newWatchedRig(t, "hour/a.csv")
	r.feed.Input.Settle.Duration = time.Hour
	r.writeToDisk("hour/b.csv")
	r.landing.Rescan()
	require.Empty(t, r.scanAfter(0))
	w := r.landing.watcher
	require.NoError(t, r.landing.Close()) // from here on, events are made up
	clear(w.named)

	w.note(fsnotify.Event{Name: filepath.Join(w.root, "hour/b.csv"), Op: fsnotify.Write})
	w.note(fsnotify.Event{Name: filepath.Join(w.root, "c.csv.tmp"), Op: fsnotify.Create})
	assert.Empty(t, w.named)
	w.note(fsnotify.Event{Name: filepath.Join(w.root, "hour/c.csv"), Op: fsnotify.Create})
	assert.Equal(t, map[string]bool{"hour": true}, w.named)
}

func TestWatchesLevelOff(t *testing.T) {
	r := newWatchedRig(t)
	for hour := range 4 * 24 {
		r.moveIn(hourFolder(time.Date(2026, 3, 1, hour, 0, 0, 0, time.UTC)) + "/a.csv")
		require.Len(t, r.scanAfter(time.Hour), 1)
	}
	const days, root = 2, 1
	assert.Len(t, r.landing.watcher.events.WatchList(), watchedLeaves+days+root)
}

func TestHDFSIsNotWatched(t *testing.T) {
	assert.Nil(t, newLandingRig(t, onHDFS).landing.Watch())
}

// BenchmarkSmallWrites writes a 4 MB drop row by row, to show what watching adds.
func BenchmarkSmallWrites(b *testing.B) {
	for _, name := range []string{"alone", "watched"} {
		b.Run(name, func(b *testing.B) {
			feed := config.NewFeed()
			feed.Landing = b.TempDir()
			landing := NewLanding(local.Dir(feed.Landing), feed, time.UTC, time.Now, slog.Default())
			defer landing.Close()
			if name == "watched" {
				landing.Watch()
			}
			row := make([]byte, 200)
			for b.Loop() {
				file, err := os.Create(filepath.Join(feed.Landing, "a.csv"))
				for written := 0; written < 4e6 && err == nil; written += len(row) {
					_, err = file.Write(row)
				}
				require.NoError(b, errors.Join(err, file.Close()))
			}
		})
	}
}
