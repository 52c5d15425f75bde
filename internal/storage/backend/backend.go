// Package backend chooses the store that a location names.
package backend

import (
	"strings"

	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/hdfs"
	"github.com/baler/baler/internal/storage/local"
)

// Open returns the files at a local path or an hdfs:// URL. It touches neither them nor the network,
// so it succeeds during an outage.
func Open(location string, o storage.Options) (storage.FS, error) {
	if !strings.HasPrefix(location, "hdfs://") {
		return storage.Bind(local.New(location, o), o.Observe), nil
	}
	tree, err := hdfs.New(location, o)
	if err != nil {
		return nil, err
	}
	return storage.Bind(tree, o.Observe), nil
}
