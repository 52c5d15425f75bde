//go:build cluster

package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/testing/testcluster"
)

var (
	ownLanding = flag.String("landing", "", "the absolute path of a landing area with the benchmark's columns (default a generated one)")
	copyTo     = flag.String("copy-to", "", "an absolute path to which the table is copied back from HDFS")
)

// BenchmarkGroupBy replays a feed from HDFS to HDFS, and times one query in Spark over an
// OpenCSVSerde table on the drops and over baler's table. `make bench-query` runs it.
func BenchmarkGroupBy(b *testing.B) {
	cluster, metastore := testcluster.Plain(b), testcluster.Hive(b, testcluster.Hive2)
	spark, root, local := metastore.Spark(), cluster.TempDir(), newSite(b.TempDir())
	drops, clean := testcluster.TableName(), testcluster.TableName()
	source := *ownLanding
	if source == "" {
		source = local.landing
		newShop().fill(source, firstHour, 4, dropsPerHour, dropRows)
	}
	cluster.Shell("-put", source, root+"/landing")

	settings := fmt.Sprintf("    hive: {metastore: '%s', table: %s}\n", metastore.URI, clean)
	require.NoError(b, os.WriteFile(local.config, append(must(os.ReadFile(local.config)), settings...), 0o666))
	run := func(args ...string) []byte {
		command := exec.Command(*baler, append(args, root+"/landing", root+"/table", "-c", local.config, "--json")...)
		command.Stderr = os.Stderr
		return must(command.Output())
	}
	run("hive", "ddl", "--apply")
	calls := cluster.Calls()
	var replay report.Summary
	require.NoError(b, json.Unmarshal(run("replay"), &replay))
	figure("replay", "%d rows in %.1f s, with %d NameNode calls", replay.Rows, replay.Seconds, cluster.Calls()-calls)
	figure("events and revenue, in Spark", "%s", spark.SQL("SELECT count(*), sum(revenue) FROM %s", clean)[0])
	for file := range strings.Lines(cluster.Shell("-stat", "%b %o", root+"/table/*/*/*.parquet")) {
		var size, block int
		must(fmt.Sscan(file, &size, &block))
		require.LessOrEqual(b, size, block, "each file is one block")
	}
	if *copyTo != "" {
		cluster.Shell("-get", root+"/table", *copyTo)
	}

	var asText []string
	for _, column := range columns {
		asText = append(asText, strings.Fields(column)[0]+" string")
	}
	spark.SQL(`CREATE EXTERNAL TABLE %s (%s) PARTITIONED BY (dt string, hour string)
		ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde' LOCATION '%s/landing'`, drops, strings.Join(asText, ", "), root)
	spark.SQL("MSCK REPAIR TABLE %s", drops)

	for _, table := range []struct {
		label, name, files string
		rows               int64
	}{{"OpenCSVSerde", drops, "landing/*/*/*", replay.Rows}, {"baler", clean, "table/*/*/*.parquet", replay.Published}} {
		// Spark reads header lines as rows.
		query := "SELECT event_type, count(*) FROM " + table.name + " WHERE event_type != 'event_type' GROUP BY event_type"
		b.Run(table.label, func(b *testing.B) {
			spark.SQL("SELECT count(event_type) FROM (SELECT * FROM %s LIMIT 200000)", table.name) // warms the JVM
			for b.Loop() {
				var rows int64
				for _, group := range spark.SQL("%s", query) {
					rows += must(strconv.ParseInt(group[1], 10, 64))
				}
				require.Equal(b, table.rows, rows)
			}
			var bytes float64
			sizes := strings.Fields(cluster.Shell("-stat", "%b", root+"/"+table.files))
			for _, size := range sizes {
				bytes += must(strconv.ParseFloat(size, 64))
			}
			b.ReportMetric(float64(len(sizes)), "files")
			b.ReportMetric(bytes/1e6, "MB")
		})
	}
}
