//go:build cluster

package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/testing/testcluster"
)

func TestRebuildOnHDFSThroughASidecar(t *testing.T) {
	s := newHDFSSite(t, testcluster.Plain(t), testcluster.Hive2).landOnHDFS()
	s.keys["dedup"] = "{window: 1h}"
	s.create()
	s.send(7, 0, 100)
	s.send(10, 50, 150) // half of it retries that come too late
	s.land(11, "999,1.00,withdrawn\n")
	s.run(0, "replay")
	spark := s.metastore.Spark()
	spark.SQL("ANALYZE TABLE %s PARTITION (dt, hour) COMPUTE STATISTICS", s.name)
	statistics := func() (text string) {
		for _, row := range spark.SQL("DESCRIBE EXTENDED %s PARTITION (dt = '2026-03-01', hour = '11')", s.name) {
			text += row[0] + " " + row[1] + "\n"
		}
		return text
	}
	assert.Contains(t, statistics(), " 1 rows")

	s.start()
	s.cluster.Shell("-rm", "-r", s.landing+"/"+hdfsHour(11))
	rebuild := []string{"replay", "--rebuild", "--from", "2026-03-01", "--to", "2026-03-01", "--window", "6h", "--throttle", "500"}
	before := s.listTable()
	assert.Contains(t, s.run(0, append(rebuild, "--dry-run")...), "201 before, 150 after")
	assert.Equal(t, before, s.listTable())
	assert.Contains(t, s.run(control.ExitUsage, rebuild...), "1 drop that fed these partitions is gone")
	assert.Contains(t, s.run(0, append(rebuild, "--force")...), "51 go and 0 come")

	spark.SQL("REFRESH TABLE %s", s.name)
	s.assertTable()
	assert.NotContains(t, statistics(), " 1 rows", "the emptied partition is announced too")
	assert.True(t, s.sealed(7))
	s.run(0, "verify")
}
