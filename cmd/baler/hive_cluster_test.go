//go:build cluster

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/testing/testcluster"
)

func hiveKeys(m *testcluster.Metastore, table, revenue string) string {
	return fmt.Sprintf("columns: [event_id string, 'revenue %s'], hive: {metastore: '%s', table: %s}", revenue, m.URI, table)
}

func TestHiveFromDDLToRollback(t *testing.T) {
	for _, version := range []string{testcluster.Hive2, testcluster.Hive4} {
		t.Run(version, func(t *testing.T) {
			m, clean, old := testcluster.Hive(t, version), testcluster.TableName(), testcluster.TableName()
			spark, f := m.Spark(), newProject(t, hiveKeys(m, clean, "decimal(18,2)"))
			totals := func(table string) []string {
				return spark.SQL("SELECT count(*), sum(CAST(revenue AS decimal(18,2))) FROM %s", table)[0]
			}
			f.write("landing/dt=2026-03-01/hour=07/a.csv", "a,1.50\na,1.50\nb,2.25\n")
			spark.SQL(`CREATE EXTERNAL TABLE %s (event_id string, revenue string) PARTITIONED BY (dt string, hour string)
				ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde' LOCATION 'file:%s/landing'`, old, f.dir)
			spark.SQL("ALTER TABLE %s ADD PARTITION (dt='2026-03-01', hour='07')", old)

			f.run(control.ExitFound, "replay")
			assert.Contains(t, f.run(control.ExitFailed, "hive", "sync"), "baler hive ddl --apply")
			assert.Contains(t, f.run(0, "hive", "ddl", "--apply"), "has 1 partition, 1 of them new")
			assert.Contains(t, f.run(0, "hive", "ddl", "--apply"), "has 1 partition, 0 of them new")
			spark.SQL("ALTER TABLE %s DROP PARTITION (dt='2026-03-01', hour='07')", clean)
			assert.Contains(t, f.run(0, "hive", "sync", "--json"), `"added":["dt=2026-03-01/hour=07"]`)
			assert.Equal(t, []string{"2", "3.75"}, totals(clean))

			plan := f.run(0, "hive", "cutover", old)
			assert.Contains(t, plan, "rename "+old+" to "+old+"_before_baler")
			assert.Contains(t, plan, "revenue: was string, becomes decimal(18,2)")
			assert.Equal(t, []string{"3", "5.25"}, totals(old), "a plan changes nothing")
			f.run(0, "hive", "cutover", old, "--apply")
			assert.Contains(t, f.run(0, "hive", "cutover", old, "--apply"), "Nothing to do.")

			f.write("landing/dt=2026-03-01/hour=08/a.csv", "c,10\n")
			f.write("landing/dt=2026-03-01/hour=09/a.csv", "d,100\n")
			f.run(0, "replay")
			assert.Equal(t, []string{"4", "113.75"}, totals(old))

			require.NoError(t, os.RemoveAll(filepath.Join(f.dir, "landing/dt=2026-03-01/hour=09")))
			assert.Regexp(t, "warning +the drops are gone .* dt=2026-03-01/hour=09\n", f.run(0, "hive", "rollback", old))
			assert.Contains(t, f.run(0, "hive", "rollback", old, "--apply", "--json"), `"applied":true`)
			assert.Equal(t, []string{"4", "15.25"}, totals(old))
			assert.Equal(t, []string{"4", "113.75"}, totals(clean))
		})
	}
}

func TestHiveTableThatDisagreesIsRefusedBeforeAnyWrite(t *testing.T) {
	m, table := testcluster.Hive(t, testcluster.Hive2), testcluster.TableName()
	f := newProject(t, hiveKeys(m, table, "double"))
	f.run(0, "hive", "ddl", "--apply")
	f.configure(hiveKeys(m, table, "decimal(18,2)"))
	f.write("landing/dt=2026-03-01/hour=07/a.csv", "a,1.50\n")
	for _, args := range [][]string{{"replay"}, {"hive", "sync"}, {"hive", "ddl", "--apply"}} {
		assert.Contains(t, f.run(control.ExitUsage, args...), "column 2 is revenue double in Hive, and revenue decimal(18,2) in the feed")
	}
	written, err := os.ReadDir(filepath.Join(f.dir, "table"))
	require.NoError(t, err)
	assert.Empty(t, written)
}
