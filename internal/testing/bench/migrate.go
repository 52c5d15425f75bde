package main

import (
	"os"
	"path/filepath"
)

// migration moves the standard table to Iceberg, which is checked against the drops by its files.
func migration(dir string) {
	s, _ := standardFeed(dir, 4)
	moved := s
	moved.table = filepath.Join(dir, "iceberg", "data")
	config := filepath.Join(dir, "iceberg.yaml")
	check(os.WriteFile(config, []byte("{state: state, feeds: {events: {landing: landing, table: iceberg, format: iceberg}}}"), 0o666))
	var replays, migrations []usage
	for range *rounds {
		check(os.RemoveAll(filepath.Dir(moved.table)))
		replays = append(replays, s.replay())
		migrations = append(migrations, measure(s.table, *baler, "migrate", s.table, "-c", config, "--apply"))
		moved.verify("first")
	}
	figure("Hive folders to Iceberg", "%.1f s, %s of a replay's %.1f s; %.0f MB RSS",
		median(migrations, wall), ratiosOf(migrations, replays, wall), median(replays, wall), median(migrations, resident))
}
