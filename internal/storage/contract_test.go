package storage_test

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/storage"
)

func TestContractOnLocalDisk(t *testing.T) { testContract(t, t.TempDir(), storage.Options{}) }

// storeContract has the cases for any Store, be it a Tree or a Bucket.
var storeContract = map[string]func(*testing.T, storage.FS){
	"content":           checkContent,
	"uncached content":  checkUncachedContent,
	"read at":           checkReadAt,
	"interrupted write": checkInterruptedWrite,
	"concurrent use":    checkConcurrentUse,
}

// testContract checks what a Tree promises, each case in one of its own below the location.
func testContract(t *testing.T, location string, o storage.Options) {
	checks := map[string]func(*testing.T, storage.FS){
		"list":                 checkList,
		"list again":           checkListAgain,
		"missing names":        checkMissingNames,
		"folders are not made": checkFoldersAreNotMade,
		"wrong kind":           checkWrongKind,
		"replace":              checkReplace,
		"rename to a new name": checkRenameNew,
		"rename a folder":      checkRenameFolder,
		"exchange":             checkExchange,
		"remove":               checkRemove,
		"remove if empty":      checkRemoveEmpty,
		"touch":                checkTouch,
	}
	maps.Copy(checks, storeContract)
	for name, check := range checks {
		t.Run(name, func(t *testing.T) {
			fsys := open(t, location+"/"+name+"/root", o)
			require.Equal(t, location+"/"+name+"/root", fsys.String())
			require.NoError(t, fsys.MkdirAll("."))
			check(t, fsys)
		})
	}
}

func checkContent(t *testing.T, fsys storage.FS) {
	for _, size := range []int{0, 1, 511, 512, 65537, 1 << 20} {
		content := noise(size)
		write(t, fsys, "a", content)
		require.NoError(t, storage.SyncPath(fsys, "."))
		assert.EqualValues(t, size, stat(t, fsys, "a").Size)
		assert.True(t, content == read(t, fsys, "a"), "%d bytes", size)
	}
}

// checkUncachedContent has sizes around the 2 MiB block of a direct write, and writes them in pieces that fit no sector.
// The last file starts with a byte of its own, so that a disk refuses each direct write as out of line.
func checkUncachedContent(t *testing.T, fsys storage.FS) {
	for _, c := range []struct{ start, size int }{{0, 0}, {0, 1}, {0, 2<<20 - 1}, {0, 2 << 20}, {0, 2<<20 + 1}, {0, 5<<20 + 77}, {1, 5 << 20}} {
		size := c.size
		content := noise(size)
		w, err := fsys.Create("a")
		require.NoError(t, err)
		_, err = io.WriteString(w, content[:c.start])
		require.NoError(t, err)
		w = storage.Uncached(w)
		for piece := range slices.Chunk([]byte(content[c.start:]), 1+size*6/7) {
			n, err := w.Write(piece)
			require.NoError(t, err)
			require.Len(t, piece, n)
		}
		require.NoError(t, w.Commit())
		w.Abort()
		assert.True(t, content == read(t, fsys, "a"), "%d bytes", size)
	}
}

func checkRemoveEmpty(t *testing.T, fsys storage.FS) {
	require.NoError(t, fsys.MkdirAll("d"))
	write(t, fsys, "d/a", "kept")
	require.ErrorIs(t, fsys.RemoveEmpty("d"), fs.ErrExist)
	assert.Equal(t, "kept", read(t, fsys, "d/a"))
	require.NoError(t, fsys.RemoveAll("d/a"))
	require.NoError(t, fsys.RemoveEmpty("d"))
	assert.ErrorIs(t, fsys.RemoveEmpty("d"), fs.ErrNotExist)
}

func checkReadAt(t *testing.T, fsys storage.FS) {
	write(t, fsys, "a", noise(300))
	r := reader(t, fsys, "a")
	require.NoError(t, iotest.TestReader(storage.Stream(r), []byte(noise(300))))
	for offset, want := range map[int64]int{295: 5, 300: 0, 400: 0} {
		n, err := r.ReadAt(make([]byte, 10), offset)
		assert.Equal(t, want, n)
		assert.Equal(t, io.EOF, err)
	}
	require.NoError(t, r.Close())
	_, err := r.ReadAt(make([]byte, 1), 0)
	assert.ErrorIs(t, err, fs.ErrClosed)
}

