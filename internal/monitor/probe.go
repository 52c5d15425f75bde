package monitor

import (
	"context"
	"slices"
	"time"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/hook"
)

// The p95 is of the runs within probeWindow, and of the last maxProbes of them.
const (
	probeWindow = 24 * time.Hour
	maxProbes   = 300
)

// A probeRun is one run of the probe query. One that timed out has a time and no error.
type probeRun struct {
	At      time.Time `json:"at"`
	Seconds float64   `json:"seconds"`
	Error   string    `json:"error,omitempty"`
}

func runProbe(ctx context.Context, cfg *config.Feed, now func() time.Time) probeRun {
	probe := cfg.Alerts.Probe
	ctx, cancel := context.WithTimeout(ctx, probe.Timeout.Duration)
	defer cancel()
	run, start := probeRun{At: now()}, time.Now()
	err := hook.Run(ctx, cfg, probe.Command, nil)
	if run.Seconds = time.Since(start).Seconds(); err != nil && ctx.Err() == nil {
		run.Error = err.Error()
	}
	return run
}

func (f *facts) readProbe() []Reading {
	var times []float64
	for _, run := range f.checks.Probes {
		if run.Error == "" && f.now.Sub(run.At) < probeWindow {
			times = append(times, run.Seconds)
		}
	}
	if len(times) == 0 || len(f.cfg.Alerts.Probe.Command) == 0 {
		return nil
	}
	slices.Sort(times)
	p95 := time.Duration(times[(95*len(times)+99)/100-1] * float64(time.Second))
	return []Reading{overTime(p95, f.cfg.Alerts.Probe.MaxP95.Duration, "The probe's p95 is %s, over %s", span(p95), count(len(times), "run"))}
}
