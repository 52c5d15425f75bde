package erase_test

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	icetable "github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/backfill"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/erase"
	"github.com/baler/baler/internal/rejects"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/internal/testing/feedtest"
	"github.com/baler/baler/internal/testing/icebergtest"
	"github.com/baler/baler/internal/testing/verifytest"
	"github.com/baler/baler/internal/tombstones"
	"github.com/baler/baler/internal/verify"
)

// leaver sorts first, so that it is also a bound in footers and manifests.
const leaver = "!leaver-4711"

func event(id, user string) feedtest.Row { return feedtest.Copy(id, 1, "1.00").With("note", user) }

func retryOf(row feedtest.Row) feedtest.Row {
	return feedtest.Copy(row["event_id"], 9, "2.00").With("note", row["note"])
}

var drops = []feedtest.Drop{
	feedtest.NewDrop(0, "1.csv", event("a", leaver), event("b", "stayer"), event("c", leaver), event("d", leaver+"0")),
	feedtest.NewDrop(1, "2.csv", event("e", leaver)),
	feedtest.NewDrop(2, "3.csv", event("f", "stayer"), retryOf(event("a", leaver))),
}

func inEachFormat(t *testing.T, test func(*testing.T, *feedtest.Rig)) {
	for _, format := range []string{"hive", "iceberg"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			r := feedtest.NewRig(t, "format: "+format)
			r.Land(drops...)
			r.Replay()
			test(t, r)
		})
	}
}

// holders does not take the longer value for the leaver's.
func holders(r *feedtest.Rig) []string {
	r.Erase("note", leaver+"0")
	return feedtest.Holders(r.T, leaver, r.Config.Table, r.State)
}

func openRejects(r *feedtest.Rig) (raws []string) {
	require.NoError(r.T, rejects.Open(r.Table, func(e *rejects.Entry) error { raws = append(raws, string(e.Raw)); return nil }))
	return raws
}

func TestNoFileHoldsTheValueAfterwards(t *testing.T) {
	inEachFormat(t, func(t *testing.T, r *feedtest.Rig) {
		r.Land(feedtest.NewDrop(2, "4.csv", event("g", leaver), event("", leaver)))
		r.Pass()
		r.Land(feedtest.NewDrop(3, "5.csv", event("h", leaver), event("i", "stayer")))
		before := strings.Join(feedtest.Holders(t, leaver, r.Config.Table, r.State), " ")
		for _, kind := range []string{".parquet", ".jsonl.gz", "/spool/", map[bool]string{true: ".avro"}[r.Config.IsIceberg()]} {
			require.Contains(t, before, kind, "the search can see into it")
		}

		e := r.Erase("note", leaver, "nobody")
		assert.Equal(t, []int{2, 1, 5, 4, 1, 0}, []int{e.Values, e.Unmatched, e.Events, e.Files, e.Rejects, len(e.Holders)})
		assert.Equal(t, []string{"b", "d", "f", "i"}, r.IDs())
		s := r.Status()
		assert.Equal(t, []int{5, 0, 0, 9}, []int{s.Erased, s.Withdrawn, s.Lost, int(s.Published)})
		found := verifytest.Run(r)
		assert.Equal(t, []int64{0, 5}, []int64{found.Mismatches, found.Total.Accounted.Erased})
		assert.Empty(t, holders(r))
		assert.NotContains(t, r.Log.String(), leaver)
	})
}

func TestErasedEventsStayAway(t *testing.T) {
	rebuild := func(r *feedtest.Rig) {
		_, err := r.Feed().Replay(r.T.Context(), backfill.Options{Range: schema.Range{From: feedtest.Start, To: feedtest.Start + 3}, Rebuild: true}, nil)
		require.NoError(r.T, err)
	}
	for name, mishap := range map[string]func(*feedtest.Rig){
		"a retry": func(r *feedtest.Rig) {
			r.Land(feedtest.NewDrop(30, "9.csv", retryOf(event("c", leaver)), retryOf(event("e", "other"))))
		},
		"a rebuild":    rebuild,
		"a lost state": (*feedtest.Rig).LoseState,
		"a lost file":  func(r *feedtest.Rig) { require.NoError(r.T, r.Table.RemoveAll(r.Files()[0].Path)) },
		"clean-up": func(r *feedtest.Rig) {
			r.Configure("input: {after_publish: delete, retain: 0s}")
			r.Replay()
			assert.Empty(r.T, feedtest.Holders(r.T, leaver, r.Config.Landing), "erased rows and rejects keep no drop")
		},
	} {
		t.Run(name, func(t *testing.T) {
			inEachFormat(t, func(t *testing.T, r *feedtest.Rig) {
				r.Land(feedtest.NewDrop(0, "bad.csv", event("", leaver)))
				r.Erase("note", leaver)
				mishap(r)
				r.Replay()
				assert.Equal(t, []string{"b", "d", "f"}, r.IDs())
				assert.Empty(t, openRejects(r))
				s := r.Status()
				assert.Equal(t, []int{3, 0, 0, 0}, []int{s.Erased, s.Withdrawn, s.Lost, s.LostRejects})
				assert.Zero(t, verifytest.Run(r).Mismatches)
				assert.Empty(t, holders(r))
			})
		})
	}
}

