//go:build cluster

package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/testing/testcluster"
)

func (s *hdfsSite) listTable() string {
	return s.cluster.Shell("-stat", "%n %b %Y", s.table+"/dt=*/*/*")
}

func (s *hdfsSite) sealed(hour int) bool {
	_, err := s.cluster.ShellAs(testcluster.User, "-test", "-e", s.table+"/"+hdfsHour(hour)+"/_SUCCESS")
	return err == nil
}

// replayTwice loads three hours, and then corrections and late rows, which replace files.
func (s *hdfsSite) replayTwice() {
	s.send(7, 0, 1000)
	s.send(7, 900, 2000)
	s.send(8, 1950, 3000)
	s.send(9, 3000, 3500)
	s.run(0, "replay")
	s.send(9, 0, 50)
	s.send(7, 3500, 3600)
	s.run(0, "replay")

	before := s.listTable()
	s.run(0, "replay")
	assert.Equal(s.t, before, s.listTable(), "a replay with nothing new changes no file")
	assert.True(s.t, s.sealed(7) && s.sealed(8) && s.sealed(9))
	assert.Contains(s.t, s.run(0, "hive", "sync"), "has 3 partitions, 0 of them new")
}

// assertAnalystsRead has a second user copy the table, and DuckDB read the copy.
func (s *hdfsSite) assertAnalystsRead() {
	local := s.t.TempDir()
	_, err := s.cluster.ShellAs(testcluster.Analyst, "-get", s.table+"/dt=2026-03-01", local)
	require.NoError(s.t, err)
	s.assertRows(testcluster.DuckDB(s.t), fmt.Sprintf("read_parquet('%s', hive_types_autocast = false)", filepath.Join(local, "*/*/*.parquet")))
	_, err = s.cluster.ShellAs(testcluster.Stranger, "-ls", s.table+"/dt=2026-03-01")
	assert.ErrorContains(s.t, err, "Permission denied")
}

func TestReplayFromHDFSToHDFS(t *testing.T) {
	for name, variant := range map[string]func(testing.TB) *testcluster.HDFS{"plain": testcluster.Plain, "HA": testcluster.HA} {
		t.Run(name, func(t *testing.T) {
			s := newHDFSSite(t, variant(t), testcluster.Hive2).landOnHDFS()
			s.keys["storage"] = "{mode: 0640, group: " + testcluster.Group + "}"
			s.create().replayTwice()
			spark := s.metastore.Spark()
			s.assertRows(spark, s.name)
			assert.Equal(t, []string{"3600", "10732.00"}, spark.SQL("SELECT count(*), sum(revenue) FROM %s", s.name)[0])
			s.assertAnalystsRead()
		})
	}
}

func TestReplayWithKerberos(t *testing.T) {
	for _, login := range []string{"keytab", "ticket cache"} {
		t.Run(login, func(t *testing.T) {
			cluster, keytab := testcluster.Kerberos(t), ""
			s := newHDFSSite(t, cluster, testcluster.HiveKerberos).landOnHDFS()
			if login == "keytab" {
				keytab = cluster.Keytab(testcluster.User)
			} else {
				cluster.Kinit(testcluster.User)
			}
			s.keys["storage"] = fmt.Sprintf("{mode: 0640, group: %s, keytab: '%s'}", testcluster.Group, keytab)
			s.keys["hive"] = fmt.Sprintf("{metastore: '%s', table: %s, service_principal: %s}", s.metastore.URI, s.name, testcluster.HivePrincipal)
			s.create().replayTwice()
			s.assertAnalystsRead()
		})
	}
}

func TestHiveTableThatDisagreesLeavesHDFSUntouched(t *testing.T) {
	s := newHDFSSite(t, testcluster.Plain(t), testcluster.Hive2).landOnHDFS().create()
	s.send(7, 0, 10)
	s.keys["partition_by"] = "[dt]"
	s.writeConfig()
	for _, command := range []string{"replay", "run"} {
		assert.Contains(t, s.run(control.ExitUsage, command), "it is partitioned by [dt string hour string], and the feed by [dt string]")
	}
	assert.Empty(t, s.cluster.Shell("-ls", s.table))
}

