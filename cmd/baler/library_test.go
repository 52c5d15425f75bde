package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/storage/local"
	"github.com/baler/baler/internal/testing/feedtest"
	"github.com/baler/baler/internal/testing/testenv"
)

// buildOutsider builds testdata/library as a module of its own. That requires the same versions as
// baler does, so the module cache has all that it needs.
func buildOutsider(p project) (program string) {
	const module = "github.com/baler/baler"
	read := func(name string) string {
		text, err := os.ReadFile(testenv.Project(name))
		require.NoError(p.t, err)
		return string(text)
	}
	p.write("outsider/main.go", read("testdata/library/main.go"))
	p.write("outsider/go.sum", read("go.sum"))
	p.write("outsider/go.mod", read("go.mod"))
	for _, args := range [][]string{
		{"mod", "edit", "-module=example.com/outsider", "-require=" + module + "@v0.0.0", "-replace=" + module + "=" + testenv.Project(".")},
		{"build", "-buildvcs=false", "-ldflags=-s -w"},
	} {
		command := exec.Command("go", args...)
		command.Dir, command.Env = p.path("outsider"), append(os.Environ(), "GOPROXY=off", "GOWORK=off")
		output, err := command.CombinedOutput()
		require.NoError(p.t, err, "go %s: %s", strings.Join(args, " "), output)
	}
	return p.path("outsider/outsider")
}

func TestAProgramInAnotherModuleWritesATableThatBalerAccepts(t *testing.T) {
	p := newProject(t, "")
	program := buildOutsider(p)
	load := func() (string, error) {
		command := exec.Command(program)
		command.Dir = p.dir
		output, err := command.CombinedOutput()
		return string(output), err
	}
	drop := func(name, rows string) {
		p.write("landing/dt=2026-03-01/"+name, "event_id,ingestion_ts,revenue\n"+rows)
	}
	event := func(id, hour, at, revenue string) feedtest.Row {
		return feedtest.Row{"dt": "2026-03-01", "hour": hour, "event_id": id, "ingestion_ts": "2026-03-01 " + at, "revenue": revenue}
	}
	requireTable := func(want []feedtest.Row) {
		t.Helper()
		got, err := feedtest.ReadTable(local.Dir(p.path("table")))
		require.NoError(t, err)
		feedtest.RequireSameRows(t, want, got)
	}
	requireLoaded := func(want []feedtest.Row) {
		t.Helper()
		output, err := load()
		require.NoError(t, err, output)
		requireTable(want)
	}

	// The retry of a wins, and that of b is older than its first copy.
	drop("hour=07/1.csv", "a,2026-03-01 07:00:00,1\nb,2026-03-01 07:30:00,2\n")
	drop("hour=08/1.csv", "a,2026-03-01 08:00:00,1.5\nb,2026-03-01 07:10:00,9\nc,2026-03-01 08:10:00,3\n")
	want := []feedtest.Row{event("a", "07", "08:00:00", "1.50"), event("b", "07", "07:30:00", "2.00"), event("c", "08", "08:10:00", "3.00")}
	requireLoaded(want)

	// A later run corrects a published event, and tops up a file.
	drop("hour=08/2.csv", "b,2026-03-01 08:20:00,2.5\nd,2026-03-01 08:30:00,4\n")
	want = append(want, event("d", "08", "08:30:00", "4.00"))
	want[1] = event("b", "07", "08:20:00", "2.50")
	requireLoaded(want)
	require.NoError(t, os.RemoveAll(p.path("state")))
	requireLoaded(want)
	p.run(0, "verify")

	// baler takes the table over, and the program then keeps out.
	drop("hour=09/1.csv", "c,2026-03-01 09:00:00,3.5\n")
	want[2] = event("c", "08", "09:00:00", "3.50")
	p.run(0, "replay")
	requireTable(want)
	p.run(0, "verify")
	output, err := load()
	require.Error(t, err)
	require.Contains(t, output, "the baler command writes it")
}