func TestLaterEventWithTheValueIsNew(t *testing.T) {
	inEachFormat(t, func(t *testing.T, r *feedtest.Rig) {
		r.Erase("note", leaver)
		r.Land(feedtest.NewDrop(1, "9.csv", event("z", leaver)))
		r.Replay()
		assert.Equal(t, []string{"b", "d", "f", "z"}, r.IDs())
	})
}

func TestOnlyMatchingRowGroupsAreEncoded(t *testing.T) {
	r := feedtest.NewRig(t, "flush: {size: 40kB}")
	var rows []feedtest.Row
	for i := range 6000 {
		rows = append(rows, event(fmt.Sprint("e", i*7919), fmt.Sprint("u", i)))
	}
	r.Land(feedtest.NewDrop(0, "1.csv", rows...))
	r.Replay()
	before := r.Files()
	require.Greater(t, len(before), 1)
	r.Erase("note", "u17")
	r.Model.Deleted = []string{rows[17]["event_id"]}
	r.RequireTable()
	assert.Len(t, slices.DeleteFunc(r.Files(), func(f feedtest.File) bool { return slices.Contains(before, f) }), 1)
}

func TestValuesAreReadAsADropsAre(t *testing.T) {
	r := feedtest.NewRig(t)
	r.Land(feedtest.NewDrop(0, "1.csv", feedtest.Copy("a", 1, "7.50"), feedtest.Copy("b", 1, "75.00"), feedtest.Copy("c", 1, "")))
	r.Replay()
	for _, wrong := range []erase.Options{{Column: "amount", Values: []string{"x"}}, {Column: "amount", Values: []string{"7.501"}}, {Column: "amount", Values: []string{""}}, {Column: "dt", Values: []string{"x"}}} {
		_, err := r.Feed().Erase(t.Context(), wrong, nil)
		assert.True(t, stage.Is[*config.Error](err), "%v: %v", wrong, err)
	}
	assert.Equal(t, 1, r.Erase("Amount", " 7.5").Events)
	assert.Equal(t, []string{"b", "c"}, r.IDs())
}

func TestRejectsAreJudgedByTheirColumn(t *testing.T) {
	r := feedtest.NewRig(t)
	stay := []string{",7,,,1.00,8", "x,eu,never,,7,", "short,77,a-7"}
	r.Write(drops[0].Path(), "event_id,region,ingestion_ts,event_ts,amount,note\nok,eu,,,1.00,8\n"+strings.Join(stay, "\n")+"\n,eu,,,1.00,7\ny,eu,never,,1.00,7\nshort,7\n")
	r.Replay()
	e := r.Erase("note", "7")
	assert.Equal(t, []any{3, []string{drops[0].Path() + ", line 8"}}, []any{e.Rejects, e.Guessed})
	assert.Equal(t, stay, openRejects(r))
}

func TestWhatWasSetAside(t *testing.T) {
	damage := func(r *feedtest.Rig) {
		name := filepath.Join(r.Config.Table, r.Files()[0].Path)
		content, err := os.ReadFile(name)
		require.NoError(r.T, errors.Join(err, os.WriteFile(name, content[:len(content)-9], 0o644)))
	}
	t.Run("goes", func(t *testing.T) {
		inEachFormat(t, func(t *testing.T, r *feedtest.Rig) {
			damage(r)
			assert.Len(t, r.Erase("note", leaver).SetAside, 1)
			assert.Equal(t, []string{"b", "d", "f"}, r.IDs())
			assert.Empty(t, holders(r))
		})
	})
	t.Run("stays while it is an only copy", func(t *testing.T) {
		inEachFormat(t, func(t *testing.T, r *feedtest.Rig) {
			damage(r)
			require.NoError(t, r.Landing.RemoveAll(drops[0].Path()))
			e := r.Erase("note", leaver)
			require.Len(t, e.Holders, 2)
			assert.Equal(t, "partition", e.Holders[0].Kind)
			assert.FileExists(t, e.Holders[1].Place)
			_, err := r.Feed().Replay(t.Context(), backfill.Options{Range: schema.Always, AcceptLoss: true}, nil)
			require.NoError(t, err)
			assert.Equal(t, []string{e.Holders[1].Place}, r.Erase("note", leaver).SetAside)
		})
	})
}

