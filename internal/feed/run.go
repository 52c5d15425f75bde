package feed

import (
	"context"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/panics"
)

const (
	firstBackoff = time.Second
	lastBackoff  = time.Minute
)

// A job is work that another goroutine hands to Run.
type job struct {
	ctx  context.Context
	work func(context.Context) error
	done chan error
}

// Run makes a pass whenever the landing area or a timer wakes it, until ctx ends. No failure stops it
// but ErrOtherState or the loss of the state's folder, after which the caller goes on with the Successor.
func (f *Feed) Run(ctx context.Context) {
	f.change(func() { f.health.running, f.health.runningSince = true, f.env.Now() })
	defer f.change(func() { f.health.running = false })
	var backoff time.Duration
	for ctx.Err() == nil {
		if err := panics.CatchFunc(func() { backoff = f.turn(ctx, backoff) }); err != nil {
			f.log.Error("pass failed", "cause", err, "retry_in", firstBackoff)
			f.change(func() { f.health.passed(f.env.Now(), err) })
			f.letGo(err)
			select {
			case <-ctx.Done():
			case <-time.After(firstBackoff):
			}
		}
		if f.state.successor != "" {
			return
		}
	}
}

// turn makes a pass, and then waits for the next one to be due, or does a job or a reload. It takes
// and returns the wait after the latest failure, which is 0 while passes succeed.
func (f *Feed) turn(ctx context.Context, backoff time.Duration) time.Duration {
	wake := f.landing.Watch()
	err := f.Pass(ctx)
	wait := f.landing.NextScan()
	var announced <-chan struct{}
	if f.onPublish.running() {
		announced = f.onPublish.done
	}
	if err == nil || isSkipped(err) {
		if backoff > 0 {
			f.log.Info("working again")
		}
		backoff = 0
		wait = min(wait, f.nextDeadline())
	} else {
		backoff = min(max(2*backoff, firstBackoff), lastBackoff, max(f.cfg.Input.Poll.Duration, firstBackoff))
		wake, wait = nil, backoff
	}
	if err != nil && ctx.Err() == nil {
		f.log.Error("pass failed", "cause", err, "retry_in", wait)
	}
	f.rest()
	select {
	case <-ctx.Done():
	case <-wake:
	case <-announced:
	case <-time.After(wait):
	case j := <-f.jobs:
		err := panics.Catch(func() error { return j.run(ctx, f) })
		j.done <- err
		if panics.In(err) {
			f.log.Error("a command failed", "cause", err)
			f.letGo(err)
		}
	case cfg := <-f.reloads:
		f.reload(cfg)
	}
	return backoff
}

// rest returns the memory of routing and flushing to the system, which Go would leave for minutes.
func (f *Feed) rest() {
	if !f.routed {
		return
	}
	if f.routed = false; f.table != nil {
		f.table.Rest()
	}
	runtime.GC() // a sync.Pool outlives one collection
	debug.FreeOSMemory()
}

func (f *Feed) reload(cfg *config.Feed) {
	if err := f.Reconfigure(cfg); err != nil {
		f.log.Error("keeping the old settings", "cause", err)
	}
}

// nextDeadline keeps a flush on time where its waits are shorter than the poll.
func (f *Feed) nextDeadline() time.Duration {
	if f.buffer == nil {
		return f.cfg.Input.Poll.Duration
	}
	if backlogs, err := f.buffer.Backlogs(); err != nil || len(backlogs) == 0 {
		return f.cfg.Input.Poll.Duration
	}
	flush := f.cfg.Flush
	return max(min(flush.Grace.Duration, flush.MaxAge.Duration, flush.CorrectEvery.Duration)/4, 250*time.Millisecond)
}

func (j job) run(ctx context.Context, f *Feed) error {
	select { // a job goes by the settings that were reloaded before it came
	case cfg := <-f.reloads:
		f.reload(cfg)
	default:
	}
	f.own = f.cfg
	defer func() { f.own = nil }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(j.ctx, cancel)()
	return j.work(ctx)
}

// ReconfigureSoon has Run call Reconfigure between two passes. It is for one goroutine.
func (f *Feed) ReconfigureSoon(cfg *config.Feed) {
	select {
	case <-f.reloads: // superseded
	default:
	}
	f.reloads <- cfg
}

// Do has Run do some work between two passes, and waits for it.
func (f *Feed) Do(ctx context.Context, work func(context.Context) error) error {
	j := job{ctx, work, make(chan error, 1)}
	select {
	case f.jobs <- j:
		return <-j.done
	case <-ctx.Done():
		return ctx.Err()
	}
}
