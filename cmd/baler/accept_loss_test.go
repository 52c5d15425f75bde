package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/testing/feedtest"
)

func TestEveryCommandTellsOfALossUntilItIsAccepted(t *testing.T) {
	const hour = "2024-03-01T22"
	r := feedtest.NewRig(t, "input: {after_publish: delete, retain: 0s}, alerts: {ignore: [stalled, silent]}")
	file := "--config=" + r.ConfigFile()
	drop := feedtest.NewDrop(0, "a.csv", feedtest.Copy("a", 1, "1.00"), feedtest.Copy("b", 1, "2.00"))
	r.Land(drop, feedtest.NewDrop(1, "c.csv", feedtest.Copy("c", 1, "3.00")))
	baler(t, 0, "replay", file)
	require.NoFileExists(t, filepath.Join(r.Config.Landing, drop.Path()))
	require.NoError(t, os.Remove(filepath.Join(r.Config.Table, r.Files()[0].Path)))
	baler(t, control.ExitFound, "verify", file) // which needs no replay to notice

	assertInSight := func() {
		t.Helper()
		advice := "baler replay --accept-loss --from " + hour + " --to " + hour
		for _, text := range []string{baler(t, control.ExitFound, "replay", file).stdout, baler(t, 0, "status", file).stdout} {
			assert.Regexp(t, "lost +"+hour+": 2 events, from 1 drop such as .*a.csv", text)
			assert.Contains(t, text, advice)
		}
		status := balerJSON[report.Status](t, 0, "status", file)
		assert.Equal(t, [3]int{2, 1, 0}, [3]int{status.Lost, len(status.Losses), status.WrittenOff})
		assert.Regexp(t, "lost_events +The table lacks 2 events", baler(t, control.ExitFound, "health", file).stdout)
		assert.Regexp(t, "lost +2", baler(t, control.ExitFound, "verify", file).stdout)
	}
	assertInSight()

	assert.Zero(t, balerJSON[report.Summary](t, 0, "replay", "--accept-loss", "--from=2024-03-01T23", file).Accepted)
	assert.Equal(t, 2, balerJSON[report.Summary](t, 0, "replay", "--accept-loss", "--dry-run", file).Accepted)
	accept := []string{"replay", "--accept-loss", "--from", hour, "--to", hour, file}
	assert.Contains(t, baler(t, control.ExitUsage, append(accept, "--rebuild")...).stderr, "--accept-loss is not for --rebuild")
	assert.Contains(t, baler(t, control.ExitUsage, append(accept, "--rebuild", "--force")...).stderr, "--accept-loss is not for --rebuild")
	assert.Contains(t, baler(t, control.ExitUsage, append(accept, "--force")...).stderr, "--force is for --rebuild")
	assertInSight()

	assert.Regexp(t, "written off +2 events", baler(t, 0, accept...).stdout)
	for _, command := range []string{"replay", "status", "verify"} {
		assert.NotRegexp(t, `(?m)^ *lost\b|--accept-loss`, baler(t, 0, command, file).stdout, command)
	}
	assert.Contains(t, baler(t, 0, "health", file).stdout, "no alerts")
	status := balerJSON[report.Status](t, 0, "status", file)
	assert.Equal(t, [2]int{0, 2}, [2]int{status.Lost, status.WrittenOff})
	assert.Zero(t, balerJSON[report.Summary](t, 0, accept...).Accepted, "a loss is written off once")
	assert.Len(t, r.Rows(), 1)
}
