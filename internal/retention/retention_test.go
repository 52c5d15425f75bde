package retention_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/backfill"
	"github.com/baler/baler/internal/feed"
	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/testing/feedtest"
	"github.com/baler/baler/internal/testing/verifytest"
	"github.com/baler/baler/internal/tombstones"
	"github.com/baler/baler/internal/verify"
)

// The table's days are March 1, of which it has hours 0 and 1, and March 2 and 3.
var (
	march2 = feedtest.Start + 2
	drops  = []feedtest.Drop{
		feedtest.NewDrop(0, "1.csv", feedtest.Copy("a", 1, "1.00"), feedtest.Copy("b", 1, "1.00")),
		feedtest.NewDrop(2, "2.csv", feedtest.Copy("c", 1, "1.00"), feedtest.Copy("a", 2, "2.00")),
		feedtest.NewDrop(30, "3.csv", feedtest.Copy("d", 1, "1.00")),
	}
)

// inEachKind gives a test a feed whose drops have landed, at the last minute at which March 1 is kept.
func inEachKind(t *testing.T, test func(*testing.T, *feedtest.Rig)) {
	for _, keys := range []string{"format: hive", "format: iceberg", "partition_by: [dt]"} {
		t.Run(keys, func(t *testing.T) {
			t.Parallel()
			r := feedtest.NewRig(t, keys, "retention: 3d")
			r.Clock.Set((march2 + 72).In(time.UTC).Add(-time.Minute))
			r.Land(drops...)
			test(t, r)
		})
	}
}

func TestDayGoesOnceAllOfItIsTooOld(t *testing.T) {
	inEachKind(t, func(t *testing.T, r *feedtest.Rig) {
		assert.Nil(t, r.Replay().Retirement)
		r.PassAfter(time.Second)
		assert.Equal(t, []string{"a", "b", "c", "d"}, r.IDs())

		r.Clock.Advance(time.Minute)
		foreseen, err := feed.Validate(t.Context(), r.Config, r.Env)
		require.NoError(t, err)
		rehearsed, err := r.Feed().Replay(t.Context(), backfill.Options{Range: schema.Always, DryRun: true}, nil)
		require.NoError(t, err)
		assert.Equal(t, &report.Retirement{Before: march2, Partitions: 1, Files: 1, Bytes: r.Files()[0].Size}, foreseen.Retirement)
		assert.Equal(t, foreseen.Retirement, rehearsed.Retirement)
		assert.Len(t, r.IDs(), 4)

		r.Pass()
		assert.Equal(t, []string{"c", "d"}, r.IDs())
		assert.NoDirExists(t, filepath.Join(r.Config.Table, "dt=2024-03-01"))
		assert.NoFileExists(t, filepath.Join(r.Config.Table, holdings.Name(march2-24)))
		s := r.Status()
		assert.Equal(t, []any{march2, 2, 0, 0, 0}, []any{*s.RetiredBefore, s.Partitions, s.Lost, s.Removed, s.Withdrawn})
		assert.EqualValues(t, 1, verifytest.RequireSound(r).Total.Accounted.Retired)
	})
}

func TestRetiredEventsStayAway(t *testing.T) {
	for name, mishap := range map[string]func(*feedtest.Rig){
		"a retry": func(r *feedtest.Rig) { r.Land(feedtest.NewDrop(26, "9.csv", feedtest.Copy("b", 5, "5.00"))) },
		"a rebuild": func(r *feedtest.Rig) {
			_, err := r.Feed().Replay(r.T.Context(), backfill.Options{Range: schema.Range{From: feedtest.Start, To: march2 + 47}, Rebuild: true}, nil)
			require.NoError(r.T, err)
		},
		"a lost state and no retention": func(r *feedtest.Rig) { r.LoseState(); r.Configure("retention: 0s") },
		"a lost file":                   func(r *feedtest.Rig) { require.NoError(r.T, r.Table.RemoveAll(r.Files()[0].Path)) },
		"clean-up": func(r *feedtest.Rig) {
			r.Configure("input: {after_publish: delete, retain: 0s}")
			r.Replay()
			assert.Empty(r.T, feedtest.Holders(r.T, "event_id", r.Config.Landing), "retired rows keep no drop")
		},
	} {
		t.Run(name, func(t *testing.T) {
			inEachKind(t, func(t *testing.T, r *feedtest.Rig) {
				r.Clock.Advance(time.Minute)
				assert.Equal(t, 1, r.Replay().Retirement.Partitions)
				mishap(r)
				r.Replay()
				assert.Equal(t, []string{"c", "d"}, r.IDs())
				assert.Zero(t, r.Status().Lost)
				verifytest.RequireSound(r)
			})
		})
	}
}

