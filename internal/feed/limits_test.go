package feed_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/backend"
	"github.com/baler/baler/internal/testing/feedtest"
)

func repeatNumbered(n int, text func(int) string) string {
	var all strings.Builder
	for i := range n {
		all.WriteString(text(i))
	}
	return all.String()
}

func TestADropPastALimitIsARejectAndHoldsUpNoOther(t *testing.T) {
	r := feedtest.NewRig(t, "columns: [event_id string, at timestamp], partition_from: at")
	const header, good = "event_id,at\n", "refused,2024-03-01\n"
	r.Write("1_long.csv", header+good+strings.Repeat("x", 16_000_001))
	r.Write("2_wide.csv", "event_id,at"+repeatNumbered(4095, func(i int) string { return fmt.Sprint(",c", i) })+"\n"+good)
	r.Write("3_spread.csv", header+repeatNumbered(1001, func(i int) string {
		return fmt.Sprintf("e%d,%d\n", i, r.Clock.Now().Add(time.Duration(i)*time.Hour).Unix())
	}))
	r.Write("4_fine.csv", header+"fine,2024-03-01\n")
	r.Replay()
	assert.Equal(t, []string{"1_long.csv:0 row too long", "2_wide.csv:0 too many columns", "3_spread.csv:0 too many partitions"}, openRejects(r))
	assert.Equal(t, []string{"at=2024-03-01 00:00:00 event_id=fine"}, valuesOf(r))
	assert.Zero(t, r.Status().BufferBytes)
}

// spoolGauge is a state's folder that notes the most that its spool has held.
type spoolGauge struct {
	storage.FS
	peak *atomic.Int64
}

func (g spoolGauge) RemoveAll(name string) error {
	files, _ := g.List("spool")
	var held int64
	for _, file := range files {
		held += file.Size
	}
	g.peak.Store(max(g.peak.Load(), held))
	return g.FS.RemoveAll(name)
}

func TestDropsThatExpandEnormouslyFillNoDisk(t *testing.T) {
	r := feedtest.NewRig(t, "columns: [event_id string, note string], flush: {max_buffer: 1MB}")
	var peak atomic.Int64
	r.Env.Readers = 1
	r.Env.Open = func(location string, o storage.Options) (storage.FS, error) {
		fsys, err := backend.Open(location, o)
		return spoolGauge{fsys, &peak}, err
	}
	filler := strings.Repeat("x", 100_000)
	rows := feedtest.Gzipped(repeatNumbered(5, func(i int) string { return fmt.Sprint("e", i, ",", i, filler, "\n") }))
	bad := feedtest.Gzipped(strings.Repeat(","+filler+"\n", 5))
	r.Write(startFolder+"0_rows.gz", strings.Repeat(feedtest.Gzipped(repeatNumbered(100, func(i int) string { return fmt.Sprint("e,", i, filler, "\n") })), 10))
	r.Write(startFolder+"0_rejects.gz", strings.Repeat(bad, 200))
	for i := range 30 {
		r.Write(fmt.Sprint(startFolder, "1_", i, ".gz"), rows+feedtest.Gzipped(fmt.Sprint("own", i, ",x\n")))
	}
	r.Replay()
	assert.Equal(t, []string{"0_rejects.gz:0 too large to buffer", "0_rows.gz:0 too large to buffer"}, openRejects(r))
	assert.Len(t, r.Rows(), 35)
	assert.Less(t, peak.Load(), int64(12e6), "of 215 MB of text")
	assert.Positive(t, peak.Load())
}

func TestOddThingsInTheLandingAreaHarmNothing(t *testing.T) {
	r := feedtest.NewRig(t, "columns: [event_id string, ingestion_ts timestamp]", "input: {after_publish: move, move_to: archive, retain: 0s}")
	r.Clock.Advance(48 * time.Hour)
	r.Write(startFolder+"a.csv", "a,2024-03-01 22:00:00\n")
	for i, folder := range []string{"dt=..", "dt=..%2F..", "dt=../hour=..", `dt=..\..`, "dt=2024-03-01/hour=.."} {
		r.Write(folder+"/b.csv", fmt.Sprint(i, ",2024-03-01 22:00:00\n"))
	}
	at := func(name string) string { return filepath.Join(r.Config.Landing, startFolder, name) }
	require.NoError(t, syscall.Mkfifo(at("pipe.csv"), 0o644))
	require.NoError(t, os.Symlink("self.csv", at("self.csv")))
	require.NoError(t, os.Symlink("..", at("up")))
	require.NoError(t, os.Symlink(r.Dir, at("outside")))
	r.Pass()
	r.Replay()
	assert.Len(t, r.Rows(), 6)
	assert.Equal(t, [4]int64{6, 6, 0, 0}, rowAccounts(r.Status().Counts))
	require.Len(t, r.Files(), 1)
	assert.True(t, strings.HasPrefix(r.Files()[0].Path, startFolder))
	assert.Len(t, leavesOf(t, r.Config.Input.MoveTo), 6)
	made, err := os.ReadDir(r.Dir)
	require.NoError(t, err)
	assert.Len(t, made, 5, "archive, baler.yaml, landing, state and table")
	assert.Subset(t, leavesOf(t, r.Config.Landing), []string{startFolder + "pipe.csv", startFolder + "self.csv"})
}

// A small budget makes many groups, so that later ones are being read when an earlier one meets a new column.
func TestGroupsThatAreReadAheadKeepTheOrderOfReading(t *testing.T) {
	r := feedtest.NewRig(t, "columns: [event_id string, drop string], flush: {max_buffer: 1MB}")
	r.Env.Readers = 3
	header, want := "event_id,drop", []string{}
	for i := range 24 {
		if i%8 == 5 {
			header += fmt.Sprint(",from_", i)
		}
		empty := strings.Repeat(",", strings.Count(header, ",")-1)
		own := strings.Repeat(fmt.Sprintf("own%02d,%d%s\n", i, i, empty), 6000)
		r.Write(fmt.Sprintf("%s%02d.csv", startFolder, i), fmt.Sprint(header, "\n", own, "tied,", i, empty, "\n"))
		want = append(want, fmt.Sprintf("drop=%d event_id=own%02d", i, i))
	}
	r.Replay()
	assert.ElementsMatch(t, append(want, "drop=23 event_id=tied"), valuesOf(r))
	assert.EqualValues(t, 24*6001, r.Status().Rows)
	spools, err := os.ReadDir(filepath.Join(r.StateDir(), "spool"))
	require.NoError(t, err)
	assert.Empty(t, spools)
}
