package pipeline

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/flush"
	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/internal/table"
)

const (
	// mostRounds ends an attempt that never runs out of files to move or partitions to hold back.
	mostRounds = 10_000
	// mostRepairs allows one attempt to meet each kind of damage that the state can have.
	mostRepairs = 3
)

// A Worker is one user of the table: the sidecar's publisher, or a job.
type Worker struct {
	*Pipeline
	// Minds, if it is set, picks the partitions whose setbacks are the worker's own failure.
	Minds func(schema.Hour) bool
	// settings is nil for a worker that goes by the connection's.
	settings *config.Feed
	// The publisher leaves what has failed alone for a poll, and the records of other days to the daily
	// upkeep. A job tries everything once more, and compares them all.
	isPublisher bool
	published   func(def *schema.Table, intent schema.Intent)
	unproven    map[string]time.Time
	// stages serve for as long as the epoch is stagesEpoch.
	stages      *Stages
	stagesEpoch int
}

// NewPublisher returns the worker of a sidecar's passes.
func (p *Pipeline) NewPublisher() *Worker {
	return &Worker{Pipeline: p, isPublisher: true, unproven: map[string]time.Time{}, published: func(def *schema.Table, intent schema.Intent) {
		p.logPublished(slog.LevelInfo, def, intent)
	}}
}

func (p *Pipeline) logPublished(level slog.Level, def *schema.Table, intent schema.Intent) {
	p.Log.Log(context.Background(), level, "published", "partition", def.Layout().Dir(intent.Partition),
		"file", intent.File.Name, "bytes", intent.File.Size, "new_events", intent.Added, "replaces", intent.Replaces)
}

// Config returns the settings that the worker goes by.
func (w *Worker) Config() *config.Feed { return cmp.Or(w.settings, w.Connection().Config) }

// Attempt runs work in the table's turn, and after a failure starts over as after a crash: there is one
// way to recover. It runs the work again if the cause is out of the way by then: a state that was
// repaired, a file that was set aside, or a partition that is now held back.
func (w *Worker) Attempt(ctx context.Context, work func() error) (err error) {
	if err := w.tableTurn.Take(ctx); err != nil {
		return err
	}
	defer w.tableTurn.Give()
	if w.attempts++; w.attempts == 1 {
		w.setbacks.Clear()
	}
	defer func() {
		if w.attempts--; w.settings != nil && w.attachedBy == w.settings { // so that the table is defined by the feed's own settings again
			w.detach(nil)
		}
	}()
	for round, repairs, again := 0, 0, true; again && round < mostRounds && repairs <= mostRepairs; round++ {
		if err = w.prepare(); err == nil {
			err = panics.Catch(work)
		}
		if !stage.Stopped(err) {
			return cmp.Or(err, w.setbacks.Err(w.Minds))
		}
		if stop, is := errors.AsType[interrupted](err); is && stop.by == w.Pipeline {
			again, err = stop.cause == nil, cmp.Or(stop.cause, err)
			continue
		}
		if errors.Is(err, buffer.ErrDamaged) {
			repairs++
		}
		again, err = w.startOver(err)
	}
	return err
}

func (p *Pipeline) prepare() error {
	if err := p.State.RequireHold(); err != nil {
		return err
	}
	if p.attached != nil {
		p.attached.Forget()
	}
	if p.State.Buffer() != nil {
		return nil
	}
	p.Rescan() // opening may repair
	return p.Exclusive(p.State.OpenBuffer)
}

// startOver drops all that is known of the table, and opens the buffer again. It returns the failure to
// report, and whether its cause is out of the way.
func (p *Pipeline) startOver(failure error) (again bool, err error) {
	reopen := func() error {
		p.detach(failure)
		before := p.State.Buffer()
		_ = p.State.CloseBuffer()
		defer func() {
			// A repair can forget drops, and a panic can leave a scan half done.
			if now := p.State.Buffer(); before == nil || now == nil || now.ID() != before.ID() || panics.In(failure) {
				p.Rescan()
			}
		}()
		if err := p.State.RequireHold(); err != nil {
			return err
		}
		if errors.Is(failure, buffer.ErrDamaged) {
			err := p.State.Repair(failure)
			again = err == nil
			return err
		}
		unopened := p.State.OpenBuffer()
		if partition, confined := errors.AsType[*stage.PartitionError](failure); confined {
			again = unopened == nil && p.setbacks.Note(partition) && flush.Block(p.Common, p.State.Buffer(), partition) == nil
		} else if errors.Is(failure, table.ErrChanged) { // which is no cause to report, since it needs only another round
			again = unopened == nil
			return unopened
		}
		return nil
	}
	if err = panics.Catch(func() error { return p.Exclusive(reopen) }); again {
		p.failure = nil
	}
	return again, cmp.Or(err, failure)
}

// interrupted ends work whose stages another worker has had to give up. It does not wrap its cause,
// which has been dealt with already.
type interrupted struct {
	by    *Pipeline
	cause error
}

func (interrupted) Error() string { return "the state was opened again in the middle of the work" }

// Pause gives up the table's turn while it runs a function, and until all who wait have had theirs. It is
// for the work of an Attempt, which must end with any error.
func (w *Worker) Pause(meanwhile func()) (err error) {
	epoch := w.epoch
	w.tableTurn.Give()
	defer func() {
		if w.tableTurn.take(); w.epoch != epoch {
			err = interrupted{w.Pipeline, w.failure}
		}
	}()
	meanwhile()
	return nil
}
