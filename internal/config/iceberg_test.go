package config_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/config"
)

func TestWrongIcebergKeys(t *testing.T) {
	const rest = "format: iceberg, iceberg: {catalog: 'https://c', table: a.b, "
	file := filepath.Join(t.TempDir(), "baler.yaml")
	for keys, want := range map[string]string{
		"format: delta": "format: ",
		"iceberg: {catalog: 'https://c', table: a.b}":                                   "iceberg.catalog: needs format: iceberg",
		"format: iceberg, hive: {metastore: 'thrift://m', table: a.b}":                  "hive.metastore: is for Hive folders",
		"format: iceberg, parquet: {timestamps: int96}":                                 "parquet.timestamps: must be micros",
		"format: iceberg, iceberg: {table: a.b}":                                        "iceberg.table: needs iceberg.catalog",
		"format: iceberg, iceberg: {catalog: 'https://c', table: events}":               "iceberg.table: must be the table's name",
		"format: iceberg, iceberg: {catalog: 'thrift://m', table: a.b.c}":               "iceberg.table: must be the table's name",
		"format: iceberg, iceberg: {catalog: 'c:8181', table: a.b}":                     "iceberg.catalog: must be like",
		"format: iceberg, iceberg: {catalog: 'https://me:hunter2@c', table: a.b}":       "iceberg.catalog: must be like",
		"format: iceberg, iceberg: {catalog: 'thrift://me:hunter2@m', table: a.b}":      "iceberg.catalog: must be like",
		"format: iceberg, iceberg: {catalog: 'thrift://m', table: a.b, token: hunter2}": "iceberg.token: is only for a REST catalog",
		"format: iceberg, iceberg: {keep_snapshots: 0s}":                                "iceberg.keep_snapshots: must be more than 0",
		rest + "client_secret: hunter2}":                                                "iceberg.client_secret: goes with iceberg.client_id",
		rest + "client_id: me, client_secret: hunter2, token: hunter2}":                 "iceberg.token: cannot be given with",
		rest + "client_id: 'me:hunter2', client_secret: hunter2}":                       "iceberg.client_id: cannot have a colon",
		rest + "token_url: 'https://login?key=hunter2'}":                                "iceberg.token_url: must be like",
		rest + "token: [hunter2]}":                                                      "iceberg.token",
		rest + "tokn: hunter2}":                                                         "tokn",
	} {
		require.NoError(t, os.WriteFile(file, []byte("feeds: {events: {landing: in, table: out, "+keys+"}}"), 0o600))
		_, err := config.Load(file, config.Overrides{})
		require.ErrorContains(t, err, want, keys)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
