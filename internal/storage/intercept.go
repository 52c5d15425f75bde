package storage

import (
	"errors"
	"time"
)

// Throttle waits before each call on a tree, so that a backfill leaves the NameNode to others.
// Reads and writes of content are not held up.
func Throttle(fsys FS, wait func()) FS {
	return &intercepted{fsys, func(op string, call func() error) error {
		if op != "sync" { // which never reaches a NameNode
			wait()
		}
		return call()
	}}
}

func observe(fsys FS, tell func(op string, err error)) FS {
	return intercepted{fsys, func(op string, call func() error) error {
		err := call()
		if !errors.Is(err, errors.ErrUnsupported) { // which is no call, and no fault
			tell(op, err)
		}
		return err
	}}
}

// An interceptor makes a call, and does something before or after it.
type interceptor func(op string, call func() error) error

type intercepted struct {
	FS
	around interceptor
}

func (i intercepted) List(dir string) (entries []Entry, err error) {
	err = i.around("list", func() error { entries, err = i.FS.List(dir); return err })
	return entries, err
}

func (i intercepted) Stat(name string) (entry Entry, err error) {
	err = i.around("stat", func() error { entry, err = i.FS.Stat(name); return err })
	return entry, err
}

func (i intercepted) Open(name string) (r Reader, err error) {
	err = i.around("open", func() error { r, err = i.FS.Open(name); return err })
	return r, err
}

func (i intercepted) Create(name string) (w Writer, err error) {
	if err = i.around("create", func() error { w, err = i.FS.Create(name); return err }); err != nil {
		return nil, err
	}
	return interceptedWriter{w, i.around}, nil
}

func (i intercepted) MkdirAll(dir string) error {
	return i.around("mkdir", func() error { return i.FS.MkdirAll(dir) })
}

func (i intercepted) Rename(from, to string) error {
	return i.around("rename", func() error { return i.FS.Rename(from, to) })
}

func (i intercepted) Exchange(a, b string) error {
	return i.around("rename", func() error { return i.FS.Exchange(a, b) })
}

func (i intercepted) RemoveAll(name string) error {
	return i.around("remove", func() error { return i.FS.RemoveAll(name) })
}

func (i intercepted) RemoveEmpty(dir string) error {
	return i.around("remove", func() error { return i.FS.RemoveEmpty(dir) })
}

func (i intercepted) SyncDir(dir string) error {
	return i.around("sync", func() error { return i.FS.SyncDir(dir) })
}

func (i intercepted) Touch(name string, at time.Time) error {
	return i.around("touch", func() error { return i.FS.Touch(name, at) })
}

func (i intercepted) CopyAccess(from, to string) error {
	return i.around("touch", func() error { return i.FS.CopyAccess(from, to) })
}

type interceptedWriter struct {
	Writer
	around interceptor
}

func (w interceptedWriter) Commit() error { return w.around("commit", w.Writer.Commit) }
