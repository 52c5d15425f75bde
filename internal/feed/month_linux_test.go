package feed_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/testing/feedtest"
)

// A footprint is what a sidecar holds on to.
type footprint struct{ heap, state, files, watches, goroutines int }

func measureFootprint(t *testing.T, r *feedtest.Rig) (f footprint) {
	var memory runtime.MemStats
	runtime.GC()
	runtime.GC() // pools are emptied in two steps
	runtime.ReadMemStats(&memory)
	status := r.Status()
	f.heap, f.state, f.goroutines = int(memory.HeapAlloc), int(status.IndexBytes+status.BufferBytes), runtime.NumGoroutine()
	open, err := filepath.Glob("/proc/self/fdinfo/*")
	require.NoError(t, err)
	for _, name := range open {
		info, _ := os.ReadFile(name) // the listing's own is closed by now
		f.files, f.watches = f.files+1, f.watches+strings.Count(string(info), "inotify wd:")
	}
	return f
}

// hourlyDrops is what the application sends in an hour: new events, and a correction of one that it
// sent the hour before.
func hourlyDrops(n int, folder schema.Hour) (drops []feedtest.Drop) {
	for part := range 2 {
		drop := feedtest.Drop{Hour: folder, Name: fmt.Sprintf("%d-%d.csv", n, part)}
		for row := range 10 {
			drop.Rows = append(drop.Rows, feedtest.Copy(fmt.Sprint(n, "-", part, "-", row), n, "1.00"))
		}
		drops = append(drops, drop)
	}
	if n%6 == 1 {
		drops[0].Rows = append(drops[0].Rows, feedtest.Copy(fmt.Sprint(n-1, "-0-0"), n, "2.00"))
	}
	return drops
}

var timeOfDay = regexp.MustCompile(`\d\d:\d\d:\d\d`)

// The month has the night on which Berlin has 02:00 twice. A retention job keeps 13 days of the table.
func TestAMonthOfTheSidecarLevelsOff(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes 720 passes")
	}
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	start := time.Date(2024, 10, 8, 0, 0, 0, 0, berlin)
	// By how much the sidecar's clock is wrong, from an hour of the month on.
	jumps := map[int]time.Duration{50: 5 * time.Hour, 70: -3 * time.Hour, 100: 365 * 24 * time.Hour, 102: 0, 500: -time.Hour, 520: 0}

	for name, input := range map[string]string{"horizon": "horizon: 3d", "clean-up": "after_publish: delete, retain: 1d"} {
		t.Run(name, func(t *testing.T) {
			if name == "horizon" && os.Getenv("BALER_MONTH") == "" {
				t.Skip("`make month` runs it")
			}
			r := feedtest.NewRig(t, "timezone: Europe/Berlin, input: {"+input+"}")
			r.Env.Log = slog.New(slog.DiscardHandler)
			var wrong time.Duration
			var daily []footprint
			for n := range 30 * 24 {
				now := start.Add(time.Duration(n) * time.Hour)
				if jump, jumped := jumps[n]; jumped {
					wrong = jump
				}
				for _, drop := range hourlyDrops(n, schema.HourOf(now)) {
					// The model is told later, since its memory would count. It knows times only in UTC.
					r.Write(drop.Path(), timeOfDay.ReplaceAllString(drop.CSV(), "${0}Z"))
				}
				r.Clock.Set(now.Add(wrong))
				r.Feed().Watch()
				r.PassAfter(time.Minute)
				if n%24 == 23 {
					daily = append(daily, measureFootprint(t, r))
					require.NoError(t, r.Table.RemoveAll("dt="+now.AddDate(0, 0, -13).Format(time.DateOnly)))
				}
			}

			r.Flush()
			for n := range 30 * 24 {
				r.Model.Land(hourlyDrops(n, schema.HourOf(start.Add(time.Duration(n)*time.Hour)))...)
			}
			feedtest.RequireSameRows(t, slices.DeleteFunc(r.Model.Rows(), func(row feedtest.Row) bool { return row["dt"] < "2024-10-25" }), r.Rows())

			middle, end := daily[16], daily[29]
			t.Logf("day 17: %+v; day 30: %+v", middle, end)
			assert.Less(t, end.heap, middle.heap+100_000, "heap")
			assert.Less(t, end.state, middle.state+13*24*1000, "state, which keeps only a short record of each past partition")
			assert.LessOrEqual(t, end.files, middle.files, "open files")
			assert.LessOrEqual(t, end.goroutines, middle.goroutines, "goroutines")
			assert.Positive(t, end.watches)
			assert.LessOrEqual(t, end.watches, middle.watches+2, "watches")
		})
	}
}
