package feed

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/baler/baler/internal/backfill"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/erase"
	"github.com/baler/baler/internal/flush"
	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/pipeline"
	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/retry"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/spread"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/internal/storage"
)

// Jobs are the commands that change a feed's table. They run one at a time, in the caller's goroutine,
// and let the feed's live drops go first.
type Jobs struct {
	feed *Feed
	// guest is nil for the jobs of the process that has opened the feed.
	guest *Guest
}

// A Guest is another process, which has its jobs done by a running feed.
type Guest struct {
	// Flags apply to its jobs alone.
	Flags []config.Setting
	// Accepts refuses a job if the feed's settings are not what the guest means.
	Accepts func(*config.Feed) error
}

// For returns jobs that wait until the feed runs, and end when it stops.
func (f *Feed) For(guest Guest) Jobs { return Jobs{f, &guest} }

func run[T any](ctx context.Context, j Jobs, work func(*pipeline.Job) (*T, error)) (_ *T, err error) {
	f, running := j.feed, context.Background()
	if j.guest != nil {
		select {
		case running = <-f.running:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(running, cancel)()
	if err := f.takeJobTurn(ctx); err != nil {
		return nil, err
	}
	defer f.jobTurn.Give()
	var settings *config.Feed
	if j.guest != nil {
		if err = cmp.Or(running.Err(), j.guest.Accepts(f.Config())); err == nil && len(j.guest.Flags) > 0 {
			settings, err = f.Config().With(j.guest.Flags)
		}
		if err != nil {
			return nil, err
		}
		defer flush.ReturnMemory()
		defer f.passSoon()
	}
	result, err := work(f.line.NewJob(settings))
	if panics.In(err) {
		f.line.Log.Error("a command failed", "cause", err)
	}
	return result, err
}

// Replay takes in the unread drops of a range and flushes them. See backfill.Replay.
func (j Jobs) Replay(ctx context.Context, options backfill.Options, show func(backfill.Progress)) (*report.Summary, error) {
	return run(ctx, j, func(job *pipeline.Job) (*report.Summary, error) {
		if !options.DryRun {
			if err := j.spareLiveDrops(ctx, job); err != nil {
				return nil, err
			}
		}
		return backfill.Replay(ctx, job, options, show)
	})
}

// Spread is Replay with most of the work done by other machines. See spread.Replay.
func (j Jobs) Spread(ctx context.Context, options backfill.Options, tasks int, workers spread.Workers, show func(backfill.Progress)) (*report.Summary, error) {
	return run(ctx, j, func(job *pipeline.Job) (*report.Summary, error) {
		if err := j.spareLiveDrops(ctx, job); err != nil {
			return nil, err
		}
		return spread.Replay(ctx, job, options, tasks, workers, show)
	})
}

// spareLiveDrops refuses the flags that cannot be kept from a sidecar's live drops, since the two
// share a buffer. A wider window does them no harm.
func (j Jobs) spareLiveDrops(ctx context.Context, job *pipeline.Job) error {
	if job.Config() == j.feed.Config() {
		return nil
	}
	var stored *schema.Table
	// An attempt opens the state again if a failure has closed it.
	if err := job.Attempt(ctx, func() error { stored = job.State.Buffer().Table(); return nil }); stage.Stopped(err) {
		return err
	}
	flagged, live := job.Config().Applied(stored), j.feed.Config().Applied(stored)
	// A table that exists refuses another key itself, with a better message.
	if flagged.Window < live.Window || flagged.OrderBy != live.OrderBy || flagged.KeepFirst != live.KeepFirst || stored == nil && !slices.Equal(flagged.Key, live.Key) {
		return &config.Error{Problem: "a narrower --window, or another --key, --order-by or --keep, would apply to the running baler's live drops too: change its configuration, or stop it"}
	}
	return nil
}

// RetryRejects reads the open rejects again and flushes those that now pass. See retry.Rejects.
func (j Jobs) RetryRejects(ctx context.Context) (*report.Retried, error) {
	return run(ctx, j, func(job *pipeline.Job) (*report.Retried, error) {
		if err := j.spareLiveDrops(ctx, job); err != nil {
			return nil, err
		}
		return retry.Rejects(ctx, job)
	})
}

// DismissRejects closes some, and counts them. See retry.Dismiss.
func (j Jobs) DismissRejects(ctx context.Context, choice retry.Choice) (*int, error) {
	return run(ctx, j, func(job *pipeline.Job) (*int, error) { return retry.Dismiss(ctx, job, choice) })
}

// Erase takes in what has landed, and then removes the events that have some values. See erase.Apply.
func (j Jobs) Erase(ctx context.Context, options erase.Options, show func(done, total int)) (*report.Erasure, error) {
	return run(ctx, j, func(job *pipeline.Job) (*report.Erasure, error) {
		if err := j.spareLiveDrops(ctx, job); err != nil {
			return nil, err
		}
		var intakeErr error // is no reason to keep what the table has
		erasure, err := erase.Apply(ctx, job, options, func() { _, intakeErr = j.feed.catchUp(ctx) }, show)
		if erasure != nil && storage.UnlessMissing(intakeErr) != nil {
			erasure.MayHold("drop", job.Config().Landing, "not all that has landed was taken in: "+intakeErr.Error())
		}
		return erasure, err
	})
}

// Flush publishes all that is buffered, corrections included. A running sidecar first takes in
// what has landed, giving the newest drops time to settle.
func (j Jobs) Flush(ctx context.Context) (*report.Summary, error) {
	return run(ctx, j, func(job *pipeline.Job) (*report.Summary, error) {
		if err := j.spareLiveDrops(ctx, job); err != nil {
			return nil, err
		}
		summary, err := job.Summarize(ctx, func() error { return j.flush(ctx, job) })
		if summary != nil {
			summary.CountOnlyNewRejects()
		}
		return summary, err
	})
}

func (j Jobs) flush(ctx context.Context, job *pipeline.Job) error {
	var s scan
	var intakeErr error // is no reason to hold back what is buffered
	if job.Vitals().Running {
		// Pause fails only to say that the table was detached, and this job has yet to attach it.
		_ = job.Pause(func() { s, intakeErr = j.feed.catchUp(ctx) })
	}
	if b := job.State.Buffer(); b != nil && b.Table() == nil && !job.Vitals().Standby {
		return intakeErr
	}
	stages, err := job.Attach(ctx, nil)
	if stages == nil {
		return err
	}
	if err := stages.FlushAll(ctx); err != nil {
		return err
	}
	s.whole, s.asked = s.whole && intakeErr == nil, true
	if err = j.feed.publisher.finish(ctx, stages, s, job.Pause); err == nil && !job.Vitals().Running {
		err = stages.RecordProgress(ctx, nil, false) // no pass will follow to say that nothing is pending
	}
	return cmp.Or(err, intakeErr)
}

// catchUp returns the last of its scans, and its failure, drops that were skipped included.
func (f *Feed) catchUp(ctx context.Context) (s scan, err error) {
	f.line.Rescan()
	for waited := false; ; {
		switch s, err = f.watcher.takeIn(ctx); {
		case stage.Stopped(err):
			return s, err
		case s.full:
			if goOn, err := f.publisher.pass(ctx); !goOn && err != nil {
				return s, err
			}
		case s.untaken > 0 && !waited:
			await(ctx, nil, nil, time.After(f.Config().Input.Settle.Duration))
			waited = true
		default:
			return s, err
		}
	}
}
