package buffer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// ErrChanging means that another process committed to the state while it was being read. Try again.
var ErrChanging = errors.New("the state is being changed")

// OpenReadOnly returns the state as it is now, checked as Open checks it. It changes nothing, and
// may run beside the process that holds the state. If there is no state, its error matches
// fs.ErrNotExist.
//
// It reads a copy of the database, in a temporary file that has no name. On the database itself
// bbolt would take a lock, and a slow or stopped reader would then keep a writer from starting.
func OpenReadOnly(options Options) (*Buffer, error) {
	name := filepath.Join(options.FS.String(), dbFile)
	before := metaPages(name)
	// bbolt overwrites a committed page only after a later commit, which changes a meta page. So a
	// copy is whole if the meta pages are the same before and after it.
	changed := func() bool { return !bytes.Equal(before, metaPages(name)) }
	if options.Now == nil {
		options.Now = time.Now
	}
	b := &Buffer{Options: options, readOnly: true}
	var err error
	if b.file, err = namelessCopy(name); errors.Is(err, fs.ErrNotExist) {
		err = b.absent()
	}
	if err == nil && changed() {
		return nil, errors.Join(ErrChanging, b.file.Close())
	}
	if err == nil {
		err = b.open(bolt.Options{NoSync: true}) // a state of version 1 is migrated in the copy
	}
	if err != nil && changed() { // a flush may have removed a spool file that the copy names
		err = ErrChanging
	}
	if err != nil {
		return nil, err
	}
	b.Intercept = func(func() error) error { return bolterrors.ErrDatabaseReadOnly }
	return b, nil
}

// metaPages returns enough of a database's start to hold both meta pages, at any page size.
func metaPages(name string) []byte {
	file, err := os.Open(name)
	if err != nil {
		return nil // the copy meets the same error
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 2*64<<10))
	return start
}

// namelessCopy takes an empty file for a missing one, since a writer has only just made it.
func namelessCopy(name string) (*os.File, error) {
	original, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer original.Close()
	file, err := os.CreateTemp("", "baler")
	if err != nil {
		// The cause is not wrapped, lest a missing temporary folder be taken for a missing state.
		return nil, errors.New("copy the state to read it; set TMPDIR to a folder with room for it: " + err.Error())
	}
	var size int64
	if err = os.Remove(file.Name()); err == nil {
		size, err = io.Copy(file, original)
	}
	if err == nil && size == 0 {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// requireSpools makes sure that the spool files in use are whole, and leaves any others alone.
func (b *Buffer) requireSpools(sizes map[string]int64) error {
	for name, size := range sizes {
		entry, err := b.FS.Stat(path.Join(spoolDir, name))
		if errors.Is(err, fs.ErrNotExist) || err == nil && entry.Size != size {
			return fmt.Errorf("%w: %s is missing or cut short", ErrSpoolDamaged, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
