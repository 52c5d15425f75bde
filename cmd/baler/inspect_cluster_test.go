//go:build cluster

package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/baler/baler/internal/testing/testcluster"
	"github.com/baler/baler/internal/testing/testenv"
)

func TestInspectAndIndexAHiveTableOnHDFS(t *testing.T) {
	cluster, metastore := testcluster.Plain(t), testcluster.Hive(t, testcluster.Hive2)
	root, table := cluster.TempDir(), testcluster.TableName()
	cluster.Shell("-mkdir", "-p", root+"/dt=1", root+"/dt=2")
	cluster.Shell("-put", testenv.Project("internal/codec/testdata/long.lzo"), root+"/dt=1")
	cluster.Shell("-put", testenv.Project("internal/codec/testdata/rows.csv"), root+"/dt=2")
	testcluster.HiveQL(t, `CREATE EXTERNAL TABLE %[1]s (line string) PARTITIONED BY (dt string)
		ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde' LOCATION '%[2]s'; ALTER TABLE %[1]s ADD PARTITION (dt='1');`, table, root)
	named := []string{"--hive-table", table, "--metastore", metastore.URI}

	report := anywhere(t, 0, append([]string{"inspect"}, named...)...)
	assert.Contains(t, report, "dt=1/long.lzo\n  it is LZO, but the table declares text")
	assert.Contains(t, report, "dt=2\n  the metastore has no partition here")
	assert.Equal(t, 2, strings.Count(report, "Warning"))

	report = anywhere(t, 0, append([]string{"lzo-index", root}, named...)...)
	assert.Contains(t, cluster.Shell("-ls", root+"/dt=1"), "long.lzo.index")
	// hadoop-lzo is not installed, so Hive runs the statements with an input format that it has.
	statements := regexp.MustCompile(`(?s)ALTER.*;`).FindString(report)
	statements = strings.ReplaceAll(statements, "com.hadoop.mapred.DeprecatedLzoTextInputFormat", "org.apache.hadoop.mapred.lib.NLineInputFormat")
	rows := testcluster.HiveQL(t, "%s DESCRIBE FORMATTED %s PARTITION (dt='1');", statements, table)
	var described string
	for _, row := range rows {
		described += strings.Join(row, " ")
	}
	assert.Contains(t, described, "NLineInputFormat")
	assert.Contains(t, described, "OpenCSVSerde")
}
