package feed_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/backfill"
	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/testing/feedtest"
)

// spoolDamage harms the spool files that have rows of the drop named "bad".
var spoolDamage = map[string]func(wreck){
	"missing": func(w wreck) {
		require.NoError(w.T, w.Close())
		for _, name := range w.spoolsOf("bad") {
			require.NoError(w.T, os.Remove(name))
		}
	},
	"cut": func(w wreck) {
		require.NoError(w.T, w.Close())
		for _, name := range w.spoolsOf("bad") {
			require.NoError(w.T, os.Truncate(name, 40))
		}
	},
	"spoilt while baler runs": func(w wreck) { w.spoil() },
}

// route has all rows routed, by making an hour due that nothing else lands in.
func (w wreck) route() { w.publish(tied(0, "due", "due")) }

func TestTheRowsOfADamagedSpoolFileAreReadAgainInTheirPlace(t *testing.T) {
	for name, damage := range spoolDamage {
		for _, routed := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, routed: %t", name, routed), func(t *testing.T) {
				w := newWreck(t)
				w.publish(tied(0, "first", "p"))
				before, after := tied(7, "before", "a", "b"), tied(9, "after", "b", "c")
				w.buffer(before, tied(8, "bad", "a", "b", "c", "d", "e", "f", "g", "h", "p", ""), after)
				if routed {
					w.route() // which copies retries of several drops into one file
				} else {
					withdraw(w.Rig, before, after)
				}
				damage(w)
				w.requireWhole()
				w.RequireAccounts()
				assert.EqualValues(t, 1, w.openRejects())
				assert.NotContains(t, w.Log.String(), "rebuilding")
				assert.Equal(t, name != "missing", len(w.files("damaged/spool/*")) > 0)
			})
		}
	}
}

func TestADamagedSpoolFileCostsOnlyItsRows(t *testing.T) {
	for name, damage := range spoolDamage {
		for _, routed := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, routed: %t", name, routed), func(t *testing.T) {
				w := newWreck(t)
				bad, after := tied(8, "bad", "b", "c"), tied(8, "after", "d")
				if w.buffer(tied(8, "before", "a"), bad, after); routed {
					w.route()
				}
				w.deleteDrops()
				damage(w)
				w.finish()
				assert.Len(t, w.Rows(), len(w.Model.Rows())-2)
				assert.Equal(t, 2, w.Status().Lost)
				assert.Contains(t, w.Log.String(), "cannot be restored")

				w.Write(bad.Path(), bad.CSV())
				w.Write(after.Path(), after.CSV()) // without it, ties with its rows stay undecided
				w.finish()
				w.RequireTable()
				w.RequireAccounts()
				assert.Zero(t, w.Status().Lost)
			})
		}
	}
}

func TestALostEventKeepsItsHome(t *testing.T) {
	w := newWreck(t)
	w.buffer(tied(8, "bad", "a", "b"))
	w.route()
	w.deleteDrops()
	spoolDamage["missing"](w)
	w.buffer(tied(9, "retry", "a"))
	w.finish()
	assert.Contains(t, w.Rows(), tied(9, "retry", "a").Rows[0].With("dt", (feedtest.Start+8).Date()).With("hour", (feedtest.Start+8).Clock()))
	assert.Equal(t, 1, w.Status().Lost)
}

func TestALostCorrectionIsReadAgainOrReported(t *testing.T) {
	for _, dropsStay := range []bool{false, true} {
		w := newWreck(t)
		w.publish(tied(0, "first", "a", "b"))
		w.publish(tied(1, "bad", "a", "c", "d"))
		if w.spoil(); dropsStay {
			w.requireWhole()
			w.RequireAccounts()
			continue
		}
		w.deleteDrops()
		w.finish()
		assert.Equal(t, 1, w.Status().Lost)
	}
}

func TestADamagedBatchCostsASalvageOnlyThatBatch(t *testing.T) {
	for _, dropsStay := range []bool{false, true} {
		w := newWreck(t)
		w.Land(tied(0, "a", "a"), tied(0, "bad", "b", "c"), tied(0, "d", "d"))
		w.Pass()
		w.spoil()
		if w.loseDatabase(); dropsStay {
			w.requireWhole()
			w.RequireAccounts()
			continue
		}
		w.deleteDrops()
		w.finish()
		assert.Len(t, w.Rows(), 2)
		assert.Equal(t, 2, w.Status().Lost)
		assert.Len(t, w.files("damaged/spool/*"), 1)
	}
}

func TestTheSoundBatchesOfADropDoNotPayForItsDamagedOne(t *testing.T) {
	large := tied(8, "large")
	for i := range 40_000 {
		large.Rows = append(large.Rows, feedtest.Copy(fmt.Sprint(i), 1, "1.00"))
	}
	large.Rows[0] = tied(8, "bad", "first").Rows[0]
	for _, databaseStays := range []bool{false, true} {
		w := newWreck(t)
		w.buffer(large)
		w.deleteDrops()
		if w.spoil(); !databaseStays {
			w.loseDatabase()
		}
		w.finish()
		published := len(w.Rows())
		assert.True(t, 0 < published && published < len(large.Rows), published)
		assert.Equal(t, len(large.Rows)-published, w.Status().Lost)
	}
}

func TestReadingADamagedSpoolRepairsNothing(t *testing.T) {
	w := newWreck(t)
	w.buffer(tied(0, "bad", "a"))
	w.spoil()
	before := w.Status().Counts
	assert.EqualValues(t, 1, replayWith(w.Rig, backfill.Options{Range: feedtest.Hours(0, 0), DryRun: true}).Published)
	assert.Equal(t, before, w.Status().Counts)

	require.NoError(t, w.Close())
	require.NoError(t, os.Truncate(w.files("spool/*")[0], 40))
	_, err := report.ReadOverview(w.state, w.Config, w.Env)
	require.ErrorIs(t, err, buffer.ErrDamaged)
	assert.Len(t, w.files("spool/*"), 1)
	assert.Empty(t, w.files("damaged"))
}

func TestRowsThatWereLostBeforeTheyHadAHomeKeepTheirPlaceInItsRecord(t *testing.T) {
	w := newWreck(t)
	w.buffer(tied(7, "before", "a"), tied(8, "bad", "a"))
	spoolDamage["missing"](w)
	w.requireWhole()
	require.NoError(t, w.Table.RemoveAll(w.Files()[0].Path))
	w.Replay()
	w.requireWhole()
}
