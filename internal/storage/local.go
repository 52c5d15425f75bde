package storage

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// Local is the tree under a folder on local disk.
type Local struct {
	Root  string
	mode  fs.FileMode
	group string
}

func (l Local) path(name string) string { return filepath.Join(l.Root, name) }

// List looks again if an entry went meanwhile: it may have been renamed, and have shown under neither name.
func (l Local) List(dir string) ([]Entry, error) {
	entries, raced, err := l.list(dir)
	if raced {
		entries, _, err = l.list(dir)
	}
	return entries, err
}

func (l Local) list(dir string) (entries []Entry, raced bool, err error) {
	found, err := os.ReadDir(l.path(dir))
	if err != nil {
		return nil, false, err
	}
	entries = make([]Entry, 0, len(found))
	var partial PartialError
	for _, f := range found {
		entry, err := l.Stat(filepath.Join(dir, f.Name()))
		if errors.Is(err, fs.ErrNotExist) {
			raced = true // it has gone since the folder was read
			continue
		}
		if err != nil {
			partial.Failed, partial.First = append(partial.Failed, f.Name()), cmp.Or(partial.First, err)
			continue
		}
		entries = append(entries, entry)
	}
	if partial.First != nil {
		partial.Entries = entries
		return nil, raced, &partial
	}
	return entries, raced, nil
}

func (l Local) Stat(name string) (Entry, error) {
	info, err := os.Lstat(l.path(name))
	if err != nil {
		return Entry{}, err
	}
	link := info.Mode()&fs.ModeSymlink != 0
	var linkErr syscall.Errno
	if link {
		if target, err := os.Stat(l.path(name)); err == nil {
			info = target
		} else {
			linkErr, _ = errors.AsType[syscall.Errno](err)
		}
	}
	return Entry{
		Name: info.Name(), Size: info.Size(), ModTime: info.ModTime(), Stamp: changeTime(info),
		Dir: info.IsDir(), Link: link, Special: !info.IsDir() && !info.Mode().IsRegular(), LinkErr: linkErr,
		Mode: info.Mode().Perm(), Group: strconv.Itoa(int(info.Sys().(*syscall.Stat_t).Gid)),
	}, nil
}

func (l Local) Open(name string) (Reader, error) {
	// Without O_NONBLOCK, opening a FIFO would wait for its writer.
	f, err := os.OpenFile(l.path(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return localReader{f, info.Size()}, nil
}

func (l Local) Create(name string) (Writer, error) {
	f, err := os.OpenFile(l.path(name), os.O_RDWR|os.O_CREATE|os.O_TRUNC, cmp.Or(l.mode, 0o666))
	if err != nil {
		return nil, err
	}
	if err := l.share(f.Name(), l.mode); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &localWriter{file: f}, nil
}

func (l Local) MkdirAll(dir string) error { return l.mkdirAll(l.path(dir)) }

func (l Local) Rename(from, to string) error { return os.Rename(l.path(from), l.path(to)) }

func (l Local) RemoveAll(name string) error { return os.RemoveAll(l.path(name)) }

func (l Local) RemoveEmpty(dir string) error {
	if err := syscall.Rmdir(l.path(dir)); err != nil {
		return &fs.PathError{Op: "remove", Path: l.path(dir), Err: err}
	}
	return nil
}

func (l Local) SyncDir(dir string) error {
	f, err := os.Open(l.path(dir))
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func (l Local) Touch(name string, at time.Time) error { return os.Chtimes(l.path(name), at, at) }

func (l Local) String() string { return l.Root }

func (Local) Close() error { return nil }

type localReader struct {
	*os.File
	size int64
}

func (r localReader) Size() int64 { return r.size }

// writeBackEvery keeps the disk busy while a large file is written, so that Commit has little to wait for.
const writeBackEvery = 4 << 20

type localWriter struct {
	file             *os.File
	written, started int64
}

func (w *localWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	if w.written += int64(n); w.written-w.started >= writeBackEvery {
		startWriteBack(w.file, w.started, w.written-w.started)
		w.started = w.written
	}
	return n, err
}

func (w *localWriter) Commit() error { return errors.Join(w.file.Sync(), w.file.Close()) }

func (w *localWriter) Abort() { _ = w.file.Close() }
