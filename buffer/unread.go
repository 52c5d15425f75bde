package buffer

import (
	"maps"
	"path"
	"slices"

	"github.com/baler/baler/internal/storage"
)

// Unread takes all of a folder's drops, and returns those that are new or changed. It forgets
// those that have gone.
func (b *Buffer) Unread(folder string, drops []storage.Entry) (unread []storage.Entry, err error) {
	prefix := path.Clean(folder) + "\x00"
	known := map[string]*Record{}
	err = b.view(func(t *txn) {
		for key, record := range records[Record](t, dropBucket, []byte(prefix)) {
			known[string(key[len(prefix):])] = record
		}
	})
	for _, drop := range drops {
		if record := known[drop.Name]; record == nil || !record.Describes(drop) {
			unread = append(unread, drop)
		}
		delete(known, drop.Name)
	}
	if err != nil || len(known) == 0 {
		return unread, err
	}
	return unread, b.update(func(t *txn) {
		for _, name := range slices.Sorted(maps.Keys(known)) {
			t.delete(dropBucket, []byte(prefix+name))
		}
	})
}