func checkListAgain(t *testing.T, fsys storage.FS) {
	require.NoError(t, fsys.MkdirAll("a/old"))
	assert.Equal(t, []string{"old"}, names(t, fsys, "a"))
	require.NoError(t, fsys.Rename("a", "b"))
	assert.ErrorIs(t, second(fsys.List("a")), fs.ErrNotExist)
	write(t, fsys, "a", "text")
	assert.Error(t, second(fsys.List("a")))
	require.NoError(t, fsys.RemoveAll("a"))
	require.NoError(t, fsys.MkdirAll("a/new"))
	assert.Equal(t, []string{"new"}, names(t, fsys, "a"))
}

func checkList(t *testing.T, fsys storage.FS) {
	require.NoError(t, fsys.MkdirAll("dt=2024-03-10/hour=07"))
	require.NoError(t, fsys.MkdirAll("dt=2024-03-10/hour=07"))
	for _, name := range []string{"z", "été 100%25 #1?*.csv", ".hidden"} {
		write(t, fsys, name, "abc")
	}
	assert.Equal(t, []string{".hidden", "dt=2024-03-10", "z", "été 100%25 #1?*.csv"}, names(t, fsys, "."))
	assert.Empty(t, names(t, fsys, "dt=2024-03-10/hour=07"))
	entries, err := fsys.List(".")
	require.NoError(t, err)
	for _, entry := range entries {
		assert.Equal(t, stat(t, fsys, entry.Name), entry)
		assert.Equal(t, entry.Name == "dt=2024-03-10", entry.Dir)
		assert.WithinDuration(t, time.Now(), entry.ModTime, time.Hour)
	}
}

func checkMissingNames(t *testing.T, fsys storage.FS) {
	for _, name := range []string{"none", "none/none"} {
		assert.ErrorIs(t, second(fsys.List(name)), fs.ErrNotExist)
		assert.ErrorIs(t, second(fsys.Stat(name)), fs.ErrNotExist)
		assert.ErrorIs(t, second(fsys.Open(name)), fs.ErrNotExist)
		assert.ErrorIs(t, fsys.Rename(name, "b"), fs.ErrNotExist)
		assert.ErrorIs(t, fsys.Touch(name, time.Now()), fs.ErrNotExist)
		assert.ErrorContains(t, second(fsys.Stat(name)), fsys.String()+"/"+name)
		assert.NoError(t, fsys.RemoveAll(name))
	}
}

// A writer whose folder was taken from it must not bring the folder back.
func checkFoldersAreNotMade(t *testing.T, fsys storage.FS) {
	require.NoError(t, fsys.MkdirAll("mine"))
	write(t, fsys, "a", "a")
	begun, err := fsys.Create("mine/begun")
	require.NoError(t, err)
	require.NoError(t, fsys.Rename("mine", "taken"))

	_ = begun.Commit() // succeeds on local disk, into the folder's new name
	assert.ErrorIs(t, second(fsys.Create("mine/b")), fs.ErrNotExist)
	assert.ErrorIs(t, fsys.Rename("a", "mine/a"), fs.ErrNotExist)
	assert.Equal(t, []string{"a", "taken"}, names(t, fsys, "."))
}

func checkWrongKind(t *testing.T, fsys storage.FS) {
	require.NoError(t, fsys.MkdirAll("folder"))
	write(t, fsys, "file", "kept")
	assert.Error(t, second(fsys.List("file")))
	assert.Error(t, fsys.MkdirAll("file"))
	assert.Error(t, fsys.MkdirAll("file/below"))
	assert.Error(t, fsys.Rename("file", "folder"))
	assert.Error(t, fsys.Rename("folder", "file"))
	assert.Error(t, second(storage.ReadFile(fsys, "folder")))
	assert.Error(t, tryWrite(fsys, "folder", "x"))
	assert.True(t, stat(t, fsys, "folder").Dir)
	assert.Equal(t, "kept", read(t, fsys, "file"))
}

func checkReplace(t *testing.T, fsys storage.FS) {
	at := time.Unix(1_700_000_000, 0)
	write(t, fsys, "a", "old")
	require.NoError(t, fsys.Touch("a", at))
	old := stat(t, fsys, "a")
	time.Sleep(20 * time.Millisecond) // past a tick of the kernel's clock
	write(t, fsys, "b", "new")
	require.NoError(t, fsys.Touch("b", at))

	require.NoError(t, fsys.Rename("b", "a"))
	assert.Equal(t, []string{"a"}, names(t, fsys, "."))
	assert.Equal(t, "new", read(t, fsys, "a"))
	assert.NotEqual(t, old.Stamp, stat(t, fsys, "a").Stamp)
}

