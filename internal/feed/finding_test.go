package feed_test

import (
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/backend"
	"github.com/baler/baler/internal/testing/feedtest"
)

const (
	// twoColumns is for tests that spell their drops out.
	twoColumns = `columns: [event_id string, "amount decimal(18,2)"]`
	firstHour  = "dt=2024-03-01/hour=22/"
)

// amounts returns the table as "hour id amount".
func amounts(r *feedtest.Rig) (lines []string) {
	for _, row := range r.Rows() {
		lines = append(lines, row["hour"]+" "+row["event_id"]+" "+row["amount"])
	}
	return lines
}

// eitherWay runs a test by replay and by watching. load takes in what has landed, and flushes.
func eitherWay(t *testing.T, keys string, test func(t *testing.T, r *feedtest.Rig, load func())) {
	t.Run("replay", func(t *testing.T) {
		r := feedtest.NewRig(t, keys)
		test(t, r, func() { r.Replay() })
	})
	t.Run("run", func(t *testing.T) {
		r := feedtest.NewRig(t, "input: {settle: 10s}", keys)
		test(t, r, func() {
			r.Pass()
			r.PassAfter(r.Config.Flush.Grace.Duration)
			r.Flush()
		})
	})
}

func TestADropThatStallsAndGrowsEndsWhole(t *testing.T) {
	eitherWay(t, twoColumns, func(t *testing.T, r *feedtest.Rig, load func()) {
		r.Write(firstHour+"a.csv", "event_id,amount\na,1\nb,12")
		load()
		require.ElementsMatch(t, []string{"22 a 1.00", "22 b 12.00"}, amounts(r))
		r.Write(firstHour+"a.csv", "event_id,amount\na,1\nb,123.45\nc,3\n")
		load()
		assert.ElementsMatch(t, []string{"22 a 1.00", "22 b 123.45", "22 c 3.00"}, amounts(r))
		counts := r.Status().Counts
		assert.Equal(t, [4]int64{1, 3, 3, 0}, [4]int64{counts.Drops, counts.Rows, counts.Published, counts.Duplicates})
		assert.EqualValues(t, len("event_id,amount\na,1\nb,123.45\nc,3\n"), counts.Bytes)
	})
}

func TestADropIsWholeWhereverItStalled(t *testing.T) {
	const content = "event_id,amount\na,-1.5\n,2\n\"b\",\"33\"\na,4\n"
	for cut := 1; cut < len(content); cut += unlessShort(1, 7) {
		r := feedtest.NewRig(t, twoColumns)
		r.Write(firstHour+"a.csv", content[:cut])
		r.Replay()
		r.Write(firstHour+"a.csv", content)
		r.Replay()
		require.ElementsMatch(t, []string{"22 a 4.00", "22 b 33.00"}, amounts(r), "cut after %q", content[:cut])
		c := r.Status().Counts
		require.Equal(t, [4]int64{4, 2, 1, 1}, [4]int64{c.Rows, c.Published, c.Duplicates, c.Rejects}, "cut after %q", content[:cut])
	}
}

// The part that came first must not have the last word.
func TestADropThatGrowsIntoKnownContentIsFinished(t *testing.T) {
	const content = "event_id,amount\na,1\na,123.45\n"
	var zipped strings.Builder
	zip := gzip.NewWriter(&zipped)
	_, _ = zip.Write([]byte(content))
	require.NoError(t, zip.Close())
	for _, c := range []struct {
		name, whole string
		lacks       int
	}{{"a.csv", content, len("3.45\n")}, {"a.csv", content, len("a,123.45\n")}, {"a.csv", content, len(",123.45\n")}, {"a.csv.gz", zipped.String(), 12}} {
		r := feedtest.NewRig(t, twoColumns)
		r.Write(firstHour+c.name, c.whole)
		r.Write(firstHour+"resent-"+c.name, c.whole[:len(c.whole)-c.lacks])
		r.Replay()
		r.Write(firstHour+"resent-"+c.name, c.whole)
		r.Replay()
		assert.Equal(t, []string{"22 a 123.45"}, amounts(r), "%s less %d bytes", c.name, c.lacks)
		assert.Zero(t, r.Status().Rejects, "%s less %d bytes", c.name, c.lacks)
	}
}

