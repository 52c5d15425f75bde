package main

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// status is the part of `baler status` that the benchmark follows.
type status struct {
	Running     bool                    `json:"running"`
	Drops       int                     `json:"drops"`
	Rows        int                     `json:"rows"`
	Published   int                     `json:"published"`
	Duplicates  int                     `json:"duplicates"`
	Rejects     int                     `json:"rejects"`
	Files       struct{ Largest int64 } `json:"files"`
	LastSuccess time.Time               `json:"last_success"`
}

func (s site) status() (now status) {
	args := s.command("status", "--json")
	if text, err := exec.Command(args[0], args[1:]...).Output(); err == nil {
		check(json.Unmarshal(text, &now))
	}
	return now
}

func (s site) await(done func(status) bool) {
	for deadline := time.Now().Add(2 * time.Minute); !done(s.status()); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			panic("the sidecar does not get on")
		}
	}
}

// sidecarWithFullIndex lands an hour's drops as fast as they are taken, and sets what they cost
// against an hour. What waiting costs is measured apart, and added.
func sidecarWithFullIndex(dir string) {
	const settle, idleFor = 10 * time.Second, time.Minute
	s, application := newSite(dir), newShop()
	hour := time.Now().UTC().Truncate(time.Hour)
	application.thin = true
	application.fill(s.landing, hour.Add(-48*time.Hour), 48, dropsPerHour, dropRows)
	start(s.command("replay")...).wait()
	application.thin, application.resends = false, nil
	before := s.status()
	figure("index", "%d keys, %.0f MB of state", before.Published, sizeOf(s.state, ""))

	syscall.Sync() // or the sidecar's first sync waits for 48 hours of drops
	sidecar := start(s.command("run")...)
	defer func() { _ = sidecar.Process.Kill() }()
	for len(must(filepath.Glob(filepath.Join(s.state, "*", "control.sock")))) == 0 && time.Since(sidecar.started) < time.Minute {
		time.Sleep(5 * time.Millisecond) // asking sooner would compete for the state
	}
	s.await(func(now status) bool { return !now.LastSuccess.IsZero() })
	figure("ready after a start", "%.2f s", time.Since(sidecar.started).Seconds())

	cpu := sidecar.cpu()
	var delays []float64
	var text []byte
	landed := make(chan time.Time, dropsPerHour)
	go func() {
		defer close(landed)
		for n := range dropsPerHour {
			at := hour.Add(time.Duration(n) * time.Hour / dropsPerHour)
			text = application.drop(text[:0], at, dropRows)
			land(s.landing, at, n, text)
			landed <- time.Now()
			time.Sleep(300 * time.Millisecond)
		}
	}()
	for at := range landed {
		time.Sleep(time.Until(at.Add(settle)))
		s.await(func(now status) bool { return now.Drops > before.Drops+len(delays) })
		delays = append(delays, (time.Since(at) - settle).Seconds())
	}
	start(s.command("flush")...).wait()
	busy := sidecar.cpu() - cpu
	if after := s.status(); after.Rows != application.rows || after.Published+after.Duplicates != after.Rows {
		panic("the sidecar's accounts do not match what was dropped")
	}
	figure("taken in after settling", "median %.2f s, longest %.2f s", median(delays, func(d float64) float64 { return d }), slices.Max(delays))

	time.Sleep(idleFor / 2)
	cpu = sidecar.cpu()
	time.Sleep(idleFor)
	idle := (sidecar.cpu() - cpu) / idleFor.Seconds()
	figure("idle", "%.3f%% of a core, %.0f MB not file-backed", 100*idle, megabytes(sidecar.anon()))
	check(sidecar.Process.Signal(syscall.SIGTERM))
	figure("at 3,100 drops a day", "%.2f%% of a core, at most %.0f MB not file-backed", 100*(busy/3600+idle), sidecar.wait().anon)
}
