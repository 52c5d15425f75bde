package config

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCompactList(t *testing.T) {
	file := filepath.Join(t.TempDir(), DefaultFile)
	load := func(list string) (*Config, error) {
		require.NoError(t, os.WriteFile(file, []byte("feeds: {events: {landing: data/in, table: out}}\ncompact: "+list), 0o644))
		return Load(file, Overrides{})
	}
	c, err := load(`[{table: clicks, keep: 1d, header: true}, {hive: {metastore: "thrift://m", table: raw.views}}]`)
	require.NoError(t, err)
	want := NewCompaction()
	want.Table, want.Keep.Duration, want.Header = filepath.Join(filepath.Dir(file), "clicks"), 24*time.Hour, "true"
	assert.Equal(t, want, c.Compact[0])
	assert.Equal(t, "raw.views", c.Compact[1].Name())

	for list, problem := range map[string]string{
		"[{table: a}, {size: 1MB}]":           ":2: compact: item 2: table: is required",
		"[{table: a}, {table: a/}]":           "given twice",
		"[{table: a, every: 1d}]":             "compact.every: unknown key",
		"[{table: out/dt=1}]":                 "which a feed uses",
		"[{table: data}]":                     "which a feed uses",
		"[{hive: {table: a}}]":                "hive.metastore: is required",
		"[{table: a, storage: {mode: 0644}}]": "takes no mode",
	} {
		_, err := load(list)
		assert.ErrorContains(t, err, problem, list)
	}
}
