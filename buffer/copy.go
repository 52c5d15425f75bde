package buffer

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// CopyTo makes a folder on the same disk a state like this one. No goroutine may commit meanwhile.
// The two share their spool files, which never change.
// A read-only buffer copies them instead, to any disk, and returns ErrChanging if one has been
// flushed away since it was opened.
func (b *Buffer) CopyTo(dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, spoolDir), 0o700); err != nil {
		return err
	}
	var spools map[string]int64
	if err := b.view(func(t *txn) { spools = t.spoolSizes() }); err != nil {
		return err
	}
	share := os.Link
	if b.readOnly {
		share = copySpool
	}
	for name := range spools {
		if err := share(filepath.Join(b.FS.String(), spoolDir, name), filepath.Join(dir, spoolDir, name)); err != nil {
			return err
		}
	}
	database, err := b.file.Stat()
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(dir, dbFile), io.NewSectionReader(b.file, 0, database.Size()))
}

func copySpool(from, to string) error {
	spool, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return ErrChanging
	}
	if err != nil {
		return err
	}
	defer spool.Close()
	return writeFile(to, spool)
}

func writeFile(name string, content io.Reader) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
