package feed

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/baler/baler/internal/config"
)

// A turn is what a replay does before a sidecar's live drops can go next.
const (
	partitionsInTurn = 4
	dropsInTurn      = 500
	shortestTurn     = 200 * time.Millisecond
)

// courtesy is what a replay owes to others: a pause between calls to the NameNode, and first place
// to a sidecar's live drops.
type courtesy struct {
	wait        func()
	dropsInTurn int
	// sidecar is the running feed, or nil. It wants a pass at next, or when wake says so.
	sidecar    *Feed
	wake       <-chan struct{}
	last, next time.Time
}

func (f *Feed) newCourtesy(ctx context.Context, callsPerSecond float64) *courtesy {
	c := &courtesy{wait: func() {}, dropsInTurn: maxGroupDrops}
	if f.own != nil {
		c.sidecar, c.dropsInTurn = f, dropsInTurn
	}
	if callsPerSecond > 0 {
		limiter := rate.NewLimiter(rate.Limit(callsPerSecond), 1)
		c.wait = func() { _ = limiter.Wait(ctx) } // whoever calls next sees that ctx has ended
		c.dropsInTurn = int(min(float64(c.dropsInTurn), 1+2*callsPerSecond))
	}
	return c
}

func (f *Feed) keepPace() {
	if wait := f.pace.Load(); wait != nil {
		(*wait)()
	}
}

// giveWay makes the sidecar's pass if Run would now make one.
func (r *replay) giveWay(ctx context.Context) error {
	live := r.sidecar
	if live == nil || time.Since(r.last) < shortestTurn {
		return ctx.Err()
	}
	select {
	case <-r.wake:
	default:
		if time.Now().Before(r.next) {
			return ctx.Err()
		}
	}
	published := live.health.lastPublished
	defer live.asBeforeTheJob()()
	r.wake = live.landing.Watch()
	if err := live.passBetween(ctx); err != nil {
		return err
	}
	if live != r.Feed && !published.Equal(live.health.lastPublished) {
		r.stock.forget() // the table has changed under a stand-in
		r.stock.trusting = true
	}
	r.last = time.Now()
	r.next = r.last.Add(min(live.landing.NextScan(), live.nextDeadline()))
	return nil
}

// asBeforeTheJob lifts a job's flags and throttle from a sidecar.
func (f *Feed) asBeforeTheJob() (undo func()) {
	use := func(cfg *config.Feed) {
		if f.change(func() { f.cfg = cfg }); f.table != nil {
			f.table.Size = int64(cfg.Flush.Size)
		}
	}
	cfg, written, pace := f.cfg, f.written, f.pace.Swap(nil)
	use(f.own)
	f.written = nil
	return func() {
		use(cfg)
		f.written = written
		f.pace.Store(pace)
	}
}

// spareLiveDrops refuses the flags that cannot be kept from a sidecar's live drops, since the two
// share a buffer. A wider window does them no harm.
func (f *Feed) spareLiveDrops() error {
	if f.buffer == nil { // it could not be opened again after a failure
		if err := f.openBuffer(); err != nil {
			return err
		}
	}
	if f.own == nil || f.def() == nil {
		return nil
	}
	job, err := f.cfg.Define(f.def(), nil)
	if err != nil {
		return err
	}
	live, err := f.own.Define(f.def(), nil)
	if err == nil && (job.Window < live.Window || job.OrderBy != live.OrderBy || job.KeepFirst != live.KeepFirst) {
		err = &config.Error{Problem: "a narrower --window, or another --order-by or --keep, would apply to the running baler's live drops too: change its configuration, or stop it"}
	}
	return err
}
