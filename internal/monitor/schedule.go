package monitor

import (
	"context"
	"slices"
	"time"

	"github.com/baler/baler/internal/panics"
)

// tick is how often the schedule is looked at.
const tick = 5 * time.Second

// An attempt is the latest start of a check.
type attempt struct {
	at   time.Time
	busy bool
}

// RunChecks runs the feeds' checks as they fall due, until ctx ends. wait then waits for them.
func (m *Monitor) RunChecks(ctx context.Context) (wait func()) {
	m.running.Go(func() {
		for ticks := time.Tick(tick); ctx.Err() == nil; {
			if err := panics.CatchFunc(func() { m.startDue(ctx) }); err != nil {
				m.env.Log.Error("start the checks that are due", "cause", err)
			}
			select {
			case <-ctx.Done():
			case <-ticks:
			}
		}
	})
	return m.running.Wait
}

func (m *Monitor) startDue(ctx context.Context) {
	for _, w := range m.watched() {
		cfg := w.feed.Config()
		if len(cfg.Alerts.NameNode.JMX) > 0 {
			m.start(w, "namenode", askEvery, func() {
				queues := askNameNodes(ctx, cfg.Alerts.NameNode.JMX)
				w.mu.Lock()
				defer w.mu.Unlock()
				w.checks.queues = queues
			})
		}
		if len(cfg.Alerts.Probe.Command) > 0 {
			m.start(w, "probe", cfg.Alerts.Probe.Every.Duration, func() {
				run := runProbe(ctx, cfg, m.env.Now)
				m.record(ctx, w, func(c *checks) {
					c.Probes = append(slices.Clone(c.Probes[max(0, len(c.Probes)+1-maxProbes):]), run)
				})
			})
		}
		if cfg.Alerts.VerifyAt != nil {
			m.start(w, "verify", lookEvery, func() { m.verifyDue(ctx, w) })
		}
	}
}

// start runs a check beside the others, unless it is under way or was started within a period.
func (m *Monitor) start(w *watch, name string, period time.Duration, check func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := m.env.Now()
	if last := w.started[name]; last != nil && (last.busy || now.Sub(last.at).Abs() < period) {
		return
	}
	this := &attempt{now, true}
	w.started[name] = this
	m.running.Go(func() {
		if err := panics.CatchFunc(check); err != nil {
			m.env.Log.Error("a check did not finish", "feed", w.feed.Config().Name, "check", name, "cause", err)
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		this.busy = false
	})
}

// record keeps the result of a check that was not cut short by a stop.
func (m *Monitor) record(ctx context.Context, w *watch, change func(*checks)) {
	if ctx.Err() != nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if change(&w.checks); w.unreadable != nil {
		return
	}
	if err := w.checks.save(w.feed.Dir()); err != nil {
		m.env.Log.Warn("the result of a check was not stored", "feed", w.feed.Config().Name, "cause", err)
	}
}
