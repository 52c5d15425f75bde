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
	var names []string
	var changed []*hms.Partition
	for _, p := range partitions {
		names = append(names, partitionName(table, p))
		if dropStatistics(p.Parameters) {
			changed = append(changed, p)
		}
	}
	// Hive 4 keeps each engine's column statistics apart.
	for _, engine := range []string{"hive", "impala", "spark"} {
		if err := c.clearColumnStatistics(ctx, table, names, engine); err != nil {
			return explain(err, "clear the column statistics of "+table.TableName)
		}
	}
	if err := c.alterPartitions(ctx, table, changed); err != nil || !dropStatistics(table.Parameters) {
		return err
	}
	return c.alter(ctx, fullName(table), table)
}

func (c *client) clearColumnStatistics(ctx context.Context, table *hms.Table, partitions []string, engine string) error {
	db, name := table.DbName, table.TableName
	var columns []string
	for _, column := range table.Sd.Cols {
		columns = append(columns, column.Name)
	}
	for batch := range slices.Chunk(partitions, batchSize) {
		found, err := c.GetPartitionsStatisticsReq(ctx, &hms.PartitionsStatsRequest{DbName: db, TblName: name, ColNames: columns, PartNames: batch, Engine: engine})
		if err != nil {
			return err
		}
		for partition, analyzed := range found.PartStats {
			for _, column := range analyzed {
				if _, err := c.DeletePartitionColumnStatistics(ctx, db, name, partition, column.ColName, engine); err != nil {
					return err
				}
			}
		}
	}
	found, err := c.GetTableStatisticsReq(ctx, &hms.TableStatsRequest{DbName: db, TblName: name, ColNames: columns, Engine: engine, ID: hms.TableStatsRequest_ID_DEFAULT})
	if err != nil {
		return err
	}
	for _, column := range found.TableStats {
		if _, err := c.DeleteTableColumnStatistics(ctx, db, name, column.ColName, engine); err != nil {
			return err
		}
	}
	return nil
}