func TestRetriesOfARemovedPartitionAreScrubbed(t *testing.T) {
	r := feedtest.NewRig(t)
	r.Land(drops[0])
	r.Replay()
	require.NoError(t, r.Table.RemoveAll(path.Dir(r.Files()[0].Path)))
	require.NoError(t, r.Landing.RemoveAll(drops[0].Path()))
	r.Land(feedtest.NewDrop(5, "9.csv", retryOf(event("a", leaver)), retryOf(event("b", "stayer"))))
	r.Replay()
	require.NotEmpty(t, feedtest.Holders(t, leaver, r.State))
	r.Erase("note", leaver)
	assert.Empty(t, feedtest.Holders(t, leaver, r.State))

	r.Land(drops[0])
	r.Replay()
	at := slices.IndexFunc(r.Rows(), func(row feedtest.Row) bool { return row["event_id"] == "b" })
	assert.Equal(t, "2.00", r.Rows()[at]["amount"], "the other retry has waited")
}

func TestEventOfAScrubbedRetryStaysAway(t *testing.T) {
	for name, mishap := range map[string]func(*feedtest.Rig){"same state": func(*feedtest.Rig) {}, "lost state": (*feedtest.Rig).LoseState} {
		t.Run(name, func(t *testing.T) {
			r, _, _ := withAScrubbedRetry(t)
			mishap(r)
			r.Pass()
			r.Replay()
			assert.Equal(t, []string{"b"}, r.IDs())
			assert.Zero(t, r.Status().Lost)
			verified, err := verify.Run(t.Context(), r.Config, verify.Options{Range: schema.Always})
			require.NoError(t, err)
			assert.Zero(t, verified.Mismatches)
		})
	}
}

func TestScrubbedRetryStillWinsIfItsPartitionIsPutBack(t *testing.T) {
	r, partition, kept := withAScrubbedRetry(t)
	require.NoError(t, os.Rename(kept, partition))
	r.Replay()
	r.RequireTable()
	assert.Equal(t, 1, r.Erase("note", leaver).Events, "an earlier copy would hide the event from the next erasure")
}

// withAScrubbedRetry returns the folder of a removed partition, and where that is now. Only a retry of its event a had the erased value.
func withAScrubbedRetry(t *testing.T) (r *feedtest.Rig, partition, kept string) {
	r = feedtest.NewRig(t)
	r.Land(feedtest.NewDrop(0, "1.csv", event("a", "stayer"), event("b", "stayer")))
	r.Replay()
	partition, kept = filepath.Join(r.Config.Table, path.Dir(r.Files()[0].Path)), filepath.Join(r.Dir, "kept")
	require.NoError(t, os.Rename(partition, kept))
	r.Land(feedtest.NewDrop(5, "2.csv", retryOf(event("a", leaver))))
	require.Contains(t, r.Erase("note", leaver).Holders[0].Why, "erase again")
	require.Empty(t, feedtest.Holders(t, leaver, r.State))
	return r, partition, kept
}

func TestPartitionThatIsHeldBackIsNamed(t *testing.T) {
	r := feedtest.NewRig(t)
	r.Land(drops...)
	r.Replay()
	stray := filepath.Join(r.Config.Table, path.Dir(r.Files()[0].Path), "notes.txt")
	require.NoError(t, os.WriteFile(stray, []byte("hello"), 0o644))
	e := r.Erase("note", leaver)
	require.Len(t, e.Holders, 1)
	assert.Equal(t, []any{1, "partition", "dt=2024-03-01/hour=22"}, []any{e.Events, e.Holders[0].Kind, e.Holders[0].Place})
	require.NoError(t, os.Remove(stray))
	assert.Equal(t, 2, r.Erase("note", leaver).Events)
}

func TestSnapshotsOutlastAnErasureUntilTheyExpire(t *testing.T) {
	r := feedtest.NewRig(t, "format: iceberg")
	r.Land(drops...)
	r.Replay()
	engine := icebergtest.Engine{T: t, Dir: r.Config.Table}
	before, snapshot := r.Files(), engine.Current()
	e, err := r.Feed().Erase(t.Context(), erase.Options{Column: "note", Values: []string{leaver}}, func(int, int) {})
	require.NoError(t, err)
	assert.Positive(t, e.Snapshots)
	assert.WithinDuration(t, time.Now().Add(r.Config.Iceberg.KeepSnapshots.Duration), e.ExpireAt, time.Hour)
	for _, file := range before {
		assert.FileExists(t, filepath.Join(r.Config.Table, file.Path), "a query may be reading it")
	}

	engine.SetCurrent(snapshot)
	assert.EqualValues(t, 3, verifytest.Run(r).Total.Mismatches[verify.Unerased])
	r.Replay()
	assert.Equal(t, []string{"b", "d", "f"}, r.IDs(), "a rollback is undone")

	engine.Update(icetable.NewSetSnapshotRefUpdate("audit", snapshot, icetable.TagRef, 0, 0, 0))
	e = r.Erase("note", leaver)
	require.Len(t, e.Holders, 1)
	assert.Equal(t, "the tag audit", e.Holders[0].Place)
}

