// Package buffer is a feed's state on local disk: the ledger of drops, the seen-index, and the rows
// that wait for a flush.
//
// Rows are written to spool files and synced; one bbolt transaction then makes them count. They
// arrive unrouted. Routing gives each its home, as a new event or as a retry, and a flush takes
// them away.
package buffer

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

const dbFile = "state.db"

var (
	// ErrDamaged means that the state cannot be trusted. SetAside makes room for a new one.
	ErrDamaged = errors.New("the state is damaged")
	// ErrCommit means that a transaction may or may not have taken effect. Open the buffer again.
	ErrCommit = errors.New("commit the state")
)

// Options are a buffer's ties to the outside.
type Options struct {
	// FS is the state's folder, which must be on local disk.
	FS  storage.FS
	Now func() time.Time
	// Intercept, if set, is called around each transaction, so that a test can fail it.
	Intercept func(commit func() error) error
}

// A Buffer is for one goroutine, except that any may write a Spool or call a method that only reads.
type Buffer struct {
	Options
	db *bolt.DB
	// file is the database, or a private copy of it if readOnly is set.
	file     *os.File
	readOnly bool
	id       string
	def      *schema.Table
	// confined is what Confine was given.
	confined *schema.Range
}

// Open opens or makes the state, and checks all of it but the index and the rows, which are
// checked as they are read. The caller must keep other processes out.
func Open(options Options) (*Buffer, error) {
	file, err := os.OpenFile(filepath.Join(options.FS.String(), dbFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	b := &Buffer{Options: options, file: file}
	if err := b.open(bolt.Options{}); err != nil {
		return nil, err
	}
	return b, nil
}

// open hands the file to bbolt and loads the state. If that fails, the file is closed.
func (b *Buffer) open(options bolt.Options) error {
	options.Timeout, options.FreelistType = time.Second, bolt.FreelistMapType
	options.OpenFile = func(name string, flag int, mode fs.FileMode) (*os.File, error) {
		if b.db == nil {
			return b.file, nil
		}
		return os.OpenFile(name, flag, mode) // once it is open, bbolt asks only for files to copy from and to
	}
	err := guard(b.maps, func() (err error) {
		b.db, err = bolt.Open(b.file.Name(), 0, &options)
		if _, isIO := errors.AsType[syscall.Errno](err); err != nil && !isIO && !errors.Is(err, bolterrors.ErrTimeout) {
			return fmt.Errorf("%w: %w", ErrDamaged, err)
		}
		return err
	})
	if err != nil {
		_ = b.file.Close() // bbolt has closed it already, unless it panicked
		return err
	}
	if err := panics.Catch(b.load); err != nil {
		return errors.Join(err, b.Close())
	}
	return nil
}

func (b *Buffer) load() error {
	empty := false
	err := guard(b.maps, func() error {
		return b.db.View(func(tx *bolt.Tx) error {
			if err := checkPages(tx, b.file); err != nil {
				return err
			}
			first, _ := tx.Cursor().First()
			empty = first == nil
			return nil
		})
	})
	if err == nil && empty {
		if err = b.absent(); errors.Is(err, fs.ErrNotExist) && !b.readOnly {
			err = b.create()
		}
	}
	if err != nil {
		return err
	}
	var spools map[string]int64
	err = b.view(func(t *txn) {
		b.id, b.def = t.header.ID, t.header.Table
		t.check()
		spools = t.spoolSizes()
	})
	if err == nil && b.def != nil {
		err = b.def.Resolve()
	}
	if err == nil {
		err = b.migrate()
	}
	if err != nil {
		return err
	}
	if b.readOnly {
		return b.requireSpools(spools)
	}
	// Only from here on may a state that exists be changed.
	if err := b.FS.MkdirAll(spoolDir); err != nil {
		return err
	}
	return b.checkSpools(spools)
}

// absent returns the error for a database that is missing or empty. That is damage if there are
// spool files, which may hold the only copy of their rows, and otherwise matches fs.ErrNotExist.
func (b *Buffer) absent() error {
	spools, err := b.FS.List(spoolDir)
	if len(spools) > 0 {
		return fmt.Errorf("%w: it has spool files, but its database is missing or empty", ErrDamaged)
	}
	return cmp.Or(err, fs.ErrNotExist)
}

func (b *Buffer) create() error {
	err := b.db.Update(func(tx *bolt.Tx) error {
		t := &txn{tx: tx}
		for _, name := range buckets {
			_, err := tx.CreateBucket([]byte(name))
			t.fail(err)
		}
		if t.err == nil {
			t.put(headerBucket, headerKey, header{Version: formatVersion, ID: rand.Text(), Digests: map[string]uint64{}})
		}
		return t.err
	})
	if err != nil {
		return err
	}
	return b.FS.SyncDir("..")
}

// SetAside moves a damaged state into a new folder below "damaged". The folders are numbered from 1
// in the order in which they were made, and nothing in them is ever deleted.
func SetAside(fsys storage.FS) error {
	const parent = "damaged"
	earlier, err := fsys.List(parent)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	last := 0
	for _, entry := range earlier {
		number, _ := strconv.Atoi(entry.Name) // any other name counts as 0
		last = max(last, number)
	}
	dir := fmt.Sprintf("%s/%06d", parent, last+1)
	if err := fsys.MkdirAll(dir); err != nil {
		return err
	}
	// The folder is durable before anything is in it, so that a power cut cannot take both away.
	if err := storage.SyncPath(fsys, parent); err != nil {
		return err
	}
	for _, name := range []string{spoolDir, dbFile} {
		if err := fsys.Rename(name, dir+"/"+name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return storage.SyncPath(fsys, dir)
}

// Close closes the state.
func (b *Buffer) Close() error { return guard(b.maps, b.db.Close) }

// ID tells this state from any other.
func (b *Buffer) ID() string { return b.id }

// Table returns the definition that the state is bound to, or nil.
func (b *Buffer) Table() *schema.Table { return b.def }

// Bind ties the state to a table, or takes note of that table's changed definition.
func (b *Buffer) Bind(def *schema.Table) error {
	err := b.update(func(t *txn) {
		t.noteColumns(def, b.Now())
		t.header.Table = def
	})
	if err == nil {
		b.def = def
	}
	return err
}
