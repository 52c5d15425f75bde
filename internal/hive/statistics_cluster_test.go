//go:build cluster

package hive

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	hms "github.com/beltran/gohive/hive_metastore"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/testing/testcluster"
)

func TestHiveCountsLateRowsAfterAnalyze(t *testing.T) {
	m, def := testcluster.Hive(t, testcluster.Hive2), define(t, "n int")
	feed := newFeed(m.URI, testcluster.TableName(), filepath.Join(t.TempDir(), "it's; $1"))
	spark, table := m.Spark(), open(t, feed)
	testcluster.HiveQL(t, "%s", DDL(feed, def))
	publish(spark, table, names[0], "SELECT 1 AS n")
	require.NoError(t, table.Register(t.Context(), def, []schema.Hour{seven}))
	testcluster.HiveQL(t, `ANALYZE TABLE %[1]s PARTITION (dt, hour) COMPUTE STATISTICS;
		ANALYZE TABLE %[1]s PARTITION (dt, hour) COMPUTE STATISTICS FOR COLUMNS`, table)

	publish(spark, table, names[0], "SELECT explode(array(1, 7)) AS n")
	const query = "SELECT count(*), max(n) FROM %s"
	require.Equal(t, [][]string{{"1", "1"}}, testcluster.HiveQL(t, query, table), "Hive answers from statistics")
	require.NoError(t, table.Register(t.Context(), def, []schema.Hour{seven}))
	assert.Equal(t, [][]string{{"2", "7"}}, testcluster.HiveQL(t, query, table))
}

// analyze stores what Hive's ANALYZE ... FOR COLUMNS does, for a partition or, given "", the table.
func analyze(t *testing.T, table *Table, partition, engine string) {
	t.Helper()
	require.NoError(t, table.do(t.Context(), func(c *client) (err error) {
		figures := &hms.ColumnStatistics{
			Engine:    &engine,
			StatsDesc: &hms.ColumnStatisticsDesc{IsTblLevel: partition == "", DbName: table.name.Database, TableName: table.name.Table, PartName: &partition},
			StatsObj: []*hms.ColumnStatisticsObj{{ColName: "n", ColType: "int", StatsData: &hms.ColumnStatisticsData{
				LongStats: &hms.LongColumnStatsData{LowValue: new(int64(1)), HighValue: new(int64(1)), NumDVs: 1},
			}}},
		}
		_, err = c.SetAggrStatsFor(t.Context(), &hms.SetPartitionsStatsRequest{ColStats: []*hms.ColumnStatistics{figures}, Engine: engine, WriteId: -1})
		return err
	}))
}

// analyzed returns the partitions that have column statistics, and "" if the table has.
func analyzed(t *testing.T, table *Table, engine string) (found []string) {
	t.Helper()
	require.NoError(t, table.do(t.Context(), func(c *client) error {
		db, name, columns := table.name.Database, table.name.Table, []string{"n"}
		whole, err := c.GetTableStatisticsReq(t.Context(), &hms.TableStatsRequest{DbName: db, TblName: name, ColNames: columns, Engine: engine, ID: -1})
		parts, partsErr := c.GetPartitionsStatisticsReq(t.Context(), &hms.PartitionsStatsRequest{DbName: db, TblName: name, ColNames: columns, PartNames: names, Engine: engine})
		if err := cmp.Or(err, partsErr); err != nil {
			return err
		}
		if found = slices.Collect(maps.Keys(parts.PartStats)); len(whole.TableStats) > 0 {
			found = append(found, "")
		}
		return nil
	}))
	return found
}

func TestLateRowsClearStatistics(t *testing.T) {
	eachMetastore(t, func(t *testing.T, m *testcluster.Metastore) {
		ctx, spark, def := t.Context(), m.Spark(), define(t, "n int")
		table := create(t, m, t.TempDir(), def)
		publish(spark, table, names[0], "SELECT 1 AS n")
		publish(spark, table, names[1], "SELECT 1 AS n")
		require.NoError(t, table.Register(ctx, def, []schema.Hour{seven, seven + 1}))
		spark.SQL("ANALYZE TABLE %s PARTITION (dt, hour) COMPUTE STATISTICS", table)
		spark.SQL("ANALYZE TABLE %s COMPUTE STATISTICS FOR ALL COLUMNS", table)
		found, partitions := stored(t, table)
		for _, p := range partitions {
			maps.Copy(p.Parameters, map[string]string{"numRows": "1", "COLUMN_STATS_ACCURATE": `{"BASIC_STATS":"true"}`, "owner": "kept"})
		}
		require.NoError(t, table.do(ctx, func(c *client) error { return c.alterPartitions(ctx, found, partitions) }))
		engines := []string{"hive", "impala"}
		for _, engine := range engines {
			for _, partition := range []string{names[0], names[1], ""} {
				analyze(t, table, partition, engine)
			}
			require.Len(t, analyzed(t, table, engine), 3)
		}
		require.Equal(t, "2", found.Parameters["spark.sql.statistics.numRows"])

		publish(spark, table, names[0], "SELECT explode(array(1, 2)) AS n")
		require.NoError(t, table.Register(ctx, def, []schema.Hour{seven}))

		assert.Equal(t, "3", spark.Value("SELECT count(*) FROM %s", table))
		found, partitions = stored(t, table)
		assert.ElementsMatch(t, []string{"owner", "transient_lastDdlTime"}, slices.Collect(maps.Keys(partitions[0].Parameters)))
		assert.Equal(t, "1", partitions[1].Parameters["numRows"], "an untouched partition keeps its figures")
		assert.NotContains(t, strings.Join(slices.Collect(maps.Keys(found.Parameters)), " "), "statistics")
		for _, engine := range engines {
			assert.Equal(t, names[1:2], analyzed(t, table, engine))
		}
	})
}
