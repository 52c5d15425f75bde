package buffer

import (
	"os"
	"path/filepath"

	bolt "go.etcd.io/bbolt"
)

// CopyTo makes a folder on the same disk a state like this one. The two share their spool files,
// which never change.
func (b *Buffer) CopyTo(dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, spoolDir), 0o700); err != nil {
		return err
	}
	var spools map[string]int64
	if err := b.view(func(t *txn) { spools = t.spoolSizes() }); err != nil {
		return err
	}
	for name := range spools {
		if err := os.Link(filepath.Join(b.FS.String(), spoolDir, name), filepath.Join(dir, spoolDir, name)); err != nil {
			return err
		}
	}
	return b.db.View(func(tx *bolt.Tx) error { return tx.CopyFile(filepath.Join(dir, dbFile), 0o600) })
}
