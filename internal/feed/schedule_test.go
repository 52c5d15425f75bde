package feed_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/testing/feedtest"
)

// passAt makes a pass at a time of March 2024, given as "01 22:30:00" in UTC.
func passAt(r *feedtest.Rig, when string) {
	r.T.Helper()
	at, err := time.Parse(time.DateTime, "2024-03-"+when)
	require.NoError(r.T, err)
	r.PassAfter(at.Sub(r.Clock.Now()))
}

// landCopy lands a drop of one row.
func landCopy(r *feedtest.Rig, hour int, id string, amount int) {
	r.Land(feedtest.NewDrop(hour, fmt.Sprint(id, amount, ".csv"), feedtest.Copy(id, amount, fmt.Sprint(amount, ".00"))))
}

func TestOneDropThenSilenceIsPublishedWhenItsHourEnds(t *testing.T) {
	r := feedtest.NewRig(t)
	landCopy(r, 0, "a", 1)
	passAt(r, "01 22:10:00")
	passAt(r, "01 22:59:59")
	require.Empty(t, r.Files())
	assert.InDelta(t, 49*60+59, r.Status().LagSeconds, 0)
	passAt(r, "01 23:00:00")
	r.RequireTable()
	assert.Zero(t, r.Status().LagSeconds)
}

func TestEachDropRestartsTheGrace(t *testing.T) {
	r := feedtest.NewRig(t)
	landCopy(r, 0, "a", 1)
	passAt(r, "01 22:58:00")
	landCopy(r, 0, "b", 1)
	passAt(r, "01 23:02:00")
	passAt(r, "01 23:06:59")
	require.Empty(t, r.Files())
	passAt(r, "01 23:07:00")
	r.RequireTable()
}

func TestMaxAgeEndsTheWaitEvenAcrossARestart(t *testing.T) {
	r := feedtest.NewRig(t, "partition_by: [dt], flush: {max_age: 30m}")
	landCopy(r, 0, "a", 1)
	passAt(r, "01 22:01:00")
	require.NoError(t, r.Close())
	landCopy(r, 0, "b", 1)
	passAt(r, "01 22:30:59")
	require.Empty(t, r.Files())
	passAt(r, "01 22:31:00")
	r.RequireTable()

	landCopy(r, 0, "c", 1)
	passAt(r, "01 22:40:00")
	passAt(r, "01 23:09:59")
	require.Len(t, r.Rows(), 2)
	passAt(r, "01 23:10:00")
	r.RequireTable()
	assert.Len(t, r.Files(), 1, "the day's file is topped up")
}

func TestAFullFileIsPublishedAtOnceAndTheRestWaits(t *testing.T) {
	r := feedtest.NewRig(t, "flush: {size: 20kB}")
	r.Land(feedtest.Generate(feedtest.Shape{Seed: 1, Drops: 10, Hours: 1, Rows: 130})...)
	r.Pass()
	require.NotEmpty(t, r.Files())
	for _, file := range r.Files() {
		assert.InEpsilon(t, 20_000, file.Size, 0.05)
	}
	assert.Positive(t, r.Status().Buffered)
	r.RequireAccounts()
}

func TestCorrectionsWaitForTheirTimeAndComeTogether(t *testing.T) {
	for name, c := range map[string]struct{ keys, before, due string }{
		"by default":         {"", "02 02:59:59", "02 03:00:00"},
		"at another time":    {`flush: {correct_at: "00:15"}`, "03 00:14:59", "03 00:15:00"},
		"every two hours":    {`flush: {correct_every: 2h, correct_at: "03:30"}`, "02 01:29:59", "02 01:30:00"},
		"in the feed's zone": {"timezone: America/New_York", "02 07:59:59", "02 08:00:00"},
	} {
		t.Run(name, func(t *testing.T) {
			r := feedtest.NewRig(t, c.keys)
			landCopy(r, -30, "a", 1)
			landCopy(r, -29, "b", 1)
			r.Replay()
			files := r.Files()
			landCopy(r, -28, "a", 2)
			passAt(r, "02 00:20:00")
			landCopy(r, -28, "b", 3)
			passAt(r, "02 00:50:00")
			passAt(r, c.before)
			require.Equal(t, files, r.Files(), "until then the earlier copy counts")
			require.Equal(t, 2, r.Status().Corrections)
			passAt(r, c.due)
			assert.Equal(t, []string{"16 a 2.00", "17 b 3.00"}, amounts(r))
			assert.Zero(t, r.Status().Corrections)
		})
	}
}

func TestARetryOfABufferedEventNeedsNoCorrection(t *testing.T) {
	r := feedtest.NewRig(t)
	landCopy(r, 0, "a", 1)
	passAt(r, "01 22:58:00")
	landCopy(r, 1, "a", 2)
	passAt(r, "01 23:01:00")
	passAt(r, "01 23:05:00")
	assert.Equal(t, []string{"22 a 2.00"}, amounts(r))
	assert.Zero(t, r.Status().Corrections)
}

func TestCorrectionsThatChangeNothingWriteNothing(t *testing.T) {
	r := feedtest.NewRig(t)
	r.Land(feedtest.NewDrop(0, "a.csv", feedtest.Copy("same", 5, "1.00"), feedtest.Copy("stale", 5, "1.00")))
	r.Replay()
	files := r.Files()
	r.Land(feedtest.NewDrop(1, "b.csv", feedtest.Copy("same", 5, "1.00"), feedtest.Copy("stale", 4, "2.00")))
	assert.EqualValues(t, 2, r.Replay().Duplicates)
	assert.Equal(t, files, r.Files())
}

func TestAClockThatIsSetBackDelaysNoFlushForLong(t *testing.T) {
	r := feedtest.NewRig(t)
	landCopy(r, 0, "a", 1)
	r.Pass()
	r.PassAfter(-365 * 24 * time.Hour)
	r.RequireTable()
}

func TestABufferAtItsBudgetIsFlushedEarly(t *testing.T) {
	r := feedtest.NewRig(t, "flush: {max_buffer: 40kB}")
	r.Land(feedtest.Generate(feedtest.Shape{Seed: 1, Drops: 30, Hours: 1, Rows: 50})...)
	r.Pass()
	assert.NotEmpty(t, r.Files())
	assert.Less(t, r.Status().BufferBytes, int64(40_000))
	r.RequireAccounts()
}
