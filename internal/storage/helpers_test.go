package storage_test

import (
	"io"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/backend"
)

func open(t testing.TB, location string, o storage.Options) storage.FS {
	t.Helper()
	fsys, err := backend.Open(location, o)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, fsys.Close()) })
	return fsys
}

// noise is the same for the same size.
func noise(size int) string {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return string(content)
}

func tryWrite(fsys storage.FS, name, content string) error {
	return storage.WriteFile(fsys, name, func(w io.Writer) error { return second(io.WriteString(w, content)) })
}

func write(t testing.TB, fsys storage.FS, name, content string) {
	t.Helper()
	require.NoError(t, tryWrite(fsys, name, content))
}

func read(t *testing.T, fsys storage.FS, name string) string {
	t.Helper()
	content, err := storage.ReadFile(fsys, name)
	require.NoError(t, err)
	return string(content)
}

func reader(t testing.TB, fsys storage.FS, name string) storage.Reader {
	t.Helper()
	r, err := fsys.Open(name)
	require.NoError(t, err)
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func stat(t *testing.T, fsys storage.FS, name string) storage.Entry {
	t.Helper()
	entry, err := fsys.Stat(name)
	require.NoError(t, err)
	return entry
}

func names(t *testing.T, fsys storage.FS, dir string) []string {
	t.Helper()
	entries, err := fsys.List(dir)
	require.NoError(t, err)
	var found []string
	for _, entry := range entries {
		found = append(found, entry.Name)
	}
	return found
}

func second[T any](_ T, err error) error { return err }
