package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"syscall"
	"time"
)

// intakeBesideOtherWork lands live drops while a sidecar flushes full files, and while it backfills.
func intakeBesideOtherWork(dir string) {
	const settle, dropsInFile = time.Second, 150
	s, application := newSite(dir), newShop()
	text := string(must(os.ReadFile(s.config))) + "    input: {settle: 1s, horizon: 6h}\n    flush: {size: 240MB, max_age: 24h}\n"
	check(os.WriteFile(s.config, []byte(text), 0o666))
	hour := time.Now().UTC().Truncate(time.Hour)
	old := hour.Add(-30 * 24 * time.Hour)
	application.fill(s.landing, old, 6, dropsPerHour, dropRows)
	application.resends = nil
	syscall.Sync()
	sidecar := start(s.command("run")...)
	defer func() { _ = sidecar.Process.Kill() }()
	s.await(func(now status) bool { return !now.LastSuccess.IsZero() })

	// during lands one drop after another, each with a reject to know it by, for as long as a command runs.
	probes := 0
	during := func(args ...string) (delays []float64) {
		next := func() time.Time {
			probes++
			land(s.landing, hour, 100_000+probes, append(application.drop(nil, hour, dropRows), fmt.Sprintf(",%d,,,,,,,,,\n", probes)...))
			return time.Now().Add(settle)
		}
		settled := next()
		time.Sleep(time.Until(settled) - 300*time.Millisecond)
		var ended atomic.Bool
		go func() { defer ended.Store(true); _ = exec.Command(args[0], args[1:]...).Run() }() // it exits with 3 for the rejects
		for ; ; settled = next() {
			time.Sleep(time.Until(settled))
			busy := !ended.Load()
			s.await(func(now status) bool { return now.Rejects >= probes })
			if !busy {
				return delays
			}
			delays = append(delays, time.Since(settled).Seconds())
		}
	}
	show := func(label string, delays []float64) {
		figure(label, "median %.2f s, longest %.2f s, of %d drops", median(delays, func(d float64) float64 { return d }), slices.Max(delays), len(delays))
	}

	var delays []float64
	for round := range *rounds * 2 {
		// These rows make a file of about 200 MB. The flush size is larger, so that they wait for the command.
		before := s.status().Drops
		for n := range dropsInFile {
			land(s.landing, hour.Add(time.Duration(round+1)*time.Hour), n, application.drop(nil, hour, dropRows))
		}
		s.await(func(now status) bool { return now.Drops >= before+dropsInFile })
		delays = append(delays, during(s.command("flush")...)...)
	}
	show("taken in during a flush", delays)
	show("taken in during a backfill", during(s.command("replay", "--from", old.Format(time.DateOnly), "--to", old.Add(24*time.Hour).Format(time.DateOnly))...))

	_ = exec.Command(*baler, "flush", "-c", s.config).Run()
	if after := s.status(); after.Rows != application.rows+probes || after.Published+after.Duplicates+probes != after.Rows {
		panic("the sidecar's accounts do not match what was dropped")
	}
	figure("largest file", "%.0f MB", float64(s.status().Files.Largest)/1e6)
}
