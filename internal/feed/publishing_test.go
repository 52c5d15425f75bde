package feed_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/backend"
	"github.com/baler/baler/internal/testing/feedtest"
)

// requireRightSizes checks the promise for a table of one partition.
func requireRightSizes(r *feedtest.Rig, oneGo bool) {
	r.T.Helper()
	var sizes []int64
	for _, file := range r.Files() {
		sizes = append(sizes, file.Size)
	}
	require.NoError(r.T, feedtest.CheckSizes(sizes, int64(r.Config.Flush.Size), oneGo))
}

// writeNotes lands the events numbered from first, each with a note.
func writeNotes(r *feedtest.Rig, first, count int, note func() string) {
	var text strings.Builder
	for id := first; id < first+count; id++ {
		fmt.Fprintf(&text, "%d,%s\n", id, note())
	}
	r.Write(fmt.Sprintf("%s%07d.csv", firstHour, first), "event_id,note\n"+text.String())
}

const noteColumns = "columns: [event_id bigint, note string]"

func TestNoEventIsLostWhereFilesRoll(t *testing.T) {
	events := unlessShort(100_000, 10_000)
	r := feedtest.NewRig(t, noteColumns, "flush: {size: 10kB}")
	writeNotes(r, 1, events, func() string { return "-" })
	r.Replay()
	seen := map[string]int{}
	for _, row := range r.Rows() {
		seen[row["event_id"]]++
	}
	require.Len(t, seen, events)
	for id := 1; id <= events; id++ {
		if seen[fmt.Sprint(id)] != 1 {
			require.Fail(t, "not once", "%d", id)
		}
	}
	requireRightSizes(r, true)
}

func TestSizesHoldHoweverRowsCompress(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	alike := func() string { return strings.Repeat("a", 200) }
	varied := func() string {
		return fmt.Sprintf("%x%x%x%x", random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64())
	}
	for _, oneGo := range []bool{true, false} {
		r := feedtest.NewRig(t, noteColumns, "flush: {size: 30kB}")
		events := 0
		for _, drop := range []struct {
			rows int
			note func() string
		}{{7000, alike}, {7000, alike}, {700, varied}, {7000, alike}, {700, varied}, {700, varied}} {
			writeNotes(r, events, drop.rows, drop.note)
			if events += drop.rows; !oneGo {
				r.Replay()
				requireRightSizes(r, false)
			}
		}
		r.Replay()
		requireRightSizes(r, oneGo)
		assert.EqualValues(t, events, r.Status().Published)
	}
}

func TestACorrectionReplacesOnlyItsOwnFile(t *testing.T) {
	r := feedtest.NewRig(t, "flush: {size: 6kB}")
	r.Land(feedtest.Generate(feedtest.Shape{Drops: 4, Hours: 1, Rows: 100})...)
	r.Replay()
	before := r.Files()
	require.Greater(t, len(before), 2)
	rows, err := feedtest.ReadFile(r.Table, before[1].Path)
	require.NoError(t, err)
	r.Land(feedtest.NewDrop(1, "z.csv", feedtest.Copy(rows[3]["event_id"], 1e6, "0.01")))
	r.Replay()
	r.RequireTable()

	after := r.Files()
	assert.Len(t, after, len(before))
	assert.Subset(t, after, slices.Delete(slices.Clone(before), 1, 2))
	_, err = r.Table.Stat(before[1].Path)
	assert.ErrorIs(t, err, fs.ErrNotExist, "a reader with a stale listing gets an error")
}

// watched calls look after each rename, which is all that changes what a table's readers see.
type watched struct {
	storage.FS
	look func()
}

func (w watched) Rename(from, to string) error {
	defer w.look()
	return w.FS.Rename(from, to)
}

func (w watched) Create(name string) (storage.Writer, error) {
	if !strings.HasPrefix(name, ".baler/") {
		return nil, errors.New("written in plain sight: " + name)
	}
	return w.FS.Create(name)
}

func (w watched) RemoveAll(name string) error {
	if path.Ext(name) == ".parquet" {
		defer w.look()
	}
	return w.FS.RemoveAll(name)
}

func TestAReaderSeesWholeFilesAndEachEventOnceAtEveryInstant(t *testing.T) {
	r := feedtest.NewRig(t, "partition_by: [dt], flush: {size: 6kB}")
	var seen []feedtest.Row
	looks := 0
	r.Env.Open = func(location string, options storage.Options) (storage.FS, error) {
		fsys, err := backend.Open(location, options)
		if location == r.Config.Table {
			fsys = watched{fsys, func() { seen, looks = r.RequireOnce(seen), looks+1 }}
		}
		return fsys, err
	}
	for _, drop := range feedtest.Generate(feedtest.Usual(1)) {
		r.Land(drop)
		r.Replay()
	}
	feedtest.RequireSameRows(t, r.Model.Rows(), seen)
	assert.Greater(t, looks, 40)
}
