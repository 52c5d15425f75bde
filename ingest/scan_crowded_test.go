package ingest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/storage"
)

// A crowdedRig has a flat folder of old drops, and counts those that the ledger is asked about.
type crowdedRig struct {
	*landingRig
	asked int
}

func crowd5000(r *landingRig) *crowdedRig {
	for i := range 5000 {
		if name := fmt.Sprint("old", i); r.FS == nil {
			r.write(name, "1\n")
		} else {
			r.writeToDisk(name)
		}
	}
	if r.FS != nil {
		r.now = time.Now()
		r.landing.Watch()
	}
	c := &crowdedRig{landingRig: r}
	require.Len(r, c.scanAfter(time.Minute), 5000)
	require.Empty(r, c.scanAfter(time.Minute))
	c.calls, c.asked = nil, 0
	return c
}

func (c *crowdedRig) scanAfter(wait time.Duration) []string {
	c.now = c.now.Add(wait)
	ask := func(folder string, drops []storage.Entry) ([]storage.Entry, error) {
		c.asked += len(drops)
		return slices.DeleteFunc(drops, func(e storage.Entry) bool { return c.ledger[folder][e.Name] == e }), nil
	}
	return c.take(c.landing.ScanSparingly(ask, ask))
}

func (c *crowdedRig) scanWhenWoken() (got []string) {
	for len(got) == 0 {
		select {
		case <-c.landing.Watch():
		case <-time.After(30 * time.Second):
			require.FailNow(c, "never woken")
		}
		got = c.scanAfter(0)
	}
	return got
}

func (c *crowdedRig) listings() int { return strings.Count(strings.Join(c.calls, " "), "list .") }

func TestAWatchedCrowdIsNotListedForANewDrop(t *testing.T) {
	c := crowd5000(newDiskRig(t))
	c.feed.Input.Settle.Duration = 0
	c.moveIn("new.csv")
	assert.Equal(t, []string{"new.csv"}, c.scanWhenWoken())
	c.moveIn("old7")
	assert.Equal(t, []string{"old7"}, c.scanWhenWoken())
	require.NoError(t, os.Remove(filepath.Join(c.feed.Landing, "old8")))
	assert.Empty(t, c.scanAfter(time.Second))
	assert.Zero(t, c.listings())
	assert.Less(t, c.asked, 10)

	c.moveIn("folder/a.csv")
	assert.Equal(t, []string{"folder/a.csv"}, c.scanWhenWoken())

	c.calls = nil
	c.landing.watcher.nameAll()
	assert.Empty(t, c.scanAfter(0))
	assert.Equal(t, 1, c.listings(), "after events were lost")
}

func TestACrowdIsListedOnceForADropThatHasToSettle(t *testing.T) {
	for _, location := range []string{onDisk, onHDFS} {
		c := crowd5000(newLandingRig(t, location))
		c.now = c.now.Add(c.landing.NextScan())
		c.write("new.csv", "1\n")
		require.Empty(t, c.scanAfter(0))
		assert.Equal(t, []string{"new.csv"}, c.scanAfter(c.landing.NextScan()))
		assert.Empty(t, c.scanAfter(time.Second))
		assert.Equal(t, 1, c.listings())
	}
}

func TestFastPollsFindAllInACrowdWithFewListings(t *testing.T) {
	c := crowd5000(newLandingRig(t, onDisk))
	const poll = 100 * time.Millisecond
	c.feed.Input.Poll.Duration, c.feed.Input.Settle.Duration = poll, 0
	c.scanAfter(time.Minute)
	c.calls = nil
	var want, got []string
	for i := range 100 {
		if i < 80 {
			want = append(want, fmt.Sprint([]string{"new", "old"}[i%2], i))
			c.write(want[i], "2\n")
		}
		got = append(got, c.scanAfter(poll)...)
	}
	assert.ElementsMatch(t, want, got)
	assert.LessOrEqual(t, c.listings(), 10)
}

func TestACrowdIsListedAfterARescanOrAFailure(t *testing.T) {
	c := crowd5000(newLandingRig(t, onDisk))
	delete(c.ledger["."], "old7")
	c.landing.Rescan()
	assert.Equal(t, []string{"old7"}, c.scanAfter(0))

	c.faults["."] = syscall.EIO
	for _, wait := range []time.Duration{time.Minute, time.Second} {
		assert.Equal(t, []string{"list the landing area: input/output error"}, c.scanAfter(wait))
	}
}
