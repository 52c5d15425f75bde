package compact

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/lease"
	"github.com/baler/baler/internal/testing/faults"
)

// sweep fails an action at each operation. Where folders are exchanged, no row may be away either.
func sweep(t *testing.T, noExchange bool, action Action, keep time.Duration) {
	faults.Sweep(t, 30, func(t *testing.T, m *faults.Machine) {
		r := newRig(t)
		r.fill("dt=1", 2)
		r.write("dt=1/other.csv", "id,town\n9,unmerged\n")
		original, rows := r.tree(true), r.rows()
		r.env.Open, m.NoExchange, r.Keep.Duration = m.Open, noExchange, keep
		if action == Undo {
			r.must(Apply)
		}
		m.Check = func(faults.Op) error {
			now := r.rows()
			if len(slices.Compact(slices.Clone(now))) < len(now) || !noExchange && !slices.Equal(now, rows) {
				return fmt.Errorf("a reader finds %q", now)
			}
			return nil
		}
		m.Arm()
		_, err := r.try(action)
		m.Mend()
		if err == nil {
			require.Equal(t, rows, r.rows(), "after a run that reported no failure")
		}

		r.wait(2 * lease.Term)
		r.must(action)
		m.CutPower()
		require.Equal(t, rows, r.rows())
		r.wait(2 * lease.Term)
		if action == Apply {
			require.Equal(t, 2, r.must(Apply).Before.Files)
		}
		r.must(Undo)
		if keep > 0 {
			assert.Equal(t, original, r.tree(true))
		} else {
			assert.Len(t, r.tree(true), 2)
		}
	})
}

func TestSweep(t *testing.T) {
	for _, noExchange := range []bool{false, true} {
		name := map[bool]string{false: "exchange", true: "renames"}[noExchange]
		t.Run(name+"/compact", func(t *testing.T) { sweep(t, noExchange, Apply, time.Hour) })
		t.Run(name+"/undo", func(t *testing.T) { sweep(t, noExchange, Undo, time.Hour) })
	}
	t.Run("expire", func(t *testing.T) { sweep(t, false, Apply, 0) })
}

func TestRecoveryRevertsWhatNoReaderSaw(t *testing.T) {
	r, m := newRig(t), faults.New(t)
	r.fill("p", 2)
	r.env.Open = m.Open
	r.before("intent.json", func() {
		m.Fault, m.N = faults.Crash, 2 // just after the swap is recorded
		m.Arm()
	})
	_, err := r.try(Apply)
	require.ErrorIs(t, err, faults.ErrInjected)
	m.Mend()

	require.NoError(t, os.RemoveAll(r.path("p")))
	r.write("p/overwritten.csv", "id,place\n0,p\n")
	r.wait(2 * lease.Term)
	assert.Contains(t, said(r.must(Preview)), "interrupted")
	assert.Contains(t, said(r.must(Apply)), "reverted an interrupted run")
	assert.Equal(t, map[string]string{"p/overwritten.csv": "id,place\n0,p\n"}, r.tree(true))
}
