package config_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/config"
)

func TestMetastoreAddresses(t *testing.T) {
	addresses, err := config.Hive{Metastore: "thrift://a:1/, thrift://b,thrift://[::1]:2"}.Addresses()
	require.NoError(t, err)
	assert.Equal(t, []string{"a:1", "b:9083", "[::1]:2"}, addresses)
}

func TestHiveNames(t *testing.T) {
	for text, want := range map[string]string{"Events": "default.events", "`Analytics`.`events_2`": "analytics.events_2"} {
		name, err := config.ParseHiveName(text)
		require.NoError(t, err)
		assert.Equal(t, want, name.String())
	}
}

func TestWrongHiveKeys(t *testing.T) {
	file := filepath.Join(t.TempDir(), "baler.yaml")
	for keys, want := range map[string]string{
		`metastore: "metastore:9083", table: t`:       "hive.metastore: \"metastore:9083\" is not a metastore's URI",
		`metastore: "jdbc:hive2://h:10000", table: t`: "hive.metastore:",
		`metastore: "thrift://a,", table: t`:          "hive.metastore:",
		`metastore: "thrift://a"`:                     "hive.table: is required",
		`table: a.b.c`:                                "hive.table: \"a.b.c\" is not a Hive table's name",
		`location: /warehouse/events`:                 "hive.location: must be a URL",
		`service_principal: hive`:                     "hive.service_principal: must name a service and a host",
		`timeout: 0s`:                                 "hive.timeout: must be more than 0",
	} {
		require.NoError(t, os.WriteFile(file, []byte("feeds: {events: {landing: in, table: out, hive: {"+keys+"}}}"), 0o600))
		_, err := config.Load(file, config.Overrides{})
		assert.ErrorContains(t, err, want)
	}
}