func checkRenameNew(t *testing.T, fsys storage.FS) {
	write(t, fsys, "first", "first")
	write(t, fsys, "second", "second")
	require.NoError(t, fsys.RenameNew("first", "v1"))
	assert.ErrorIs(t, fsys.RenameNew("second", "v1"), fs.ErrExist)
	assert.ErrorIs(t, fsys.RenameNew("none", "v2"), fs.ErrNotExist)
	assert.ErrorIs(t, fsys.RenameNew("second", "none/v2"), fs.ErrNotExist)
	assert.Equal(t, []string{"second", "v1"}, names(t, fsys, "."))
	assert.Equal(t, "first", read(t, fsys, "v1"))
}

func checkRenameFolder(t *testing.T, fsys storage.FS) {
	for _, dir := range []string{"first", "second"} {
		require.NoError(t, fsys.MkdirAll(dir))
		write(t, fsys, dir+"/holder", dir)
	}
	require.NoError(t, fsys.Rename("first", "lock"))
	assert.ErrorIs(t, fsys.Rename("second", "lock"), fs.ErrExist)
	assert.Equal(t, []string{"holder"}, names(t, fsys, "lock"))
	assert.Equal(t, "first", read(t, fsys, "lock/holder"))
	assert.Equal(t, "second", read(t, fsys, "second/holder"))
}

func checkExchange(t *testing.T, fsys storage.FS) {
	for _, dir := range []string{"first", "below/second"} {
		require.NoError(t, fsys.MkdirAll(dir))
		write(t, fsys, dir+"/holder", dir)
	}
	holders := func() []string { return []string{read(t, fsys, "first/holder"), read(t, fsys, "below/second/holder")} }
	err := fsys.Exchange("first", "below/second")
	if errors.Is(err, errors.ErrUnsupported) {
		assert.Equal(t, []string{"first", "below/second"}, holders())
		return
	}
	require.NoError(t, err)
	assert.ErrorIs(t, fsys.Exchange("first", "none"), fs.ErrNotExist)
	assert.ErrorIs(t, fsys.Exchange("none", "first"), fs.ErrNotExist)
	assert.Equal(t, []string{"below/second", "first"}, holders())
}

func checkRemove(t *testing.T, fsys storage.FS) {
	require.NoError(t, fsys.MkdirAll("tree/below"))
	for _, name := range []string{"tree/below/a", "file", "kept"} {
		write(t, fsys, name, "x")
	}
	require.NoError(t, fsys.RemoveAll("tree"))
	require.NoError(t, fsys.RemoveAll("file"))
	assert.Equal(t, []string{"kept"}, names(t, fsys, "."))
}

func checkTouch(t *testing.T, fsys storage.FS) {
	write(t, fsys, "a", "x")
	require.NoError(t, fsys.Touch("a", time.Unix(1_700_000_000, 0)))
	assert.EqualValues(t, 1_700_000_000, stat(t, fsys, "a").ModTime.Unix())
}

func checkInterruptedWrite(t *testing.T, fsys storage.FS) {
	w, err := fsys.Create("a")
	require.NoError(t, err)
	_, err = io.WriteString(w, noise(100_000))
	require.NoError(t, err)
	w.Abort()

	write(t, fsys, "a", "whole")
	assert.Error(t, second(w.Write([]byte("late"))))
	assert.Error(t, w.Commit())
	assert.Equal(t, "whole", read(t, fsys, "a"))
}

func checkConcurrentUse(t *testing.T, fsys storage.FS) {
	content := noise(2 << 20)
	write(t, fsys, "shared", content)
	r := reader(t, fsys, "shared")
	var wg sync.WaitGroup
	for _, name := range []string{"a", "b", "c", "d"} {
		wg.Go(func() {
			assert.NoError(t, tryWrite(fsys, name, name))
			assertRandomReads(t, r, content)
		})
	}
	wg.Wait()
	assert.Equal(t, []string{"a", "b", "c", "d", "shared"}, names(t, fsys, "."))
}

// assertRandomReads mixes reads that go on, skip a little, and jump.
func assertRandomReads(t *testing.T, r storage.Reader, content string) {
	offset := 0
	for i := range 60 {
		offset = (offset + []int{0, 0, rand.IntN(1000), rand.IntN(len(content))}[i%4]) % len(content)
		got := make([]byte, min(rand.IntN(1<<rand.IntN(18)), len(content)-offset))
		_, err := r.ReadAt(got, int64(offset))
		assert.NoError(t, err)
		assert.True(t, content[offset:offset+len(got)] == string(got), "%d bytes at %d", len(got), offset)
		offset += len(got)
	}
}
