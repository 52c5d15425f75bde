package writer

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"syscall"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// A Journal durably records each publication: before it starts, and once it is durable.
type Journal interface {
	Intend(schema.Intent) error
	Done(schema.Intent) error
}

// publish shows a draft to the table's readers. To replace a file it renames the draft over it,
// which swaps the events atomically, and then to a fresh name, so that a reader with a stale
// listing gets an error and not another file's bytes.
func (t *Table) publish(p schema.Hour, d *draft, journal Journal) error {
	f, err := d.finish()
	if err != nil {
		return err
	}
	_ = f.Close()
	entry, err := t.fs.Stat(d.staged)
	if err != nil {
		return err
	}
	intent := schema.Intent{
		Partition: p, Replaces: d.replaces, Added: d.added,
		File: schema.File{Name: d.name, Size: entry.Size, Modified: entry.ModTime.UnixNano(), Rows: d.rows},
	}
	// An intent whose file cannot be looked for could never be settled, and would hold up every partition.
	if _, err := t.fs.Stat(t.path(p, d.name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := journal.Intend(intent); err != nil {
		return err
	}
	if err := t.fs.MkdirAll(t.path(p, "")); err != nil {
		return err
	}
	first := t.path(p, cmp.Or(d.replaces, d.name))
	if err := t.fs.Rename(d.staged, first); err != nil {
		return err
	}
	if d.replaces != "" {
		if err := t.giveFreshName(first, t.path(p, d.name)); err != nil {
			return err
		}
	}
	d.staged = ""
	if err := storage.SyncPath(t.fs, t.path(p, "")); err != nil {
		return err
	}
	return journal.Done(intent)
}

// giveFreshName is the second rename of a replacement. No lock covers it, so it is no failure if a
// baler that has lost the table did it first.
func (t *Table) giveFreshName(from, to string) error {
	err := t.fs.Rename(from, to)
	if errors.Is(err, fs.ErrNotExist) && t.Renew() == nil {
		if _, absent := t.fs.Stat(to); absent == nil {
			return nil
		}
	}
	return err
}

// Recover reports whether an interrupted publication reached the readers, and if so completes it.
// One that did not never will, since Open removed what was staged under earlier locks.
func (t *Table) Recover(intent schema.Intent) (published bool, err error) {
	final := t.path(intent.Partition, intent.File.Name)
	published, err = t.holds(final, intent.File.Name)
	if err == nil && !published && intent.Replaces != "" {
		replaced := t.path(intent.Partition, intent.Replaces)
		if published, err = t.holds(replaced, intent.File.Name); published {
			err = t.giveFreshName(replaced, final)
		}
	}
	if err != nil || !published {
		return false, err
	}
	return true, storage.SyncPath(t.fs, t.path(intent.Partition, ""))
}

// Complete gives a replacement its fresh name if its writer stopped between the two renames, and
// reports whether it did. No lock stops that writer's second rename: should it wake while the file is
// being replaced again, the events would stand twice. So this comes before any use of an unknown file.
func (t *Table) Complete(f *File) (renamed bool, err error) {
	dir, name := path.Split(f.name)
	if name == f.id || !publishedName.MatchString(name) || !publishedName.MatchString(f.id) {
		return false, nil
	}
	if err := t.Renew(); err != nil {
		return false, err
	}
	return true, t.giveFreshName(f.name, dir+f.id)
}

// PutBack returns a file that someone has moved or renamed to its partition and name, unless another
// file is there. It reports whether it did, and which partition that is.
func (t *Table) PutBack(f *File, found schema.Hour) (home schema.Hour, moved bool, err error) {
	home = found
	if text, says := f.parquet.Lookup(partitionKey); says && home.UnmarshalText([]byte(text)) != nil {
		return found, false, nil
	}
	place := t.path(home, f.id)
	if place == f.name || !publishedName.MatchString(f.id) {
		return home, false, nil
	}
	if _, err := t.fs.Stat(place); !errors.Is(err, fs.ErrNotExist) {
		return home, false, err
	}
	if err := cmp.Or(t.Renew(), t.fs.MkdirAll(t.path(home, ""))); err != nil {
		return home, false, err
	}
	if err := t.fs.Rename(f.name, place); err != nil {
		return home, false, err
	}
	return home, true, cmp.Or(storage.SyncPath(t.fs, t.path(home, "")), t.fs.SyncDir(path.Dir(f.name)))
}

// holds reports whether the file at name is the one that was built to be published as id.
func (t *Table) holds(name, id string) (bool, error) {
	f, err := OpenFile(t.fs, name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || damaged(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return f.id == id, f.Close()
}
