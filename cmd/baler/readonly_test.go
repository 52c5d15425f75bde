package main

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/testing/feedtest"
)

var readingCommands = [][]string{{"status"}, {"health"}, {"verify"}, {"replay", "--dry-run"}}

// rigWithABufferedRow leaves the feed open, with no socket.
func rigWithABufferedRow(t *testing.T) *feedtest.Rig {
	r := feedtest.NewRig(t, "alerts: {ignore: [stalled, silent]}")
	r.Land(feedtest.NewDrop(0, "a.csv", feedtest.Copy("a", 1, "1.00")))
	r.Pass()
	return r
}

// everythingUnder has each name's mode, time and content.
func everythingUnder(t *testing.T, dir string) map[string]string {
	all := map[string]string{}
	require.NoError(t, filepath.Walk(dir, func(name string, info fs.FileInfo, err error) error {
		if err == nil {
			content, _ := os.ReadFile(name) // a folder has none
			all[name] = fmt.Sprint(info.Mode(), info.ModTime(), string(content))
		}
		return err
	}))
	return all
}

func TestCommandsThatReadChangeNothing(t *testing.T) {
	r := rigWithABufferedRow(t)
	state, file := r.Feed().Dir(), "--config="+r.ConfigFile()
	require.NoError(t, os.WriteFile(state+"/spool/left-by-a-crash", nil, 0o600))
	readAll := func() {
		before := everythingUnder(t, r.Dir)
		for _, command := range readingCommands {
			baler(t, 0, append(command, file)...)
		}
		assert.EqualValues(t, 1, balerJSON[report.Status](t, 0, "status", file).Buffered)
		assert.EqualValues(t, 1, balerJSON[report.Summary](t, 0, "replay", "--dry-run", file).Published)
		assert.True(t, assert.ObjectsAreEqual(before, everythingUnder(t, r.Dir)), "nothing was changed")
	}
	readAll() // beside a holder that has no socket

	require.NoError(t, r.Close())
	require.NoError(t, os.Remove(state+"/lock"))
	require.NoError(t, os.Chmod(state+"/state.db", 0o400))
	require.NoError(t, os.Chmod(state, 0o500))
	t.Cleanup(func() { _ = os.Chmod(state, 0o700) })
	readAll()
}

func TestCommandsThatReadLeaveADamagedStateAndNameItsRepair(t *testing.T) {
	r := rigWithABufferedRow(t)
	database, file := r.Feed().Dir()+"/state.db", "--config="+r.ConfigFile()
	require.NoError(t, r.Close())
	content, err := os.ReadFile(database)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(database, bytes.ReplaceAll(content, []byte("digests"), []byte("eigests")), 0o600))
	before := everythingUnder(t, r.Dir)
	for _, command := range readingCommands {
		assert.Regexp(t, "the state is damaged.*`baler replay`", baler(t, control.ExitFailed, append(command, file)...).stderr)
	}
	assert.True(t, assert.ObjectsAreEqual(before, everythingUnder(t, r.Dir)), "nothing was changed")
	baler(t, 0, "replay", file)
	r.RequireTable()
}

func TestAKilledSidecarsLockDoesNotHoldUpItsStateUnderAnotherPath(t *testing.T) {
	for name, relocate := range map[string]func(from, to string) error{"linked": os.Symlink, "moved": os.Rename} {
		r := rigWithABufferedRow(t)
		require.NoError(t, r.Close())
		r.Configure("flush: {grace: 1000000h, max_age: 1000000h}")
		startSidecar(t, "-c", r.ConfigFile()).stop(os.Kill)
		elsewhere := filepath.Join(t.TempDir(), name)
		require.NoError(t, relocate(r.Dir, elsewhere))
		assert.EqualValues(t, 1, balerJSON[report.Summary](t, 0, "flush", "-c", elsewhere+"/baler.yaml").Published, name)
	}
}

func TestOneFeedsPanicKeepsNoOtherFromACommand(t *testing.T) {
	a := &app{configFile: twoFeeds(t).path("baler.yaml"), log: slog.New(slog.NewTextHandler(io.Discard, nil))}
	var reached []string
	err := a.eachFeed(func(_ *config.Config, f *config.Feed) error {
		reached = append(reached, f.Name)
		panic("a bug")
	})
	assert.Len(t, reached, 2)
	assert.ErrorContains(t, err, "readonly_test.go")
}

func TestNoCommandPanicsOnAConfigurationWithoutFeeds(t *testing.T) {
	p := newProject(t, "")
	p.write("baler.yaml", "compact: [{table: old}]")
	for _, command := range []string{"cutover", "rollback"} {
		assert.Contains(t, p.run(control.ExitUsage, "hive", command, "analytics.events"), "only tables to compact")
	}
	for _, command := range append(readingCommands, []string{"flush"}, []string{"hive", "ddl"}, []string{"hive", "sync"}, []string{"rejects", "list"}) {
		assert.Contains(t, baler(t, 0, p.args(command...)...).stderr, "only tables to compact")
	}
}
