package feed_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/backfill"
	"github.com/baler/baler/internal/feed"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/testing/feedtest"
)

func isSealed(r *feedtest.Rig, dir string) bool {
	_, err := r.Table.Stat(dir + "_SUCCESS")
	return err == nil
}

func TestAPartitionIsSealedOnceItsPeriodAndGraceAreOver(t *testing.T) {
	r := feedtest.NewRig(t, "flush: {max_age: 1m}")
	landCopy(r, 0, "a", 1)
	r.Pass()
	passAt(r, "01 23:04:59")
	r.RequireTable()
	require.False(t, isSealed(r, firstHour))
	passAt(r, "01 23:05:00")
	assert.True(t, isSealed(r, firstHour))
	assert.Equal(t, feedtest.Start, *r.Status().CompleteThrough)
}

func TestADayIsSealedOnlyWhenAllOfItIsOver(t *testing.T) {
	r := feedtest.NewRig(t, "partition_by: [dt]")
	landCopy(r, -10, "a", 1)
	r.Replay()
	require.False(t, isSealed(r, "dt=2024-03-01/"))
	passAt(r, "02 00:05:00")
	assert.True(t, isSealed(r, "dt=2024-03-01/"))
}

func TestADropThatHasNotSettledKeepsItsHourOpen(t *testing.T) {
	for name, settle := range map[string]func(*feedtest.Rig){
		"a pass": (*feedtest.Rig).Pass, "a flush": runningFlush,
	} {
		t.Run(name, func(t *testing.T) {
			r := feedtest.NewRig(t, twoColumns, "flush: {max_age: 0s}")
			r.Write(firstHour+"a.csv", "event_id,amount\na,1\n")
			r.Pass()
			r.Write(firstHour+"b.csv", "event_id,amount\nb,1")
			passAt(r, "01 23:30:00")
			settle(r)
			require.Len(t, r.Rows(), 1)
			require.False(t, isSealed(r, firstHour))
			passAt(r, "01 23:36:00")
			assert.Len(t, r.Rows(), 2)
			r.Pass()
			assert.True(t, isSealed(r, firstHour))
		})
	}
}

// runningFlush has a running feed flush, as `baler flush` does.
func runningFlush(r *feedtest.Rig) {
	require.NoError(r.T, whileRunning(r, func(f *feed.Feed) error {
		_, err := f.Flush(r.T.Context())
		return err
	}))
}

func TestAReplaySealsOnlyItsOwnRange(t *testing.T) {
	r := feedtest.NewRig(t)
	landCopy(r, 0, "a", 1)
	landCopy(r, 1, "b", 1)
	r.Clock.Advance(24 * time.Hour)
	_, err := r.Feed().Replay(t.Context(), backfill.Options{Range: schema.Range{From: feedtest.Start, To: feedtest.Start}}, nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"22 a 1.00"}, amounts(r))
	assert.True(t, isSealed(r, firstHour))
	assert.Nil(t, r.Status().CompleteThrough)
}

func TestOnPublishHearsOfEveryChangeUntilItSucceeds(t *testing.T) {
	dir := t.TempDir()
	heard, broken := filepath.Join(dir, "heard"), filepath.Join(dir, "broken")
	r := feedtest.NewRig(t, fmt.Sprintf(`on_publish: [sh, -c, 'test ! -e "$1" && { echo "$BALER_FEED"; cat; } >> "$0"', %q, %q]`, heard, broken))
	news := func() []string {
		text, _ := os.ReadFile(heard)
		require.NoError(t, os.RemoveAll(heard))
		return strings.Fields(string(text))
	}
	landCopy(r, 0, "a", 1)
	landCopy(r, 1, "b", 1)
	r.Replay()
	assert.Equal(t, []string{"events", "dt=2024-03-01/hour=22", "dt=2024-03-01/hour=23"}, news())
	r.Replay()
	assert.Empty(t, news())

	require.NoError(t, os.WriteFile(broken, nil, 0o644))
	landCopy(r, 2, "b", 2)
	assert.Equal(t, 1, r.Replay().Unannounced)
	r.RequireTable()
	require.NoError(t, r.Close())
	require.NoError(t, os.Remove(broken))
	r.Pass()
	assert.Equal(t, []string{"events", "dt=2024-03-01/hour=23"}, news())
	assert.Zero(t, r.Status().Unannounced)
}

func TestASidecarGoesOnWhileOnPublishRuns(t *testing.T) {
	dir := t.TempDir()
	heard, gate := filepath.Join(dir, "heard"), filepath.Join(dir, "gate")
	r := feedtest.NewRig(t, "flush: {max_age: 1ms, grace: 0s}, input: {poll: 100ms, settle: 0s}",
		fmt.Sprintf(`on_publish: [sh, -c, 'cat >> "$0"; until test -e "$1"; do sleep 0.02; done', %q, %q]`, heard, gate))
	await := func(told, published int) {
		t.Helper()
		require.Eventually(t, func() bool {
			r.Clock.Advance(time.Minute)
			text, _ := os.ReadFile(heard)
			return len(strings.Fields(string(text))) == told && r.Status().Published == int64(published)
		}, time.Minute, 20*time.Millisecond)
	}
	landCopy(r, 0, "a", 1)
	ctx, stop := context.WithCancel(t.Context())
	var sidecar sync.WaitGroup
	f := r.Feed()
	sidecar.Go(func() { f.Run(ctx) })
	defer sidecar.Wait()
	defer stop()
	await(1, 1)

	landCopy(r, 0, "b", 1)
	await(1, 2)
	require.NoError(t, os.WriteFile(gate, nil, 0o644))
	await(2, 2) // the partition changed while the command ran, so it is told of again
	require.Eventually(t, func() bool { return r.Status().Unannounced == 0 }, time.Minute, 20*time.Millisecond)
}