func TestFilesOfAnotherEngine(t *testing.T) {
	r := feedtest.NewRig(t, "format: iceberg")
	r.Land(drops...)
	r.Replay()
	engine := icebergtest.Engine{T: t, Dir: r.Config.Table}
	engine.Rewrite()
	engine.Delete(icebergtest.MergeOnRead, "event_id", "a", "b")
	e := r.Erase("note", leaver)
	assert.Equal(t, []string{"d", "f"}, r.IDs())
	assert.Equal(t, []int{2, 2, 2, 0}, []int{e.Events, r.Status().Erased, r.Status().Withdrawn, r.Status().Lost})
	require.NotEmpty(t, e.Holders)
	assert.Contains(t, e.Holders[0].Why, "orphan files")
}

func TestValueInARowThatAnEngineHasDeletedIsNamed(t *testing.T) {
	r := feedtest.NewRig(t, "format: iceberg")
	r.Land(drops[0])
	r.Replay()
	icebergtest.Engine{T: t, Dir: r.Config.Table}.Delete(icebergtest.MergeOnRead, "event_id", "a", "c")
	assert.Equal(t, r.Files()[0].Path, r.Erase("note", leaver).Holders[0].Place)
}

func TestEventOfAnErasedRejectStaysAway(t *testing.T) {
	inEachFormat(t, func(t *testing.T, r *feedtest.Rig) {
		r.Land(feedtest.NewDrop(1, "bad.csv", event("x", leaver).With("amount", "N/A"), event("b", leaver).With("amount", "N/A")))
		r.Erase("note", leaver)
		r.Land(feedtest.NewDrop(5, "good.csv", event("x", leaver)))
		r.Replay()
		r.LoseState()
		_, err := r.Feed().Replay(t.Context(), backfill.Options{Range: schema.Range{From: feedtest.Start, To: feedtest.Start + 5}, Rebuild: true}, nil)
		require.NoError(t, err)
		assert.Equal(t, []string{"b", "d", "f"}, r.IDs(), "an event that stands with another value is spared")
	})
}

func TestRetryFromBeyondTheWindowStaysAway(t *testing.T) {
	inEachFormat(t, func(t *testing.T, r *feedtest.Rig) {
		r.Erase("note", leaver)
		r.Land(feedtest.NewDrop(100, "late.csv", event("c", leaver), event("z", "stayer")), feedtest.NewDrop(900, "later.csv", event("c", leaver)))
		r.Replay()
		assert.Equal(t, []string{"b", "d", "f", "z"}, r.IDs())
		r.LoseState()
		_, err := r.Feed().Replay(t.Context(), backfill.Options{Range: schema.Range{From: feedtest.Start + 100, To: feedtest.Start + 900}, Rebuild: true}, nil)
		require.NoError(t, err)
		assert.Equal(t, []string{"b", "d", "f", "z"}, r.IDs())
		assert.Empty(t, verifytest.Run(r).Total.Mismatches)
	})
}

func TestDamagedTombstoneHoldsBackOnlyTheRowsNearIt(t *testing.T) {
	inEachFormat(t, func(t *testing.T, r *feedtest.Rig) {
		r.Erase("note", leaver)
		stones, _ := filepath.Glob(filepath.Join(r.Config.Table, tombstones.Dir, "*.erased"))
		require.NoError(t, os.WriteFile(stones[0], make([]byte, 36), 0o644))
		r.Land(feedtest.NewDrop(3, "near.csv", retryOf(event("c", leaver))), feedtest.NewDrop(200, "far.csv", event("z", "stayer")))
		_, err := r.Feed().Replay(t.Context(), backfill.Options{Range: schema.Always}, nil)
		assert.ErrorContains(t, err, "does not match its checksum")
		assert.Equal(t, []string{"b", "d", "f", "z"}, r.IDs())
	})
}

func TestTableFromBeforeAnErasureIsReported(t *testing.T) {
	r, backup := feedtest.NewRig(t), t.TempDir()
	r.Land(drops...)
	r.Replay()
	require.NoError(t, errors.Join(r.Close(), os.CopyFS(backup, os.DirFS(r.Config.Table))))
	r.Erase("note", leaver)
	require.NoError(t, errors.Join(r.Close(), os.RemoveAll(r.Config.Table), os.CopyFS(r.Config.Table, os.DirFS(backup))))
	r.Replay()
	assert.Contains(t, r.Log.String(), "erased events are back; erase again")
}
