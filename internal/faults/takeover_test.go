package faults_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/faults"
	"github.com/baler/baler/internal/feed"
	"github.com/baler/baler/writer"
)

// contested is a top-up and a correction, both due in one pass.
var contested = scenario{keys: "flush: {grace: 0s, correct_every: 0s}", scene: func(tr *trial) {
	tr.publish(drop(0, 1, 0, 5), drop(1, 1, 10, 15))
	tr.stop()
	tr.Land(drop(0, 2, 5, 8), drop(2, 2, 12, 14))
}}

// A takeover has a baler pause after its operation number pause, while a rival with another state
// takes the table and replaces the same files. The first wakes after the rival's step number wake.
type takeover struct{ pause, wake int }

// run returns how many operations the first baler made, and how many steps the rival.
func (o takeover) run(t *testing.T) (ops, steps int) {
	tr := newTrial(t, faults.New(t), contested)
	tr.scene(tr)
	paused, woken, done := make(chan struct{}), make(chan struct{}), make(chan struct{})
	wake := sync.OnceFunc(func() { close(woken); <-done })
	defer wake()
	tr.machine.Check = func(op faults.Op) error {
		if op.N > o.pause && op.Err == nil && op.Kind == "rename" && strings.HasSuffix(op.Name, ".staged") {
			return fmt.Errorf("it has published %s after the takeover", op.To)
		}
		err := tr.reader.after(op)
		if op.N == o.pause {
			close(paused)
			<-woken
		}
		return err
	}
	tr.machine.Arm()
	go func() {
		defer close(done)
		_ = tr.pass(time.Minute)
	}()
	select {
	case <-paused:
	case <-done:
	}

	tr.Clock.Advance(2 * time.Minute)
	tr.Land(drop(0, 3, 20, 23), drop(3, 3, 13, 15))
	rival, holds := faults.New(t), false
	rival.Check = func(op faults.Op) error {
		err := tr.reader.after(op)
		if holds && isStep(op) && op.Tree == tr.Config.Table {
			if steps++; steps == o.wake {
				wake()
			}
		}
		return err
	}
	second := tr.open(rival, tr.State+"-2")
	closeSecond := sync.OnceValue(second.Close)
	defer closeSecond()
	require.NoError(t, second.Attach(t.Context()))
	holds = true
	if second.Pass(t.Context()) != nil { // a file may have taken its final name under the rival's eyes
		require.NoError(t, second.Pass(t.Context()))
	}
	wake()
	tr.RequireTable()
	tr.machine.Mend()
	ops = len(tr.machine.Ops())
	require.ErrorAs(t, tr.pass(time.Second), new(*writer.LockedError))

	require.NoError(t, closeSecond())
	tr.machine.Check = tr.reader.after
	tr.recover()
	return ops, steps
}

// isStep picks the listings of a partition and the renames, between which all interleavings are alike.
func isStep(op faults.Op) bool {
	return op.Kind == "rename" || (op.Kind == "list" || op.Kind == "mkdir") && strings.Contains(op.Name, "hour=")
}

// open opens the feed as another process would.
func (tr *trial) open(m *faults.Machine, state string) *feed.Feed {
	env := tr.Env
	env.Open, env.Intercept = m.Open, m.Intercept
	f, err := feed.Open(tr.Config, state, env)
	require.NoError(tr.T, err)
	return f
}

func TestAPausedBalerPublishesNothingAfterATakeover(t *testing.T) {
	ops, _ := takeover{pause: 1 << 30}.run(t)
	_, steps := takeover{pause: 1}.run(t)
	var all []takeover
	for pause := 1; pause <= ops; pause++ {
		for wake := range steps + 1 {
			all = append(all, takeover{pause, wake})
		}
	}
	some := faults.Sample(all, 40)
	t.Logf("%d of %d takeovers tried: a pause after each of %d operations, and %d moments to wake", len(some), len(all), ops, steps+1)
	for _, o := range some {
		t.Run(fmt.Sprintf("pause-%d-wake-%d", o.pause, o.wake), func(t *testing.T) {
			t.Parallel()
			o.run(t)
		})
	}
}
