package iceberg

import (
	"context"
	"path"

	ice "github.com/apache/iceberg-go"

	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/table/iceberg/catalog"
)

// LiveFiles returns the paths of the data files that queries see in the Iceberg table that a folder holds,
// whoever writes it. They are nil if it holds none. It asks no catalog, but goes by the newest metadata file.
func LiveFiles(ctx context.Context, fsys storage.FS, dir string) (map[string]bool, error) {
	entries, err := fsys.List(path.Join(dir, catalog.Dir))
	newest, found := catalog.Newest(entries)
	if !found {
		return nil, storage.UnlessMissing(err)
	}
	metadata, err := catalog.Read(fsys, path.Join(dir, catalog.Dir, newest.Name))
	if err != nil {
		return nil, err
	}
	store := newStore(fsys, metadata.Location())
	store.dir = dir
	manifests, err := snapshot{Snapshot: metadata.CurrentSnapshot(), store: store}.manifests(ctx)
	live := map[string]bool{}
	for i := 0; err == nil && i < len(manifests); i++ {
		var entries []entry
		entries, err = store.entries(ctx, manifests[i])
		for _, e := range entries {
			if name, outside := store.nameOf(e.location); outside == nil && e.content == ice.EntryContentData {
				live[name] = true
			}
		}
	}
	return live, err
}