// openDrop flushes some rows of a drop, and leaves it open as an application would.
func (s *hdfsSite) openDrop(hour, from, to int) (finish func()) {
	client, dir := s.cluster.Client(), s.cluster.Path(s.landing)+"/"+hdfsHour(hour)
	require.NoError(s.t, client.MkdirAll(dir, 0o755))
	file, err := client.Create(dir + "/open.csv")
	require.NoError(s.t, err)
	text := s.lines(hour, from, to, shortNote)
	cut := strings.LastIndex(text, ".")
	_, err = file.Write([]byte(text[:cut]))
	require.NoError(s.t, err)
	require.NoError(s.t, file.Hsync())
	return func() {
		_, err = file.Write([]byte(text[cut:]))
		require.NoError(s.t, err)
		await(s.t, "the drop to close", func() bool { return file.Close() == nil })
	}
}

func TestReplayLeavesAnOpenDropAndItsHourUnfinished(t *testing.T) {
	s := newHDFSSite(t, testcluster.Plain(t), testcluster.Hive2).landOnHDFS().create()
	s.send(6, 0, 10)
	s.send(7, 10, 20)
	finish := s.openDrop(7, 20, 30)
	s.run(0, "replay")
	status := s.status()
	assert.EqualValues(t, 20, status.Rows)
	assert.Equal(t, "2026-03-01T06", status.CompleteThrough.String())
	assert.True(t, s.sealed(6))
	assert.False(t, s.sealed(7))

	finish()
	s.run(0, "replay")
	s.assertTable()
	assert.True(t, s.sealed(7))
}

func TestRunWaitsForAnOpenDrop(t *testing.T) {
	s := newHDFSSite(t, testcluster.Plain(t), testcluster.Hive2).landOnHDFS().create()
	s.send(7, 0, 10)
	finish := s.openDrop(7, 10, 20)
	s.send(8, 20, 30)
	sidecar := s.start()
	status := s.await(func(status report.Status) bool { return status.Published >= 20 && status.Unannounced == 0 })
	assert.EqualValues(t, 20, status.Rows)
	assert.False(t, s.sealed(7))

	finish()
	s.assertTable()
	await(t, "_SUCCESS", func() bool { return s.sealed(7) })
	assert.NotContains(t, sidecar.output.String(), "ERROR")
}

func TestAnalyzeThenLateRows(t *testing.T) {
	s := newHDFSSite(t, testcluster.Plain(t), testcluster.Hive2).create()
	s.send(7, 0, 10)
	s.run(0, "replay")
	const count = "SELECT count(*) FROM %[1]s"
	rows := testcluster.HiveQL(t, "ANALYZE TABLE %[1]s PARTITION (dt, hour) COMPUTE STATISTICS; "+count, s.name)
	require.Equal(t, [][]string{{"10"}}, rows)
	s.send(7, 10, 25)
	s.run(0, "replay")
	assert.Equal(t, [][]string{{"25"}}, testcluster.HiveQL(t, count, s.name))
}

func TestRebuildAndVerifyOnHDFS(t *testing.T) {
	s := newHDFSSite(t, testcluster.Plain(t), testcluster.Hive2).landOnHDFS()
	s.keys["storage"] = "{mode: 0640, group: " + testcluster.Group + "}"
	s.create().send(7, 0, 100)
	s.send(8, 90, 200)
	s.run(0, "replay")
	s.run(0, "verify")
	rebuild := []string{"replay", "--rebuild", "--from", "2026-03-01", "--to", "2026-03-01"}

	before := s.listTable()
	appending, err := s.cluster.Client().Append(s.cluster.Path(s.landing) + "/" + hdfsHour(8) + "/002.csv")
	require.NoError(t, err)
	assert.Contains(t, s.run(control.ExitUsage, rebuild...), "has taken none")
	assert.Equal(t, before, s.listTable(), "a drop that is open again costs no row")
	await(t, "the drop to close", func() bool { return appending.Close() == nil })

	s.run(0, rebuild...)
	s.assertTable()
	s.assertAnalystsRead()
	assert.True(t, s.sealed(7) && s.sealed(8))
	s.run(0, "verify")
}