func unlessShort(usual, short int) int {
	if testing.Short() {
		return short
	}
	return usual
}

func TestAnUnfinishedLineWaitsForGrace(t *testing.T) {
	r := feedtest.NewRig(t, twoColumns, "input: {settle: 10s}")
	r.Write(firstHour+"cut.csv", "event_id,amount\na,12")
	r.Write(firstHour+"whole.csv", "event_id,amount\nb,1\n")
	r.Pass()
	for _, step := range []struct {
		wait time.Duration
		rows int64
	}{{9 * time.Second, 0}, {time.Second, 1}, {4 * time.Minute, 1}, {time.Minute, 2}} {
		r.PassAfter(step.wait)
		require.Equal(t, step.rows, r.Status().Rows)
	}
}

func TestTemporaryNamesAreReadOnceUnderTheFinalOne(t *testing.T) {
	eitherWay(t, twoColumns, func(t *testing.T, r *feedtest.Rig, load func()) {
		names := []string{"a.csv._COPYING_", "a.csv.tmp", ".a.csv", "_SUCCESS", "_temporary/0/a.csv"}
		for i, name := range names {
			r.Write(firstHour+name, fmt.Sprintf("event_id,amount\ne%d,1\n", i))
		}
		load()
		require.Empty(t, r.Files())
		for i, name := range names {
			require.NoError(t, r.Landing.Rename(firstHour+name, fmt.Sprintf("%s%d.csv", firstHour, i)))
		}
		load()
		assert.Len(t, r.Rows(), len(names))
		assert.EqualValues(t, len(names), r.Status().Rows)
	})
}

// vanishing deletes a file as it is about to be opened.
type vanishing struct {
	storage.FS
	name string
}

func (v vanishing) Open(name string) (storage.Reader, error) {
	if name == v.name {
		_ = v.RemoveAll(name)
	}
	return v.FS.Open(name)
}

func TestADropThatVanishesIsNoError(t *testing.T) {
	eitherWay(t, twoColumns, func(t *testing.T, r *feedtest.Rig, load func()) {
		r.Env.Open = func(location string, options storage.Options) (storage.FS, error) {
			fsys, err := backend.Open(location, options)
			return vanishing{fsys, firstHour + "a.csv"}, err
		}
		r.Write(firstHour+"a.csv", "event_id,amount\na,1\n")
		r.Write(firstHour+"b.csv", "event_id,amount\nb,2\n")
		load()
		assert.Equal(t, []string{"22 b 2.00"}, amounts(r))
		assert.Zero(t, r.Status().Rejects)
	})
}

func TestModificationTimesHideNoDrop(t *testing.T) {
	eitherWay(t, "", func(t *testing.T, r *feedtest.Rig, load func()) {
		land := func(hour, n int, modified time.Time) {
			drop := feedtest.NewDrop(hour, fmt.Sprint(n, ".csv"), feedtest.Copy(fmt.Sprint("e", n), 0, "1.00"))
			r.Land(drop)
			require.NoError(t, r.Landing.Touch(drop.Path(), modified))
		}
		shared := r.Clock.Now()
		for n := range 50 {
			if land(n%10, n, shared); n == 25 {
				load()
			}
		}
		load()
		r.Clock.Advance(40 * 24 * time.Hour)
		load()
		land(0, 50, shared.AddDate(0, -1, 0))
		load()
		r.RequireTable()
	})
}

