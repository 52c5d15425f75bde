// Package writer keeps a table's Parquet files: it encodes rows, cuts them to size and publishes
// them, so that a reader sees each event once at every instant.
//
// Another program than baler starts with [OpenFolder], and gives the result to buffer.OpenDedup.
package writer

import (
	"io"
	"path"
	"slices"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/swap"
)

// Private is the table's folder for all that is not data. Hive and its kin skip it.
const Private = ".baler"

// Options say what files to write.
type Options struct {
	Size int64
	// Compression is snappy, zstd, gzip or none.
	Compression string
	Dictionary  bool
}

// A Table is the right to write a table. It is for one goroutine at a time.
type Table struct {
	Options
	fs   storage.FS
	lock *lock
	def  *schema.Table
	// partition is the one that is being written.
	partition schema.Hour
	encoder   encoder
	rowBytes  float64
	// litter are the staged files that are still to be removed.
	litter []string
}

// Open takes the table's lock, or returns a *LockedError. Call Define before writing rows.
func Open(fsys storage.FS, claim Claim, options Options) (*Table, error) {
	l, err := acquire(fsys, claim)
	if err != nil {
		return nil, err
	}
	return &Table{Options: options, fs: fsys, lock: l}, nil
}

// RowBytes is what a row lately took in a file, or 0 if none has been encoded.
func (t *Table) RowBytes() float64 { return t.rowBytes }

// Rest lets go of the memory that rows are encoded in.
func (t *Table) Rest() { t.encoder = encoder{} }

// Renew extends the lock, which also happens by itself. It returns ErrLockLost if the table was
// taken over or deleted.
func (t *Table) Renew() error {
	err := t.lock.renew()
	if err == nil {
		t.removeLitter()
	}
	return err
}

func (t *Table) removeLitter() {
	t.litter = slices.DeleteFunc(t.litter, func(name string) bool { return t.fs.RemoveAll(name) == nil })
}

// Close gives up the lock and removes whatever is staged.
func (t *Table) Close() error { return t.lock.release() }

// SwapArea is for replacing whole partitions. It is in the lock's folder, so a takeover stops the
// holder's swap, and finishes it.
func (t *Table) SwapArea() swap.Area { return t.lock.swapArea(t.lock.dir) }

// Put makes or replaces a file that holds no events, atomically and durably.
func (t *Table) Put(name string, write func(io.Writer) error) error {
	staged := t.lock.stage()
	if err := storage.WriteFile(t.fs, staged, write); err != nil {
		return err
	}
	if err := t.fs.MkdirAll(path.Dir(name)); err != nil {
		return err
	}
	if err := t.fs.Rename(staged, name); err != nil {
		return err
	}
	return storage.SyncPath(t.fs, path.Dir(name))
}

// SetAside moves a file that is damaged, or does not belong there, out of its readers' sight, and returns where to.
func (t *Table) SetAside(p schema.Hour, name string) (string, error) {
	const dir = Private + "/damaged"
	to := path.Join(dir, p.String()+"-"+name+".damaged")
	if err := t.Renew(); err != nil {
		return "", err
	}
	if err := t.fs.MkdirAll(dir); err != nil {
		return "", err
	}
	if err := t.fs.Rename(t.path(p, name), to); err != nil {
		return "", err
	}
	return to, t.fs.SyncDir(t.path(p, ""))
}

func (t *Table) path(p schema.Hour, name string) string {
	return path.Join(t.def.Layout().Dir(p), name)
}
