package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/feed"
	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/storage/local"
	"github.com/baler/baler/internal/testing/feedtest"
	"github.com/baler/baler/internal/testing/testenv"
)

func TestARealFeedNeedsNoConfiguration(t *testing.T) {
	quakes := testenv.Data(t, "quakes")
	t.Chdir(t.TempDir()) // both tables share the default state folder
	for keep, magnitudes := range map[string]float64{"latest": 1475.95, "first": 1475.27} {
		args := []string{"replay", quakes, keep, "--key", "id", "--order-by", "updated", "--keep", keep}
		first := baler(t, 0, args...)
		assert.Contains(t, first.stderr, "id string, updated timestamp", "the inferred columns are shown")
		assert.Regexp(t, `rows +11,840\n +published +807\n +duplicates +11,033 \(93.18%\)\n +rejects +0\n +files +46 `, first.stdout)

		rows, err := feedtest.ReadTable(local.Dir(keep))
		require.NoError(t, err)
		days, sum := map[string]int{}, 0.0
		for _, row := range rows {
			magnitude, _ := strconv.ParseFloat(row["mag"], 64)
			days[row["dt"]]++
			sum += magnitude
		}
		assert.ElementsMatch(t, []int{510, 263, 34}, slices.Collect(maps.Values(days)))
		assert.InDelta(t, magnitudes, sum, 0.005)

		again := balerJSON[report.Summary](t, 0, "replay", quakes, keep)
		assert.Zero(t, again.Rows+int64(again.Files.Count), "the table has kept its settings")
	}
}

func TestRejectsMakeAReplayExit3AndTheRestGoesOn(t *testing.T) {
	p := newProject(t, "columns: [event_id string, n int]")
	p.write("landing/dt=2024-03-01/hour=07/a.csv", "event_id,n\na,1\nb,two\nc,3\n")
	o := baler(t, control.ExitFound, p.args("replay")...)
	assert.Regexp(t, `published +2\n.*\n +rejects +1\n(?s:.*)baler rejects list`, o.stdout)
	assert.Contains(t, o.stderr, "a.csv\" rejects=1 line=3")
	p.run(0, "replay")
}

func TestWrongUsageExits2AndWritesNothing(t *testing.T) {
	p := newProject(t, "columns: [event_id string]")
	p.write("landing/dt=2024-03-01/hour=07/a.csv", "event_id\na\n")
	for line, want := range map[string]string{
		"replay landing":                            "give both LANDING and TABLE",
		"replay --no-such-flag":                     "See `baler replay --help`",
		"replay --feed other":                       `has no feed "other", only events`,
		"replay --keep last":                        `--keep: dedup.keep: "last" is not one of`,
		"replay --key id":                           `--key: dedup.key: there is no column "id"`,
		"replay --from 2024-03-02 --to 2024-03-01":  "ends before it starts",
		"run --flush-size 200":                      `"200" is not a size`,
		"validate --window=":                        "--window: dedup.window: is empty",
		"flush --partition-by hour":                 "must be [dt, hour] or [dt]",
		"status --state " + p.path("landing/state"): "would be taken for data",
	} {
		assert.Contains(t, p.run(control.ExitUsage, strings.Fields(line)...), want)
	}
	entries, err := os.ReadDir(p.dir)
	require.NoError(t, err)
	assert.Len(t, entries, 2)
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	p := newProject(t, "")
	assert.Contains(t, p.run(control.ExitFailed, "status"), "holds no state")
	assert.Contains(t, p.run(control.ExitFailed, "replay"), p.path("landing")+": no such file")
	assert.NoDirExists(t, p.path("table"))
}

func TestATableIsNeverMadeAmongOtherFiles(t *testing.T) {
	p := newProject(t, "")
	p.write("landing/dt=2024-03-01/hour=07/a.csv", "event_id\na\n")
	p.write("table/dt=2024-03-01/000000_0", "someone else's")
	assert.Contains(t, p.run(control.ExitFailed, "replay"), "000000_0 was not written by baler")
	assert.NoDirExists(t, p.path("table/.baler"))
}

func TestARangeTakesOnlyItsOwnFolders(t *testing.T) {
	r := feedtest.NewRig(t)
	for hour := range 5 {
		r.Land(feedtest.NewDrop(hour, "a.csv", feedtest.Copy(fmt.Sprint("e", hour), 0, "1.00")))
	}
	replay := func(args ...string) int64 {
		return balerJSON[report.Summary](t, 0, append([]string{"replay", "-c", r.ConfigFile()}, args...)...).Published
	}
	assert.EqualValues(t, 2, replay("--from", "2024-03-01T23", "--to", "2024-03-02T00"))
	assert.EqualValues(t, 1, replay("--to", "2024-03-01"))
	assert.EqualValues(t, 2, replay())
	r.RequireTable()
}

func TestThinHoursAreToldOfDailyPartitions(t *testing.T) {
	for flags, advised := range map[string]bool{"": true, "--partition-by dt": false, "--flush-size 8kB": false} {
		r := feedtest.NewRig(t)
		r.Land(feedtest.Generate(feedtest.Usual(1))...)
		o := baler(t, 0, append([]string{"replay", "-c", r.ConfigFile()}, strings.Fields(flags)...)...)
		assert.Equal(t, advised, strings.Contains(o.stdout, "partition_by: [dt]"), flags)
	}
}

// twoFeeds has the feeds bad, whose landing area is missing, and good.
func twoFeeds(t *testing.T) project {
	p := project{t, t.TempDir()}
	p.write("baler.yaml", `{listen: "", feeds: {
		bad: &both {landing: bad, table: bad-table, input: {settle: 0s, poll: 1s}, flush: {max_age: 0s}},
		good: {<<: *both, landing: good, table: good-table}}}`)
	p.write("good/dt=2024-03-01/hour=07/a.csv", "event_id\na\n")
	return p
}

func TestAReplayGoesOnPastAFeedInTrouble(t *testing.T) {
	o := baler(t, control.ExitFailed, twoFeeds(t).args("replay")...)
	assert.Contains(t, o.stderr, "feed bad: open the landing area")
	assert.Regexp(t, `^good: (?s:.*)published +1\n`, o.stdout)
}

func TestValidateComparesWithTheTableAndWritesNothing(t *testing.T) {
	p := newProject(t, "columns: [event_id string, n int]")
	assert.Regexp(t, `events: valid.*\n +note +the landing area cannot be reached`, p.run(0, "validate"))
	assert.NoDirExists(t, p.path("table"))
	assert.NoDirExists(t, p.path("baler-state"))

	p.write("landing/dt=2024-03-01/hour=07/a.csv", "event_id,n\na,1\n")
	p.run(0, "replay")
	assert.Equal(t, feed.Validation{Feed: "events", Notes: []string{}}, balerJSON[feed.Validation](t, 0, p.args("validate")...))
	p.configure("\ncolumns: [event_id string, n date]")
	for _, command := range []string{"validate", "replay", "run"} {
		assert.Contains(t, p.run(control.ExitUsage, command), "baler.yaml:2: feeds.events.columns: n is int in the table")
	}
}