func TestRenamingOrTouchingADropChangesNoFile(t *testing.T) {
	eitherWay(t, "", func(t *testing.T, r *feedtest.Rig, load func()) {
		loser, winner := feedtest.NewDrop(0, "a.csv", feedtest.Copy("e", 0, "1.00")), feedtest.NewDrop(0, "b.csv", feedtest.Copy("e", 0, "2.00"))
		r.Land(loser, winner)
		load()
		require.Equal(t, []string{"22 e 2.00"}, amounts(r))
		files := r.Files()

		require.NoError(t, r.Landing.Touch(loser.Path(), r.Clock.Now()))
		load()
		require.NoError(t, r.Landing.Rename(loser.Path(), firstHour+"z.csv"))
		load()
		require.NoError(t, r.Landing.Rename("dt=2024-03-01", "dt=2024-04-01"))
		r.Clock.Advance(25 * time.Hour)
		load()
		assert.Equal(t, files, r.Files())
		r.RequireAccounts()
	})
}

func TestADropReplacedByOneOfTheSameLengthIsRead(t *testing.T) {
	eitherWay(t, twoColumns, func(t *testing.T, r *feedtest.Rig, load func()) {
		modified := r.Clock.Now()
		for _, row := range []string{"a,1", "b,2"} {
			r.Write(firstHour+"a.tmp", "event_id,amount\n"+row+"\n")
			require.NoError(t, r.Landing.Touch(firstHour+"a.tmp", modified))
			require.NoError(t, r.Landing.Rename(firstHour+"a.tmp", firstHour+"a.csv"))
			load()
		}
		assert.ElementsMatch(t, []string{"22 a 1.00", "22 b 2.00"}, amounts(r))
	})
}

// No notification reaches this test: a pass alone must find all.
func TestAFloodOfDropsIsFoundInOnePoll(t *testing.T) {
	drops := unlessShort(20_000, 500)
	r := feedtest.NewRig(t, twoColumns)
	r.Pass()
	folder := filepath.Join(r.Config.Landing, firstHour)
	require.NoError(t, os.MkdirAll(folder, 0o755))
	for n := range drops {
		require.NoError(t, os.WriteFile(filepath.Join(folder, fmt.Sprint(n, ".csv")), fmt.Appendf(nil, "event_id,amount\ne%d,1\n", n), 0o644))
	}
	r.Pass()
	require.EqualValues(t, drops, r.Status().Drops)
	r.Flush()
	assert.Len(t, r.RequireOnce(nil), drops)
	assert.Len(t, r.Files(), 1)
}

func TestEmptyDropsStallNothingAndAreReadOnceFilled(t *testing.T) {
	for name, keys := range map[string]string{"named columns": twoColumns, "inferred columns": "columns: []"} {
		t.Run(name, func(t *testing.T) {
			eitherWay(t, keys, func(t *testing.T, r *feedtest.Rig, load func()) {
				r.Write(firstHour+"empty.csv", "")
				r.Write(firstHour+"header.csv", "event_id,amount\n")
				load()
				require.Empty(t, r.Files())
				r.Write(firstHour+"empty.csv", "event_id,amount\na,1.25\n")
				r.Write(firstHour+"header.csv", "event_id,amount\nb,2.25\n")
				load()
				require.Len(t, r.Rows(), 2)
				assert.Equal(t, [2]int64{2, 0}, [2]int64{r.Status().Rows, r.Status().Rejects})
			})
		})
	}
}

func TestBothSpellingsOfAnHourAreOnePartition(t *testing.T) {
	eitherWay(t, twoColumns, func(t *testing.T, r *feedtest.Rig, load func()) {
		r.Write("dt=2024-03-01/hour=7/a.csv", "event_id,amount\na,1\n")
		r.Write("dt=2024-03-01/hour=07/a.csv", "event_id,amount\nb,2\n")
		load()
		assert.ElementsMatch(t, []string{"07 a 1.00", "07 b 2.00"}, amounts(r))
		require.Len(t, r.Files(), 1)
		assert.True(t, strings.HasPrefix(r.Files()[0].Path, "dt=2024-03-01/hour=07/"))
	})
}
