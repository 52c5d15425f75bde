package storage

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync/atomic"
)

// Hidden reports whether Hive skips a file or folder of this name.
func Hidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_")
}

// Find looks a name up in a listing, which must be in order of name. A missing name gives the zero Entry.
func Find(entries []Entry, name string) (entry Entry, found bool) {
	at, found := slices.BinarySearchFunc(entries, name, func(e Entry, name string) int { return strings.Compare(e.Name, name) })
	if !found {
		return Entry{}, false
	}
	return entries[at], true
}

// Stream reads a file from its start to its end.
func Stream(r Reader) *io.SectionReader { return io.NewSectionReader(r, 0, r.Size()) }

// ReadSoon says that some bytes of a file will be read, so that a store may start to fetch them. It does not wait.
func ReadSoon(r Reader, offset, length int64) {
	if early, can := r.(interface{ ReadSoon(offset, length int64) }); can {
		early.ReadSoon(offset, length)
	}
}

// Uncached takes a new file that nobody is about to read, and returns a Writer that may keep it out of the system's cache.
func Uncached(w Writer) Writer {
	if direct, can := w.(interface{ Uncached() Writer }); can {
		return direct.Uncached()
	}
	return w
}

// ReadFile returns a small file's content.
func ReadFile(fsys FS, name string) ([]byte, error) {
	r, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(Stream(r))
}

// WriteFile makes a file of what write produces. Its content is durable, its name is not yet.
func WriteFile(fsys FS, name string, write func(io.Writer) error) error {
	w, err := fsys.Create(name)
	if err != nil {
		return err
	}
	defer w.Abort()
	if err := write(w); err != nil {
		return err
	}
	return w.Commit()
}

// Bytes is the argument of WriteFile or Replace for a file that consists of some parts.
func Bytes(parts ...[]byte) func(io.Writer) error {
	return func(w io.Writer) error {
		for _, part := range parts {
			if _, err := w.Write(part); err != nil {
				return err
			}
		}
		return nil
	}
}

// JSON is the argument of WriteFile or Replace for a file of one JSON value.
func JSON(value any) func(io.Writer) error {
	return func(w io.Writer) error { return json.NewEncoder(w).Encode(value) }
}

// Replace makes or replaces a file atomically and durably. It writes a draft, and renames that.
func Replace(fsys FS, draft, name string, write func(io.Writer) error) error {
	if err := WriteFile(fsys, draft, write); err != nil {
		return err
	}
	if err := fsys.Rename(draft, name); err != nil {
		return err
	}
	return SyncPath(fsys, path.Dir(name))
}

// UnlessMissing takes a missing file or folder for no error.
func UnlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// SyncPath makes a folder's entries durable, and the folder's own name up to the root.
func SyncPath(fsys FS, dir string) error {
	for ; ; dir = path.Dir(dir) {
		if err := fsys.SyncDir(dir); err != nil || dir == "." {
			return err
		}
	}
}

// A Witness remembers a failed read, so that whoever decodes a file can tell an outage from damage.
// Any goroutine may use it.
type Witness struct {
	io.ReaderAt
	failure atomic.Pointer[error]
}

// ReadAt takes a negative offset, to which a damaged file can point, for one beyond the end.
func (w *Witness) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, io.EOF
	}
	n, err := w.ReaderAt.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		w.failure.Store(&err)
	}
	return n, err
}

// Failure returns the error of the last read that failed, or nil.
func (w *Witness) Failure() error {
	if failure := w.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}
