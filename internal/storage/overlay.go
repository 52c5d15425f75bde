package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
)

// An Overlay is a tree that starts out as Base and takes changes, which Base never sees: they go to
// the folder Dir of Changes. It can remove what Base holds, but not rename or touch it. Closing it
// closes neither.
type Overlay struct {
	Base, Changes FS
	Dir           string
	// Hides says which of Base's files and folders are left out.
	Hides func(name string) bool

	// removed are the names at and below which Base no longer counts.
	removed sync.Map
}

func (o *Overlay) changed(name string) string { return path.Join(o.Dir, name) }

func (o *Overlay) shows(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if _, removed := o.removed.Load(name); removed || o.Hides(name) {
			return false
		}
	}
	return true
}

func (o *Overlay) List(dir string) ([]Entry, error) {
	entries, err := o.Changes.List(o.changed(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) || !o.shows(dir) {
		return entries, err
	}
	below, baseErr := o.Base.List(dir)
	if errors.Is(baseErr, fs.ErrNotExist) {
		return entries, err
	}
	entries = append(entries, slices.DeleteFunc(below, func(e Entry) bool { return !o.shows(path.Join(dir, e.Name)) })...)
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(entries, func(a, b Entry) bool { return a.Name == b.Name }), baseErr
}

func lookThrough[T any](o *Overlay, name string, look func(FS, string) (T, error)) (T, error) {
	found, err := look(o.Changes, o.changed(name))
	if errors.Is(err, fs.ErrNotExist) && o.shows(name) {
		return look(o.Base, name)
	}
	return found, err
}

func (o *Overlay) Stat(name string) (Entry, error) { return lookThrough(o, name, FS.Stat) }

func (o *Overlay) Open(name string) (Reader, error) { return lookThrough(o, name, FS.Open) }

func (o *Overlay) Create(name string) (Writer, error) { return o.Changes.Create(o.changed(name)) }

func (o *Overlay) MkdirAll(dir string) error { return o.Changes.MkdirAll(o.changed(dir)) }

func (o *Overlay) Rename(from, to string) error {
	err := o.Changes.Rename(o.changed(from), o.changed(to))
	if errors.Is(err, fs.ErrNotExist) && o.shows(from) {
		if _, baseErr := o.Base.Stat(from); baseErr == nil {
			return fmt.Errorf("%s/%s has to be moved first, which an ordinary replay does", o, from)
		}
	}
	if err == nil && !Hidden(from) { // what is staged has a name of its own, and would only fill the map
		o.removed.Store(from, true)
	}
	return err
}

func (o *Overlay) Exchange(string, string) error { return errors.ErrUnsupported }

func (o *Overlay) RemoveAll(name string) error {
	o.removed.Store(name, true)
	return o.Changes.RemoveAll(o.changed(name))
}

func (o *Overlay) RemoveEmpty(string) error { return errors.ErrUnsupported }

func (o *Overlay) Link(string, string) error { return errors.ErrUnsupported }

func (o *Overlay) CopyAccess(string, string) error { return errors.ErrUnsupported }

// SyncDir does nothing: an overlay does not outlive its process.
func (o *Overlay) SyncDir(string) error { return nil }

func (o *Overlay) Touch(name string, at time.Time) error { return o.Changes.Touch(o.changed(name), at) }

func (o *Overlay) String() string { return o.Base.String() }

func (o *Overlay) Close() error { return nil }
