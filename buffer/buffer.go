// Package buffer is a feed's state on local disk: the ledger of drops, the seen-index, and the rows
// that wait for a flush.
//
// Rows are written to spool files and synced; one bbolt transaction then makes them count. They
// arrive unrouted. Routing gives each its home, as a new event or as a retry, and a flush takes
// them away.
package buffer

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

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
	db  *bolt.DB
	id  string
	def *schema.Table
	// confined is what Confine was given.
	confined *schema.Range
}

// Open opens or makes the state, and checks all of it but the index and the rows, which are
// checked as they are read. The caller must keep other processes out.
func Open(options Options) (*Buffer, error) {
	b := &Buffer{Options: options}
	err := guard(func() (err error) {
		b.db, err = bolt.Open(filepath.Join(b.FS.String(), dbFile), 0o600, &bolt.Options{Timeout: time.Second, FreelistType: bolt.FreelistMapType})
		if _, isIO := errors.AsType[syscall.Errno](err); err != nil && !isIO && !errors.Is(err, bolterrors.ErrTimeout) {
			return fmt.Errorf("%w: %w", ErrDamaged, err)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := b.load(); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (b *Buffer) load() error {
	empty := false
	err := guard(func() error {
		return b.db.View(func(tx *bolt.Tx) error {
			if err := checkPages(tx); err != nil {
				return err
			}
			first, _ := tx.Cursor().First()
			empty = first == nil
			return nil
		})
	})
	if err == nil && empty {
		err = b.create()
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
	if err := b.FS.MkdirAll(spoolDir); err != nil {
		return err
	}
	return b.checkSpools(spools)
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

// SetAside moves a damaged state into the folder "damaged", in place of any earlier one.
func SetAside(fsys storage.FS) error {
	const dir = "damaged"
	if err := errors.Join(fsys.RemoveAll(dir), fsys.MkdirAll(dir)); err != nil {
		return err
	}
	for _, name := range []string{spoolDir, dbFile} {
		if err := fsys.Rename(name, dir+"/"+name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return fsys.SyncDir(".")
}

// Close closes the state.
func (b *Buffer) Close() error { return guard(b.db.Close) }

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
