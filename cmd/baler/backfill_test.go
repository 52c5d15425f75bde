package main

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/testing/feedtest"
)

// The backfill has 20 days. With BALER_MONTH, as from `make month`, it has 90.
func TestManyDaysAreBackfilledVerifiedAndRepairedUnderASidecar(t *testing.T) {
	t.Parallel() // it mostly waits for its throttle
	days := 20
	if os.Getenv("BALER_MONTH") != "" {
		days = 90
	}
	r := feedtest.NewRig(t, "partition_by: [dt], input: {horizon: 2d, poll: 200ms}, flush: {max_age: 0s}")
	args := func(args ...string) []string { return append(args, "-c", r.ConfigFile()) }
	status := func() report.Status { return balerJSON[report.Status](t, 0, args("status")...) }
	r.Land(feedtest.Generate(feedtest.Shape{Drops: 4 * days, Hours: 24 * days, Rows: 4, Reach: 24, Retries: 0.2})...)
	backfill := args("replay", "--from", feedtest.Start.Date(), "--to", (feedtest.Start + schema.Hour(24*days)).Date())
	now := int(schema.HourOf(time.Now().UTC()) - feedtest.Start)
	startSidecar(t, args()...)

	// The throttle stretches the backfill over half a minute, of which the live drop needs a moment.
	slow := startBaler(t, append(backfill, "--throttle", fmt.Sprint(days*2/3))...)
	await(t, "the backfill to begin", func() bool { return status().Drops > 0 })
	r.Land(feedtest.NewDrop(now, "live.csv", feedtest.Copy("live", 1, "1.00")))
	await(t, "the live drop", func() bool {
		files, _ := filepath.Glob(filepath.Join(r.Config.Table, "dt="+(feedtest.Start+schema.Hour(now)).Date(), "*.parquet"))
		return len(files) > 0
	})
	require.Equal(t, control.ExitFailed, slow.stop(os.Interrupt))
	require.Contains(t, slow.output.String(), "the same command goes on from here")

	rest := balerJSON[report.Summary](t, 0, backfill...)
	t.Logf("after the interruption: %d of %d drops, %d files", rest.Drops, 4*days, rest.Files.Count)
	assert.Positive(t, rest.Drops)
	assert.Less(t, int(rest.Drops), 4*days)
	assert.EqualValues(t, 4*days+1, status().Drops)
	r.RequireTable()
	baler(t, 0, args("verify")...)

	const friday, monday = "2024-03-08", "2024-03-11"
	r.Write("dt="+friday+"/hour=17/batch.csv", feedtest.NewDrop(0, "", feedtest.Copy("batch", 1, "7.00")).CSV())
	r.Write("dt="+monday+"/hour=09/batch.csv", feedtest.NewDrop(0, "", feedtest.Copy("batch", 2, "7.50")).CSV())
	weekend := []string{"--from", friday, "--to", monday}
	baler(t, 0, append(args("replay"), weekend...)...)
	assert.Contains(t, baler(t, control.ExitFound, args("verify")...).stdout, "late_retry (1)")

	cure := baler(t, 0, append(args("replay", "--rebuild", "--window", "96h"), weekend...)...)
	assert.Contains(t, cure.stderr, "rows_going=1 ")
	assert.Contains(t, cure.stdout, "1 go and 0 come")
	t.Log(cure.stderr, cure.stdout)
	baler(t, 0, args("verify")...)
	assert.EqualValues(t, len(r.Rows()), status().Published)
}

func TestARebuildFromTheCommandLine(t *testing.T) {
	p := newProject(t, "columns: [event_id int]")
	const day = "2026-03-06"
	p.write("landing/dt="+day+"/hour=07/a.csv", "1\n2\n")
	assert.Regexp(t, `dt=2026-03-06/hour=07 .* 2 rows\nThis was a dry run`, p.run(0, "replay", "--dry-run"))
	assert.NoDirExists(t, p.path("table"))
	assert.NoDirExists(t, p.path("baler-state"))
	p.run(0, "replay")

	require.NoError(t, os.RemoveAll(p.path("landing/dt="+day)))
	rebuild := func(code int, flags ...string) string {
		return p.run(code, append([]string{"replay", "--rebuild", "--from", day}, flags...)...)
	}
	assert.Contains(t, rebuild(control.ExitUsage), "needs both --from and --to")
	assert.Contains(t, rebuild(control.ExitUsage, "--to", day), "would take away 2 of 2 rows")
	assert.Contains(t, rebuild(0, "--to", day, "--dry-run"), "or --force")
	assert.Contains(t, rebuild(0, "--to", day, "--force"), "2 before, 0 after")
	assert.Contains(t, p.run(control.ExitUsage, "replay", "--force"), "is for --rebuild")
	for _, rate := range []string{"-1", "0.001", "NaN", "Inf"} {
		assert.Contains(t, p.run(control.ExitUsage, "replay", "--throttle", rate), "at least 1 call")
	}
}

func TestOffATerminalProgressIsLoggedNowAndThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		line := (&app{stderr: &log, log: slog.New(slog.NewTextHandler(&log, nil))}).progress()
		for done := range int64(50) {
			line.show(done, 120, fmt.Sprint(done, " drops"))
			time.Sleep(time.Second)
		}
		line.clear()
		assert.Regexp(t, `^time=\S+ level=INFO msg="25%: 30 drops, 1m30s left"\n$`, log.String())
	})
}
