package main

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/testing/feedtest"
)

func awaitStatus(t *testing.T, what string, holds func(report.Status) bool, args ...string) {
	t.Helper()
	await(t, what, func() bool { return holds(balerJSON[report.Status](t, 0, append([]string{"status"}, args...)...)) })
}

// inOrder are drops whose table does not depend on which of them a pass finds together.
func inOrder(seed uint64) []feedtest.Drop {
	shape := feedtest.Usual(seed)
	shape.Late = 0
	return feedtest.Generate(shape)
}

func TestCommandsGoThroughTheSidecar(t *testing.T) {
	r, drops := feedtest.NewRig(t, "input: {settle: 200ms}"), inOrder(1)
	file := "--config=" + r.ConfigFile()
	sidecar := startSidecar(t, file)
	assert.Contains(t, baler(t, control.ExitLocked, "run", file).stderr, fmt.Sprintf("pid %d,", sidecar.cmd.Process.Pid))
	assert.Contains(t, baler(t, control.ExitUsage, "replay", file, "--partition-by", "dt").stderr, "the table was written with")
	assert.Contains(t, baler(t, control.ExitUsage, "replay", file, t.TempDir(), r.Config.Table).stderr, "stop it to replay")

	r.Land(drops[:6]...)
	assert.Positive(t, balerJSON[report.Summary](t, 0, "flush", file).Files.Count, "a flush waits for drops to settle")
	r.RequireTable()
	assert.Regexp(t, `, running\n(?s:.*)published +\d`, baler(t, 0, "status", file).stdout)

	r.Land(drops[6:]...)
	baler(t, 0, "replay", file)
	r.RequireTable()
	assert.Zero(t, sidecar.stop(syscall.SIGTERM))
	r.RequireAccounts()
}

func TestWhatIsBufferedAtSIGTERMOutlivesItsDrops(t *testing.T) {
	r := feedtest.NewRig(t)
	file := "--config=" + r.ConfigFile()
	sidecar := startSidecar(t, file)
	r.Land(inOrder(2)...)
	r.Model.Read()
	awaitStatus(t, "all rows", func(s report.Status) bool { return s.Rows == r.Model.Counts.Rows }, file)
	require.Zero(t, sidecar.stop(syscall.SIGTERM))
	require.Empty(t, r.Files())
	require.NoError(t, os.RemoveAll(r.Config.Landing))

	assert.Regexp(t, `no sidecar is running\n(?s:.*)buffered +\d`, baler(t, 0, "status", file).stdout)
	baler(t, 0, "flush", file)
	r.RequireTable()
	r.RequireAccounts()
}

func TestSIGHUPTakesAGoodConfigurationAndNoOther(t *testing.T) {
	r := feedtest.NewRig(t)
	file := "--config=" + r.ConfigFile()
	sidecar := startSidecar(t, file)
	r.Land(feedtest.Generate(feedtest.Shape{Drops: 5, Hours: 1, Rows: 200})...)

	r.Configure("flush: {size: 8kB}")
	sidecar.signal(syscall.SIGHUP)
	sidecar.awaitOutput("configuration reloaded")
	awaitStatus(t, "files of the new size", func(s report.Status) bool { return s.Files.Count > 1 }, file)

	r.Configure("flush: {size: 200MB}, partition_by: [dt]")
	sidecar.signal(syscall.SIGHUP)
	sidecar.awaitOutput("the table was written with [dt, hour]")
	require.NoError(t, os.WriteFile(r.ConfigFile(), []byte("feeds: {events: {flush: {sise: 1GB}}}"), 0o644))
	sidecar.signal(syscall.SIGHUP)
	sidecar.awaitOutput("baler.yaml:1: feeds.events.flush.sise: unknown key")

	r.Configure("partition_by: [dt, hour]")
	r.Land(feedtest.Generate(feedtest.Shape{Seed: 1, Drops: 8, Hours: 1, Rows: 200})[5:]...)
	baler(t, 0, "flush", file)
	r.RequireTable()
	assert.Less(t, balerJSON[report.Status](t, 0, "status", file).Files.Largest, int64(8000*1.28))
}

func TestSIGHUPAddsAndRemovesFeeds(t *testing.T) {
	p := newProject(t, "")
	require.NoError(t, os.Mkdir(p.path("landing"), 0o755))
	sidecar := startSidecar(t, p.args()...)
	p.write("baler.yaml", `{listen: "", feeds: {other: {landing: landing, table: other}}}`)
	sidecar.signal(syscall.SIGHUP)
	sidecar.awaitOutput("configuration reloaded")
	awaitStatus(t, "the new feed", func(s report.Status) bool { return s.Running }, p.args()...)
	p.configure("")
	assert.False(t, balerJSON[report.Status](t, 0, p.args("status")...).Running)
}

func TestAFeedInTroubleHoldsUpNoOtherAndRecovers(t *testing.T) {
	p := twoFeeds(t)
	startSidecar(t, p.args()...)
	published := func(s report.Status) bool { return s.Published == 1 && s.Error == "" }
	awaitStatus(t, "the good feed", published, p.args("--feed", "good")...)
	awaitStatus(t, "the failure", func(s report.Status) bool { return s.Error != "" }, p.args("--feed", "bad")...)
	p.write("bad/dt=2024-03-01/hour=07/a.csv", "event_id\na\n")
	awaitStatus(t, "the recovery", published, p.args("--feed", "bad")...)
}

func TestTheSocketWorksInADeepStateFolder(t *testing.T) {
	p := newProject(t, "")
	args := p.args("--state", filepath.Join(p.dir, fmt.Sprintf("%0150d", 0)))
	startSidecar(t, args...)
	awaitStatus(t, "an answer", func(s report.Status) bool { return s.Running }, args...)
}
