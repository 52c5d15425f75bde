package monitor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/baler/baler/internal/config"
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
	command := exec.CommandContext(ctx, probe.Command[0], probe.Command[1:]...)
	command.Env = append(os.Environ(), "BALER_FEED="+cfg.Name, "BALER_TABLE="+cfg.Table, "BALER_HIVE_TABLE="+cfg.Hive.Table)
	// Clients such as beeline are scripts, so a timeout must end their children too.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	var complaint lastBytes
	command.Stderr, command.WaitDelay = &complaint, time.Second

	run, start := probeRun{At: now()}, time.Now()
	err := command.Run()
	if run.Seconds = time.Since(start).Seconds(); err != nil && ctx.Err() == nil && !errors.Is(err, exec.ErrWaitDelay) {
		run.Error = fmt.Sprintf("%v: %s", err, complaint)
	}
	return run
}

// lastBytes keeps the end of what is written, where a program says why it failed.
type lastBytes []byte

func (b *lastBytes) Write(p []byte) (int, error) {
	*b = append(*b, p...)
	*b = slices.Clone((*b)[max(0, len(*b)-500):])
	return len(p), nil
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
