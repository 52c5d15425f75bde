package main

import (
	_ "embed"
	"fmt"
	"math"
	"os"
	"strings"
	"time"
)

//go:embed peers.py
var peersScript string

func peersCommand(args ...string) []string {
	return append([]string{*python, "-c", peersScript}, args...)
}

// verify has DuckDB compare the table with the drops, and returns the number of events. home says
// which copy's partition an event must be in.
func (s site) verify(home string) (events int) {
	p := start(peersCommand("check", s.landing, s.table, home)...)
	p.wait()
	must(fmt.Sscan(p.output.String(), &events))
	return events
}

func (s site) replay(prefix ...string) usage {
	s.clear()
	return measure(s.landing, append(prefix, s.command("replay")...)...)
}

func wall(u usage) float64 { return u.seconds }

func processor(u usage) float64 { return u.cpu }

func resident(u usage) float64 { return u.rss }

func standardFeed(dir string, hours int) (site, *shop) {
	s, application := newSite(dir), newShop()
	application.fill(s.landing, firstHour, hours, dropsPerHour, dropRows)
	return s, application
}

func againstPeers(dir string) {
	s, application := standardFeed(dir, 4)
	figure("feed", "%.0f MB, %d rows", sizeOf(s.landing, ".csv"), application.rows)
	engines := append([]string{"baler"}, strings.Split(*peers, ",")...)
	runs, sizes := map[string][]usage{}, map[string]float64{}
	for range *rounds {
		for _, engine := range engines {
			if engine == "baler" {
				runs[engine] = append(runs[engine], s.replay())
				s.verify("first")
			} else {
				s.clear()
				runs[engine] = append(runs[engine], measure(s.landing, peersCommand(engine, s.landing, s.table)...))
				s.verify("winner")
			}
			sizes[engine] = sizeOf(s.table, ".parquet")
		}
	}
	for _, engine := range engines {
		r, fastest, slowest := runs[engine], math.Inf(1), 0.0
		for _, u := range r {
			fastest, slowest = min(fastest, u.seconds), max(slowest, u.seconds)
		}
		figure(engine, "%5.1f s (%.1f to %.1f), %s x baler; %4.0f MB RSS; files %.0f MB, %.3f x baler's",
			median(r, wall), fastest, slowest, ratiosOf(r, runs["baler"], wall),
			median(r, resident), sizes[engine], sizes[engine]/sizes["baler"])
	}
}

// icebergAgainstHiveFolders checks the Iceberg table by its files, all of which are live after one replay.
func icebergAgainstHiveFolders(dir string) {
	s, _ := standardFeed(dir, 4)
	runs := map[string][]usage{}
	for range *rounds {
		for _, format := range []string{"hive", "iceberg"} {
			s.clear()
			runs[format] = append(runs[format], measure(s.landing, s.command("replay", "--format", format)...))
			files := s
			if format == "iceberg" {
				files.table += "/data"
			}
			files.verify("first")
		}
	}
	for _, format := range []string{"hive", "iceberg"} {
		figure(format, "%.1f s, %s times Hive folders; %.0f MB RSS",
			median(runs[format], wall), ratiosOf(runs[format], runs["hive"], wall), median(runs[format], resident))
	}
}

func twoCoresAgainstOne(dir string) {
	s, _ := standardFeed(dir, 4)
	var one, two []usage
	for range *rounds {
		one = append(one, s.replay("taskset", "-c", "0"))
		s.verify("first")
		two = append(two, s.replay("taskset", "-c", "0,1"))
		s.verify("first")
	}
	speedUps := ratiosOf(one, two, wall)
	figure("one core, two cores", "%.1f s, %.1f s: %s times", median(one, wall), median(two, wall), speedUps)
	figure("their processor time", "%.1f s, %.1f s", median(one, processor), median(two, processor))
	figure("serial share, by Amdahl's law", "%.0f%%", 100*(2/speedUps.median()-1))
}

func smallDrops(dir string) {
	s := newSite(dir)
	newShop().fill(s.landing, firstHour, 4, 25000, 17)
	var ours, theirs []usage
	for range *rounds {
		s.clear()
		theirs = append(theirs, measure(s.landing, peersCommand("duckdb", s.landing, s.table)...))
		ours = append(ours, s.replay())
	}
	s.verify("first")
	figure(fmt.Sprintf("100,000 drops, %.0f MB", sizeOf(s.landing, ".csv")), "baler %.1f s, %.0f MB RSS; DuckDB %.1f s, %.0f MB RSS: %s times",
		median(ours, wall), median(ours, resident), median(theirs, wall), median(theirs, resident), ratiosOf(theirs, ours, wall))
}

// wideRows gives each row a long text that does not compress.
func wideRows(dir string) {
	for _, size := range []int{10e3, 1e6} {
		s, application := newSite(dir), newShop()
		application.padding = size
		application.fill(s.landing, firstHour, 2, dropsPerHour, 4e6/size)
		var runs []usage
		for range *rounds {
			runs = append(runs, s.replay())
		}
		s.verify("first")
		figure(fmt.Sprintf("rows of %d kB, %.0f MB", size/1000, sizeOf(s.landing, ".csv")), "%.1f s, %.0f MB RSS", median(runs, wall), median(runs, resident))
		check(os.RemoveAll(s.landing))
	}
}

func verification(dir string) {
	s, _ := standardFeed(dir, 4)
	var replays, checks []usage
	for range *rounds {
		replays = append(replays, s.replay())
		checks = append(checks, measure(dir, s.command("verify")...))
	}
	figure("verify", "%.1f s, %s of a replay's %.1f s; %.0f MB RSS", median(checks, wall), ratiosOf(checks, replays, wall), median(replays, wall), median(checks, resident))
}

// proof times a second replay, whose only work is to prove the drops and delete them.
func proof(dir string) {
	s, _ := standardFeed(dir, 4)
	replay := s.replay()
	check(os.WriteFile(s.config, append(must(os.ReadFile(s.config)), "    input: {after_publish: delete, retain: 0s}\n"...), 0o666))
	u := measure(dir, s.command("replay")...)
	if sizeOf(s.landing, ".csv") > 0 {
		panic("some drops were not deleted")
	}
	figure("proving and deleting", "%.1f s, %.2f of a replay's %.1f s; %.0f MB RSS", u.seconds, u.seconds/replay.seconds, replay.seconds, u.rss)
}

// correction times a whole replay whose only new drop corrects 200 rows in the middle of a file.
func correction(dir string) {
	s, application := newSite(dir), newShop()
	application.fill(s.landing, firstHour, 1, dropsPerHour, dropRows*115/100)
	middle := batch{seed: 7, rows: 200, made: firstHour.Add(30 * time.Minute)}
	land(s.landing, middle.made, dropsPerHour/2, application.send(application.drop(nil, middle.made, dropRows), middle, middle.made))
	s.replay()
	var runs []usage
	for round := range *rounds {
		at := firstHour.Add(time.Duration(round+1) * time.Hour)
		land(s.landing, at, 0, application.send([]byte(header), middle, at))
		runs = append(runs, measure(s.table, s.command("replay")...))
	}
	s.verify("first")
	figure("200 rows", "%.2f s in a file of %.0f MB", median(runs, wall), sizeOf(s.table, ".parquet"))
}
