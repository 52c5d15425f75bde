package storage

import (
	"io"
	"path"
	"strings"
)

// Hidden reports whether Hive skips a file or folder of this name.
func Hidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_")
}

// Stream reads a file from its start to its end.
func Stream(r Reader) *io.SectionReader { return io.NewSectionReader(r, 0, r.Size()) }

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

// SyncPath makes a folder's entries durable, and the folder's own name up to the root.
func SyncPath(fsys FS, dir string) error {
	for ; ; dir = path.Dir(dir) {
		if err := fsys.SyncDir(dir); err != nil || dir == "." {
			return err
		}
	}
}
