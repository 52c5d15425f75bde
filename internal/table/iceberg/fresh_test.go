package iceberg_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/testing/feedtest"
)

// minutes lands a drop and makes a pass each minute, and requires each drop to be visible within the next.
// It returns how often a row was written, and the most files that the table had.
func (r rig) minutes(n, rows int) (writes float64, mostFiles int) {
	for minute := range n + 20 {
		if minute < n {
			r.Land(drop(minute/60, minute%60, minute*rows, (minute+1)*rows))
		}
		r.PassAfter(time.Minute)
		visible, entries := 0, r.entries()
		for _, e := range entries {
			visible += int(e.DataFile().Count())
		}
		require.GreaterOrEqual(r.T, visible, min(minute-1, n)*rows)
		mostFiles = max(mostFiles, len(entries))
	}
	for _, s := range r.snapshots() {
		writes += float64(s.Summary.Properties.GetInt("added-records", 0)) / float64(n*rows)
	}
	return writes, mostFiles
}

func TestFreshRowsAreWrittenAboutThreeTimes(t *testing.T) {
	t.Parallel()
	r := newRig(t, "flush: {max_age: 0s}")
	writes, mostFiles := r.minutes(60, 300)
	t.Logf("a row was written %.1f times, and the table had up to %d files", writes, mostFiles)
	require.Less(t, writes, 3.3)
	require.Less(t, mostFiles, 20)
	require.Len(t, r.Files(), 1)
	r.requireSound()
}

func TestAClosedPartitionHasFilesOfTheRightSize(t *testing.T) {
	for _, size := range []int64{60e3, 270e3} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, fmt.Sprintf("flush: {max_age: 1m, size: %dB}", size))
			writes, _ := r.minutes(59, 300)
			require.Less(t, writes, 3.3)
			r.publish(drop(0, 99, 100000, 100010))
			var sizes []int64
			for _, f := range r.Files() {
				sizes = append(sizes, f.Size)
			}
			require.GreaterOrEqual(t, len(sizes), 5)
			require.NoError(t, feedtest.CheckSizes(sizes, size, false))
			r.requireSound()
		})
	}
}
