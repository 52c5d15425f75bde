package hive

import (
	"context"
	"maps"
	"slices"
	"strings"

	hms "github.com/beltran/gohive/hive_metastore"
)

// isStatistic matches the parameters in which Hive, Impala, Spark and Trino keep their figures.
var isStatistic = hasPrefix("COLUMN_STATS_ACCURATE", "numRows", "numFiles", "rawDataSize", "totalSize",
	"impala_intermediate_stats", "spark.sql.statistics.")

func hasPrefix(prefixes ...string) func(key, _ string) bool {
	return func(key, _ string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	}
}

// dropStatistics reports whether there were any.
func dropStatistics(parameters map[string]string) bool {
	before := len(parameters)
	maps.DeleteFunc(parameters, isStatistic)
	return len(parameters) < before
}

// clearStatistics clears the table's figures and the partitions'. Engines answer count(*), min
// and max from them without reading a file.
func (c *client) clearStatistics(ctx context.Context, table *hms.Table, partitions []*hms.Partition) error {
	const everyColumn, everyEngine = "", ""
	var changed []*hms.Partition
	for _, p := range partitions {
		_, err := c.DeletePartitionColumnStatistics(ctx, table.DbName, table.TableName, partitionName(table, p), everyColumn, everyEngine)
		if err != nil && !absent(err) {
			return explain(err, "clear column statistics")
		}
		if dropStatistics(p.Parameters) {
			changed = append(changed, p)
		}
	}
	if err := c.alterPartitions(ctx, table, changed); err != nil {
		return err
	}
	if _, err := c.DeleteTableColumnStatistics(ctx, table.DbName, table.TableName, everyColumn, everyEngine); err != nil && !absent(err) {
		return explain(err, "clear column statistics")
	}
	if !dropStatistics(table.Parameters) {
		return nil
	}
	return c.alter(ctx, fullName(table), table)
}
