// Package buffer is a feed's state on local disk: the ledger of drops, the seen-index, and the rows
// that wait for a flush.
//
// Rows are written to spool files and synced; one bbolt transaction then makes them count. They
// arrive unrouted. Routing gives each its home, as a new event or as a retry, and a flush takes
// them away.
//
// Another program than baler starts with [OpenDedup], which takes those steps in a safe order.
package buffer

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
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
	// ErrDamaged means that the state cannot be trusted. Salvage makes a new one with the same
	// buffered rows, and SetAside makes room for an empty one.
	ErrDamaged = errors.New("the state is damaged")
	// ErrSpoolDamaged is the ErrDamaged that concerns only some buffered rows. CheckSpools mends it.
	ErrSpoolDamaged = fmt.Errorf("%w: a spool file is not what was written", ErrDamaged)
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
// Others may also call Commit and Unread, as long as the first does not change the table's definition.
type Buffer struct {
	Options
	db *bolt.DB
	// file is the database, or a private copy of it if readOnly is set.
	file     *os.File
	readOnly bool
	id       string
	def      *schema.Table
	// defining is held to change def, and by Table, which any goroutine may call.
	defining   sync.Mutex
	unsettled  unsettled
	lastHeader headerCache
	// confined is nil unless Confine was called.
	confined *Confinement
	// salvaging lets a new database be made beside the spool files of an old one.
	salvaging bool
	repairs   Repairs
	// routeRows, if a test sets it, stands in for RouteRows.
	routeRows int
}

// Open opens or makes the state, and checks all of it but the index and the rows, which are
// checked as they are read. It takes in spool files that are newer than the database, and leaves a
// debt for the rows of any that are missing or cut short. The caller must keep other processes out.
func Open(options Options) (*Buffer, error) { return openToWrite(&Buffer{Options: options}) }

// Salvage moves a damaged database to where SetAside would, and opens a new state that takes in the
// spool files of the old. If it is interrupted, Open finishes the work or returns ErrDamaged again.
func Salvage(options Options) (*Buffer, error) {
	if err := setAside(options.FS, dbFile); err != nil {
		return nil, err
	}
	return openToWrite(&Buffer{Options: options, salvaging: true})
}

func openToWrite(b *Buffer) (_ *Buffer, err error) {
	if b.file, err = os.OpenFile(filepath.Join(b.FS.String(), dbFile), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return nil, err
	}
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
		if err = b.absent(); b.salvaging || errors.Is(err, fs.ErrNotExist) && !b.readOnly {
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
	if err := b.FS.SyncDir("."); err != nil {
		return err
	}
	return b.repair(false)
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

// Close closes the state.
func (b *Buffer) Close() error { return guard(b.maps, b.db.Close) }

// ID tells this state from any other.
func (b *Buffer) ID() string { return b.id }

// Table returns the definition that the state is bound to, or nil.
func (b *Buffer) Table() *schema.Table {
	b.defining.Lock()
	defer b.defining.Unlock()
	return b.def
}

func (b *Buffer) define(def *schema.Table) {
	b.defining.Lock()
	defer b.defining.Unlock()
	b.def = def
}

// Bind ties the state to a table, or takes note of that table's changed definition.
func (b *Buffer) Bind(def *schema.Table) error {
	err := b.update(func(t *txn) {
		t.noteColumns(def, b.Now())
		t.header.Widest = t.widestWindow()
		t.header.Table = def
	})
	if err == nil {
		b.define(def)
	}
	return err
}
