package hive

import (
	"context"
	"maps"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"
	hms "github.com/beltran/gohive/hive_metastore"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A carelessMetastore takes every alteration, as Hive did before it knew of conditions. It has one Iceberg table.
type carelessMetastore struct{ table *hms.Table }

func (m *carelessMetastore) Call(_ context.Context, _ string, args, result thrift.TStruct) (thrift.ResponseMeta, error) {
	switch args := args.(type) {
	case *hms.ThriftHiveMetastoreGetTableReqArgs:
		table := *m.table
		table.Parameters = maps.Clone(table.Parameters)
		result.(*hms.ThriftHiveMetastoreGetTableReqResult).Success = &hms.GetTableResult_{Table: &table}
	case *hms.ThriftHiveMetastoreAlterTableWithEnvironmentContextArgs:
		m.table = args.NewTbl_
	}
	return thrift.ResponseMeta{}, nil
}

func TestAMetastoreThatIgnoresConditionsGetsNoCommit(t *testing.T) {
	table, careless := New(newFeed("thrift://127.0.0.1:1", "analytics.events", t.TempDir())), new(carelessMetastore)
	table.open = &client{ThriftHiveMetastoreClient: hms.NewThriftHiveMetastoreClient(careless)}
	careless.table = table.newIcebergTable(table.open, "first.json", nil)

	swapped, err := table.SwapMetadataFile(t.Context(), "first.json", "second.json", nil)
	require.ErrorContains(t, err, "cannot refuse a stale Iceberg commit")
	assert.False(t, swapped)
	assert.Equal(t, "first.json", careless.table.Parameters[metadataKey])
}
