// Package backfill replays a range of the landing area to its end, for real or as a dry run, and
// rebuilds partitions from their drops.
package backfill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/flush"
	"github.com/baler/baler/internal/intake"
	"github.com/baler/baler/internal/pipeline"
	"github.com/baler/baler/internal/rejects"
	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/internal/storage"
)

// Options say what to replay, and how.
type Options struct {
	// Range selects landing folders or, to Rebuild, partitions.
	Range schema.Range `json:"range"`
	// Rebuild makes the partitions again from the drops as they now are. Force lets it do so
	// although drops are gone.
	Rebuild bool `json:"rebuild,omitempty"`
	Force   bool `json:"force,omitempty"`
	// AcceptLoss writes off what the range's partitions have lost, and no drop can restore.
	AcceptLoss bool `json:"accept_loss,omitempty"`
	// DryRun leaves the table, the state and the landing area as they are.
	DryRun bool `json:"dry_run,omitempty"`
	// Throttle is the most calls a second on the landing area and the table together, or 0.
	Throttle float64 `json:"throttle,omitempty"`
}

// A replay reads a range of the landing area to its end.
type replay struct {
	Options
	job *pipeline.Job
	// Stages, walker and unread belong to the attempt under way, and each attempt sets them anew.
	*pipeline.Stages
	walker *ingest.Landing
	unread ingest.Unread
	pace   pace

	progress Progress
	// began is when the attempt under way started.
	began time.Time
	// flushed is the moment whose rows were last flushed.
	flushed buffer.Moment
	// open are the hours of the drops that their writers had not closed.
	open       []schema.Hour
	rebuilt    *report.Rebuilt
	retirement *report.Retirement
	// received, if it is set, is told of each reading.
	received func(*buffer.Receipt)
	// accepted and acceptedRejects count what was written off.
	accepted, acceptedRejects int
	// passed, if it is set, is called with the first partition that the remaining drops can still change.
	passed func(before schema.Hour) error
}

// Replay takes every unread drop in a range as it is, restores what the range's partitions have
// lost, and flushes. It can be interrupted and run again. show may be nil.
func Replay(ctx context.Context, job *pipeline.Job, options Options, show func(Progress)) (*report.Summary, error) {
	r := &replay{Options: options, job: job, pace: pace{outermost: job, besideSidecar: job.Vitals().Running, show: show}}
	if r.pace.besideSidecar {
		r.pace.groupDrops = dropsInTurn
	}
	if options.Throttle > 0 {
		ctx = storage.Throttle(ctx, rate.NewLimiter(rate.Limit(options.Throttle), 1))
		r.pace.groupDrops = int(min(dropsInTurn, 1+2*options.Throttle))
	}
	if options.DryRun {
		return r.rehearse(ctx)
	}
	return r.run(ctx)
}

func (r *replay) def() *schema.Table { return r.Buffer.Table() }

// attach starts an attempt. It leaves Stages nil if there is neither a table nor a row to make one of.
func (r *replay) attach(ctx context.Context) error {
	cfg, landing := r.job.Config(), storage.In(ctx, r.job.Connection().Landing)
	if err := storage.RequireRoot(landing); errors.Is(err, storage.ErrEmpty) { // a bucket looks like this once all its drops are cleaned up
		r.job.Log.Warn("the landing area has no objects: check its name", "landing", landing.String())
	} else if err != nil {
		return fmt.Errorf("open the landing area: %w", err)
	}
	r.began, r.walker = r.job.Now(), ingest.NewLanding(landing, cfg, cfg.Zone(), r.job.Now, r.job.Log)
	stages, err := r.job.Attach(ctx, r.walker.Walk(r.Range, allDrops))
	if r.Stages = stages; stages == nil {
		if err == nil {
			r.job.Log.Warn("nothing is read, since the feed names no columns and no drop has a row to take them from")
		}
		return err
	}
	r.walker.UseFolders(r.Config.Input.Folders)
	r.job.Minds = r.touched()
	moment, err := r.Buffer.Moment()
	r.unread = moment.Unread
	return err
}

