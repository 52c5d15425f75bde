package buffer

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"

	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/local"
)

func openBare(t *testing.T) *Buffer {
	b, err := Open(Options{FS: local.Dir(t.TempDir()), Now: time.Now})
	require.NoError(t, err)
	t.Cleanup(func() { _ = b.Close() })
	return b
}

func TestABugInATransactionIsNoDamage(t *testing.T) {
	b := openBare(t)
	unreadable, err := unix.Mmap(-1, 0, 4096, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	require.NoError(t, err)
	defer func() { _ = unix.Munmap(unreadable) }()
	for name, bug := range map[string]func(*txn){
		"a nil pointer":            func(t *txn) { t.header.Table.ID = "" },
		"a fault outside the file": func(t *txn) { t.header.Seq = uint64(unreadable[0]) },
		"a callback from bbolt":    func(t *txn) { _ = t.tx.ForEach(func([]byte, *bolt.Bucket) error { panic(ErrDamaged) }) },
	} {
		for _, err := range []error{b.view(bug), b.update(bug)} {
			assert.ErrorContains(t, err, "guard_test.go", name)
			assert.NotErrorIs(t, err, ErrDamaged, name)
		}
	}
	assert.NoError(t, b.SetComplete(1), "no lock is left held")
}

func TestAFileThatShrinksUnderATransactionIsDamage(t *testing.T) {
	for name, read := range map[string]func(t *txn, value []byte){
		"in bbolt": func(t *txn, _ []byte) { t.bucket(indexBucket).Get(headerKey) },
		"in baler": func(_ *txn, value []byte) { runtime.KeepAlive(checksum(value)) },
	} {
		b := openBare(t)
		require.NoError(t, b.update(func(t *txn) { t.replace(indexBucket, headerKey, make([]byte, 1<<16)) }))
		assert.ErrorIs(t, b.view(func(tx *txn) {
			value := tx.bucket(indexBucket).Get(headerKey)
			require.NoError(t, b.file.Truncate(2*int64(os.Getpagesize())))
			read(tx, value)
		}), ErrDamaged, name)
	}
}

func TestNoChangedByteInAPageHeaderIsTakenForABug(t *testing.T) {
	b := openBare(t)
	require.NoError(t, b.SetComplete(1))
	sound, err := os.ReadFile(b.file.Name())
	require.NoError(t, err)
	folder, damaged := local.Dir(t.TempDir()), 0
	for page := 2 * os.Getpagesize(); page < min(len(sound), 8*os.Getpagesize()); page += os.Getpagesize() {
		for at := page; at < page+400; at++ {
			sound[at] ^= 4
			require.NoError(t, os.WriteFile(filepath.Join(folder.String(), dbFile), sound, 0o600))
			sound[at] ^= 4
			opened, err := OpenReadOnly(Options{FS: folder})
			if err == nil {
				require.NoError(t, opened.Close())
				continue
			}
			require.ErrorIs(t, err, ErrDamaged, "byte %d", at)
			require.False(t, panics.In(err))
			damaged++
		}
	}
	assert.Positive(t, damaged)
}

func TestEveryStateThatIsSetAsideIsKept(t *testing.T) {
	folder := local.Dir(t.TempDir())
	write := func(name, content string) {
		require.NoError(t, folder.MkdirAll(filepath.Dir(name)))
		require.NoError(t, os.WriteFile(filepath.Join(folder.String(), name), []byte(content), 0o600))
	}
	write("damaged/spool/rows", "of an earlier release")
	for _, content := range []string{"first", "second"} {
		write("spool/rows", content)
		_, err := Open(Options{FS: folder})
		require.ErrorIs(t, err, ErrDamaged, "spool files without a database")
		require.NoError(t, SetAside(folder))
	}
	for dir, want := range map[string]string{"damaged": "of an earlier release", "damaged/000001": "first", "damaged/000002": "second"} {
		content, err := storage.ReadFile(folder, dir+"/spool/rows")
		require.NoError(t, err)
		assert.Equal(t, want, string(content))
	}
}

func TestAReaderAndAWriterNeverHoldEachOtherUp(t *testing.T) {
	_, err := OpenReadOnly(Options{FS: local.Dir(t.TempDir())})
	require.ErrorIs(t, err, fs.ErrNotExist)

	b := openBare(t)
	require.NoError(t, b.SetComplete(1))
	completeIn := func(b *Buffer) schema.Hour {
		hour, err := b.Complete()
		require.NoError(t, err)
		return *hour
	}
	stalled, err := OpenReadOnly(b.Options)
	require.NoError(t, err)
	defer stalled.Close()
	require.Error(t, stalled.SetComplete(2))
	require.NoError(t, b.Close())
	b, err = Open(b.Options)
	require.NoError(t, err)
	defer b.Close()

	const last = 200
	var writing sync.WaitGroup
	defer writing.Wait()
	writing.Go(func() {
		for hour := schema.Hour(2); hour <= last; hour++ {
			assert.NoError(t, b.SetComplete(hour))
		}
	})
	for seen := schema.Hour(1); seen < last && !t.Failed(); {
		reader, err := OpenReadOnly(b.Options)
		if errors.Is(err, ErrChanging) {
			continue
		}
		require.NoError(t, err)
		require.GreaterOrEqual(t, completeIn(reader), seen)
		seen = completeIn(reader)
		require.NoError(t, reader.Close())
	}
	assert.EqualValues(t, 1, completeIn(stalled))
}
