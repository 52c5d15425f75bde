package feed_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/backfill"
	"github.com/baler/baler/internal/feed"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/internal/testing/faults"
	"github.com/baler/baler/internal/testing/feedtest"
)

// A repair is a table in which a rebuild of hours 1 and 2 has every kind of work to do: two
// partitions trade events, one event goes, one gets a new home outside, and one stays with a neighbour.
type repair struct {
	*feedtest.Rig
	machine *faults.Machine
	options backfill.Options
	before  []feedtest.Row
}

func newRepair(t *testing.T, m *faults.Machine) *repair {
	r := &repair{Rig: feedtest.NewRig(t, "dedup: {window: 2h}"), machine: m, options: forced(rebuilding(1, 2))}
	r.Env.Open, r.Env.Intercept, r.Env.Readers = m.Open, m.Intercept, 1
	event := feedtest.Copy
	withdrawn := feedtest.NewDrop(1, "withdrawn.csv", event("goes", 1, "1.00"), event("to 2", 1, "1.00"), event("to 3", 1, "1.00"))
	late := feedtest.NewDrop(1, "late.csv", event("to 1", 1, "1.00"))
	staying := []feedtest.Drop{
		feedtest.NewDrop(0, "a.csv", event("neighbour", 0, "1.00")),
		feedtest.NewDrop(2, "a.csv", event("to 1", 2, "2.00"), event("to 2", 2, "2.00"), event("neighbour", 2, "2.00")),
		feedtest.NewDrop(3, "a.csv", event("to 3", 3, "3.00")),
	}
	r.Land(append(staying, withdrawn)...)
	r.Replay()
	r.Land(late)
	r.Replay()
	withdraw(r.Rig, withdrawn)
	remodel(r.Rig, append(staying, late)...)
	r.before = r.Rows()
	return r
}

// query fails if an event stands twice after an operation that readers could notice.
func (r *repair) query(op faults.Op) error {
	if op.Kind != "rename" && op.Kind != "exchange" && op.Kind != "power cut" {
		return nil
	}
	rows, err := feedtest.ReadTable(r.Table)
	seen := map[string]bool{}
	for _, row := range rows {
		if seen[row["event_id"]] {
			return fmt.Errorf("an event stands twice in %v", rows)
		}
		seen[row["event_id"]] = true
	}
	return err
}

// requireAllOrNothing reports whether the table is rebuilt.
func (r *repair) requireAllOrNothing() bool {
	rebuilt := len(r.Rows()) != len(r.before)
	if rebuilt {
		r.RequireTable()
	} else {
		feedtest.RequireSameRows(r.T, r.before, r.Rows())
	}
	return rebuilt
}

func TestARebuildIsAllOrNothingWhateverFails(t *testing.T) {
	for _, phase := range []string{"throughout", "in the swap", "in a swap without exchange"} {
		t.Run(phase, func(t *testing.T) {
			faults.Sweep(t, 10, func(t *testing.T, m *faults.Machine) {
				m.NoExchange = strings.HasSuffix(phase, "without exchange")
				r := newRepair(t, m)
				f := r.Feed()
				m.Check = r.query
				if phase == "throughout" {
					m.Arm()
				}
				_, failure := f.Replay(t.Context(), r.options, func(p backfill.Progress) {
					if p.Swapping != nil && phase != "throughout" {
						m.Arm()
					}
				})
				if m.Fault.Kills() {
					_ = r.Close()
				}
				m.Mend()

				r.Flush() // any command that takes the lock
				require.True(t, r.requireAllOrNothing() || failure != nil)
				requirePublishedAreTheRows(r.Rig)
				if failure != nil {
					replayWith(r.Rig, r.options)
				}
				require.NoError(t, r.Close())
				m.CutPower()
				r.Replay()
				r.RequireTable()
				r.RequireAccounts()
				require.NotContains(t, r.Log.String(), "published files are gone")
				for _, pattern := range []string{"table/.baler/writers/*/swap", "state/*/scratch"} {
					leftovers, _ := filepath.Glob(filepath.Join(r.Dir, pattern))
					require.Empty(t, leftovers)
				}
			})
		})
	}
}

func TestATakeoverStopsARebuildOrFinishesItsSwap(t *testing.T) {
	counter := faults.New(t)
	r := newRepair(t, counter)
	counter.Arm()
	replayWith(r.Rig, r.options)
	var points []int
	for _, op := range counter.Ops() {
		if op.Changes() && strings.Contains(op.Name+op.To, "/swap") {
			points = append(points, op.N)
		}
	}
	for _, n := range faults.Sample(points, 8) {
		m := faults.New(t)
		r := newRepair(t, m)
		var left []feedtest.File
		m.Check = func(op faults.Op) error {
			if op.N == n { // the holder sleeps here until its lease is over
				env := stage.System(r.Env.Log)
				env.Now = func() time.Time { return r.Clock.Now().Add(time.Hour) }
				rival, err := feed.Open(r.Config, t.TempDir(), env)
				require.NoError(t, err)
				t.Cleanup(func() { _ = rival.Close() })
				require.NoError(t, rival.Attach(t.Context()))
				left = r.Files()
			}
			return r.query(op)
		}
		m.Arm()
		_, err := r.Feed().Replay(t.Context(), r.options, nil)
		m.Mend()
		require.Error(t, err, "operation %d", n)
		require.Equal(t, left, r.Files(), "operation %d", n)

		r.Clock.Advance(2 * time.Hour)
		replayWith(r.Rig, backfill.Options{Range: schema.Always})
		r.requireAllOrNothing()
		requirePublishedAreTheRows(r.Rig)
	}
}