func (r *replay) run(ctx context.Context) (*report.Summary, error) {
	s, err := r.job.Summarize(ctx, func() error {
		if err := r.attach(ctx); err != nil || r.Stages == nil {
			return err
		}
		if r.Rebuild {
			return r.rebuild(ctx)
		}
		err := r.load(ctx, r.walker.Walk(r.Range, r.unread))
		if stage.Stopped(err) {
			return err
		}
		return cmp.Or(r.finish(ctx, err == nil), err)
	})
	if s != nil {
		s.Rebuilt, s.Retirement, s.Accepted, s.AcceptedRejects = r.rebuilt, r.retirement, r.accepted, r.acceptedRejects
		s.CountOnlyNewRejects()
		s.NotDrops, s.NotDrop = r.walker.NotDrops()
		s.RejectLosses = slices.DeleteFunc(s.RejectLosses, func(l rejects.Loss) bool { return !l.Within(r.Range, r.job.Config().Input.Folders) })
		s.Losses = slices.DeleteFunc(s.Losses, func(l report.Loss) bool { return r.Stages != nil && !r.partitions().Has(l.Partition) })
		for _, loss := range s.Losses {
			s.Unrestored += loss.Size()
		}
	}
	return s, err
}

// partitions returns the partitions that the replay's range touches.
func (r *replay) partitions() schema.Range {
	return schema.Range{From: r.def().Layout().Partition(r.Range.From), To: r.Range.To}
}

// unwatched returns the partitions that the replay may fill from folders beyond input.horizon.
func (r *replay) unwatched() schema.Range {
	filled := r.partitions()
	if r.def().PartitionFrom != "" {
		filled = schema.Always
	}
	return schema.Range{From: filled.From, To: min(filled.To, r.Config.Input.FirstWatched(r.Now(), r.Config.Zone())-1)}
}

// load publishes what the range's partitions have lost, and what some unread drops hold.
func (r *replay) load(ctx context.Context, unread intake.Drops) error {
	defer r.job.Reserve(flush.Reservation{Loading: []schema.Range{r.unwatched()}})()
	if err := r.measure(ctx, unread); err != nil {
		return err
	}
	if _, err := r.Inventory.Compare(ctx, r.partitions()); err != nil {
		return err
	}
	if err := r.Mender.TryAgain(ctx, r.partitions(), true); err != nil {
		return err
	}
	skipped := r.drain(ctx, unread, nil)
	if stage.Stopped(skipped) {
		return skipped
	}
	// The drops that were just found may be those of a removed partition, under other names.
	if r.progress.Drops > 0 {
		if err := r.Mender.TryAgain(ctx, r.partitions(), true); err != nil {
			return err
		}
		if err := r.flushInTurns(ctx, r.touched()); err != nil {
			return err
		}
	}
	if err := r.Flusher.FinishErasures(ctx); err != nil {
		return err
	}
	// Only a replay that has skipped no drop accepts a loss.
	accept := schema.Never
	if r.AcceptLoss && skipped == nil {
		accept = r.Range
	}
	accepted, err := r.Mender.RestoreRejects(ctx, accept)
	if r.acceptedRejects += accepted; err != nil || !r.AcceptLoss || skipped != nil || r.Inventory.Setbacks.Drops != nil {
		return cmp.Or(err, skipped)
	}
	accepted, err = r.Buffer.Holdings().Accept(r.partitions())
	r.accepted += accepted
	return cmp.Or(err, r.Inventory.Record(ctx))
}

// drain takes drops, and flushes. With again, it reads each once more, for the partitions in that range alone.
func (r *replay) drain(ctx context.Context, found intake.Drops, again *schema.Range) error {
	left, err := r.Intake.Take(ctx, found, intake.Options{
		GroupDrops: r.pace.groupDrops, FarAhead: true, Restores: again, Received: r.received,
		Committed: func(group []ingest.Drop) error { return r.advance(ctx, group) },
	})
	if err != nil {
		return err
	}
	r.open, r.progress.Flushing = left.Open, true
	if err = r.report(ctx); err == nil {
		err = r.flushInTurns(ctx, r.touched())
	}
	if err == nil {
		err = r.Flusher.StoreRejects(ctx, 0)
	}
	return cmp.Or(err, left.Skipped)
}

func allDrops(_ string, drops []storage.Entry) ([]storage.Entry, error) { return drops, nil }
