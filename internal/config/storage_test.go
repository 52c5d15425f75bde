package config_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/storage"
)

func loadStorage(t *testing.T, dir, keys string) (storage.Options, error) {
	file := filepath.Join(dir, "baler.yaml")
	require.NoError(t, os.WriteFile(file, []byte("feeds: {events: {landing: in, table: out, storage: {"+keys+"}}}"), 0o600))
	c, err := config.Load(file, config.Overrides{})
	if err != nil {
		return storage.Options{}, err
	}
	return c.Feeds["events"].Storage.Options(), nil
}

func TestStorageKeys(t *testing.T) {
	dir := t.TempDir()
	for keys, want := range map[string]storage.Options{
		``:                         {Timeout: 30 * time.Second},
		`mode: 0640, timeout: 1m`:  {Mode: 0o640, Timeout: time.Minute},
		`mode: 640, group: 1001`:   {Mode: 0o640, Group: "1001", Timeout: 30 * time.Second},
		`mode: "0o664"`:            {Mode: 0o664, Timeout: 30 * time.Second},
		`principal: p, keytab: kt`: {Principal: "p", Keytab: filepath.Join(dir, "kt"), Timeout: 30 * time.Second},
	} {
		got, err := loadStorage(t, dir, keys)
		require.NoError(t, err, keys)
		assert.Equal(t, want, got, keys)
	}
}

func TestWrongStorageKeys(t *testing.T) {
	for keys, want := range map[string]string{
		`mode: rw-r-----`:    "storage.mode",
		`mode: 027`:          "storage.mode",
		`mode: 1777`:         "storage.mode",
		`timeout: 0s`:        "storage.timeout",
		`principal: p`:       "storage.principal",
		`keytab: "hdfs://k"`: "storage.keytab",
	} {
		_, err := loadStorage(t, t.TempDir(), keys)
		assert.ErrorContains(t, err, want, keys)
	}
}
