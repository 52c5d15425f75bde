package main

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/report"
)

const amounts = `columns: [event_id string, "amount decimal(9,2)"], `

func TestRejectsListAndRetry(t *testing.T) {
	p := newProject(t, amounts)
	assert.Contains(t, p.run(control.ExitFailed, "rejects", "list"), "holds no table")
	p.write(hourSeven+"a.csv", "event_id,amount\n"+linesOf(1000, "%d,1.005"))
	p.write(hourSeven+"b.csv", "event_id,amount\nb,2.005\nc,\x1b[2J\n")
	p.run(control.ExitFound, "replay")

	listed := baler(t, control.ExitFound, p.args("rejects", "list", "--examples", "1")...).stdout
	assert.Regexp(t, `(?s)^events: 1,002 rejects in 2 drops\n\namount: too many decimal places: 1,001 rejects in 2 drops\n`+
		`  "dt=2026-03-01/hour=07/a.csv", line 2\n.*input.round.*0,1.005.*amount: not a number: 1 reject in 1 drop\n`, listed)
	assert.NotContains(t, listed, "\x1b")
	assert.Less(t, len(listed), 1000)

	p.configure(amounts + "input: {round: true}")
	retried := balerJSON[report.Retried](t, control.ExitFound, p.args("rejects", "retry")...)
	assert.EqualValues(t, [3]int64{1001, 0, 1}, [3]int64{retried.Published, retried.Duplicates, int64(retried.Left)})
	list := balerJSON[report.RejectList](t, control.ExitFound, p.args("rejects", "list")...)
	require.Len(t, list.Groups, 1)
	assert.Equal(t, "c,\x1b[2J", string(list.Groups[0].Examples[0].Raw))
}

func TestRejectsRetryGoesThroughTheSidecar(t *testing.T) {
	p := newProject(t, amounts+"input: {settle: 0s}")
	p.write(hourSeven+"a.csv", "event_id,amount\na,1.005\n")
	sidecar := startSidecar(t, p.args()...)
	sidecar.awaitOutput("rejects kept")
	assert.Regexp(t, "still open +1", baler(t, control.ExitFound, p.args("rejects", "retry")...).stdout)

	p.configure(amounts + "input: {settle: 0s, round: true}")
	assert.Contains(t, p.run(control.ExitUsage, "rejects", "retry"), "kill -HUP")
	sidecar.signal(syscall.SIGHUP)
	sidecar.awaitOutput("configuration reloaded")
	assert.Regexp(t, "published +1", p.run(0, "rejects", "retry"))
	assert.Contains(t, p.run(0, "rejects", "list"), "no rejects")
}

func TestCleanUpIsOnlyForTheFeedsOwnTable(t *testing.T) {
	p := newProject(t, amounts+"input: {after_publish: delete, retain: 0s}")
	p.write(hourSeven+"a.csv", "a,1\n")
	p.run(0, "replay", p.path("landing"), p.path("trial"))
	require.FileExists(t, p.path(hourSeven+"a.csv"))
	p.run(0, "replay", p.path("landing"), p.path("table"))
	assert.NoFileExists(t, p.path(hourSeven+"a.csv"))
}

func TestCleanUpSettingsThatWouldDoHarm(t *testing.T) {
	for input, want := range map[string]string{
		"after_publish: archive":                          "keep, move, delete",
		"after_publish: move":                             "input.move_to",
		"after_publish: delete, move_to: old":             "input.move_to",
		"after_publish: move, move_to: landing/old":       "outside the landing area",
		"after_publish: move, move_to: table/old":         "outside the landing area",
		"after_publish: move, move_to: 'hdfs://ns/old'":   "file system",
		"after_publish: delete, retain: 7d, horizon: 48h": "shorter than input.horizon",
	} {
		assert.Contains(t, newProject(t, "input: {"+input+"}").run(control.ExitUsage, "validate"), want)
	}
	p := newProject(t, "input: {after_publish: move, move_to: landing/_old}")
	p.run(0, "validate")
	p.write("baler.yaml", "feeds: {a: {landing: in, table: a, input: {after_publish: delete}}, b: {landing: in/eu, table: b}}")
	assert.Contains(t, p.run(control.ExitUsage, "validate", "--feed", "a"), "feed b reads these drops too")
}
