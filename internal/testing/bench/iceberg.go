package main

import (
	_ "embed"
	"flag"
	"fmt"
	"os"
	"path/filepath"
)

//go:embed iceberg_peers.py
var icebergPeersScript string

var icebergJars = flag.String("iceberg-jars", ".cache/iceberg/spark/*.jar", "a pattern that matches Iceberg's runtime for Spark")

// againstIcebergPeers has each peer merge one hour after another into a table, as a scheduled job would. pyiceberg
// gets a thinner feed, since its upsert builds a filter that names every key of the hour.
func againstIcebergPeers(dir string) {
	for _, peer := range []struct {
		name, home string
		perHour    int
	}{{"spark", "first", dropsPerHour}, {"pyiceberg", "winner", 1}} {
		s := newSite(dir)
		newShop().fill(s.landing, firstHour, 4, peer.perHour, dropRows)
		command := func(job string) []string {
			return []string{*python, "-c", icebergPeersScript, job, s.landing, s.table, must(filepath.Abs(*icebergJars))}
		}
		live := s
		live.table += "/live"
		var ours, theirs []usage
		for range *rounds {
			s.clear()
			ours = append(ours, measure(s.landing, s.command("replay", "--format", "iceberg")...))
			start(command("link")...).wait()
			live.verify("first")
			s.clear()
			theirs = append(theirs, measure(s.landing, command(peer.name)...))
			start(command("link")...).wait()
			live.verify(peer.home)
		}
		figure(fmt.Sprintf("%s, %.0f MB", peer.name, sizeOf(s.landing, ".csv")), "baler %.1f s, %.0f MB RSS; the peer %.1f s, %.0f MB RSS: %s times",
			median(ours, wall), median(ours, resident), median(theirs, wall), median(theirs, resident), ratiosOf(theirs, ours, wall))
		check(os.RemoveAll(s.landing))
	}
}