func TestRowsThatLandForARetiredDay(t *testing.T) {
	inEachKind(t, func(t *testing.T, r *feedtest.Rig) {
		r.Clock.Advance(time.Minute)
		r.Replay()
		r.Land(feedtest.NewDrop(1, "late.csv", feedtest.Copy("new", 1, "1.00"), feedtest.Copy("a", 3, "3.00"), feedtest.Copy("c", 3, "3.00")))
		s := r.Replay()
		assert.Equal(t, []int64{3, 2, 1, 0}, []int64{s.Rows, s.Retired, s.Duplicates, s.Published})
		assert.Equal(t, []string{"c", "d"}, r.IDs())
		assert.Equal(t, "3.00", r.Rows()[0]["amount"], "a correction counts wherever it lands")

		_, err := r.Feed().Replay(t.Context(), backfill.Options{Range: schema.Range{From: feedtest.Start, To: march2 - 1}, Rebuild: true}, nil)
		assert.ErrorContains(t, err, "the days before 2024-03-02 are retired")
		found, err := verify.Run(t.Context(), r.Config, verify.Options{Range: schema.Range{From: feedtest.Start, To: march2 - 1}})
		require.NoError(t, err)
		assert.Equal(t, march2, *found.RetiredBefore)
	})
}

func TestADropThatIsMovedOffARetiredDayIsReadOnlyOnceItDiffers(t *testing.T) {
	inEachKind(t, func(t *testing.T, r *feedtest.Rig) {
		r.Clock.Advance(time.Minute)
		r.Replay()
		early, moved := feedtest.NewDrop(1, "late.csv", feedtest.Copy("new", 1, "1.00")), feedtest.NewDrop(30, "late.csv")
		r.Land(early)
		r.Replay()
		require.NoError(t, os.Rename(filepath.Join(r.Config.Landing, early.Path()), filepath.Join(r.Config.Landing, moved.Path())))
		_, err := r.Feed().Replay(t.Context(), backfill.Options{Range: schema.Range{From: march2, To: march2 + 47}, Rebuild: true}, nil)
		require.NoError(t, err)
		assert.Equal(t, []string{"c", "d"}, r.IDs())
		found, err := verify.Run(t.Context(), r.Config, verify.Options{Range: schema.Always})
		require.NoError(t, err)
		assert.Equal(t, []int64{1, 1}, []int64{found.Mismatches, found.Total.Mismatches[verify.Missing]})

		require.NoError(t, r.Landing.RemoveAll(moved.Path()))
		r.Write(feedtest.NewDrop(30, "again.csv").Path(), early.CSV()+"\n")
		r.Replay()
		assert.Equal(t, []string{"c", "d", "new"}, r.IDs())
		verifytest.RequireSound(r)
	})
}

func TestKeysGoOnceNoRetryCanReachThem(t *testing.T) {
	inEachKind(t, func(t *testing.T, r *feedtest.Rig) {
		r.Replay()
		r.Erase("event_id", "b")
		r.PassAfter(24 * time.Hour)
		stones := func() []string {
			names, _ := filepath.Glob(filepath.Join(r.Config.Table, tombstones.Dir, "*"))
			return names
		}
		assert.Len(t, stones(), 3)
		r.PassAfter(10 * 24 * time.Hour)
		assert.Empty(t, r.IDs())
		assert.Len(t, stones(), 2, "the boundary and the erased key stay")
		r.Land(feedtest.NewDrop(24*12, "late.csv", feedtest.Copy("a", 2, "1.00"), feedtest.Copy("b", 2, "1.00")))
		r.Replay()
		assert.Equal(t, []string{"a"}, r.IDs())
	})
}

func TestRetiredDaysComeBackFromTheirDropsOnceTheBoundaryIsRemoved(t *testing.T) {
	inEachKind(t, func(t *testing.T, r *feedtest.Rig) {
		r.Clock.Advance(time.Minute)
		r.Replay()
		r.Configure("retention: 0s")
		boundaries, _ := filepath.Glob(filepath.Join(r.Config.Table, tombstones.Dir, "*.retired-before"))
		require.NoError(t, os.Remove(boundaries[0]))
		_, err := r.Feed().Replay(t.Context(), backfill.Options{Range: schema.Range{From: feedtest.Start, To: march2 + 47}, Rebuild: true}, nil)
		require.NoError(t, err)
		r.RequireTable()
		verifytest.RequireSound(r)
	})
}

func TestForeignFileOutlastsItsDay(t *testing.T) {
	r := feedtest.NewRig(t)
	r.Land(drops...)
	r.Replay()
	own := filepath.Join(r.Config.Table, r.Files()[0].Path)
	foreign := filepath.Join(filepath.Dir(own), "000000_0.orc")
	require.NoError(t, os.WriteFile(foreign, []byte("ORC"), 0o644))
	r.Configure("retention: 1d")
	r.Clock.Advance(1000 * time.Hour)
	r.Replay()
	assert.FileExists(t, foreign)
	assert.NoFileExists(t, own)
}
