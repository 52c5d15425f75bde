//go:build cluster

package storage_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/testing/testcluster"
)

func TestContractOnHDFS(t *testing.T) {
	testContract(t, testcluster.Plain(t).TempDir(), storage.Options{})
}

func TestContractOnHA(t *testing.T) {
	testContract(t, testcluster.HA(t).TempDir(), storage.Options{})
}

func TestContractOnKerberos(t *testing.T) {
	cluster := testcluster.Kerberos(t)
	testContract(t, cluster.TempDir(), storage.Options{Keytab: cluster.Keytab(testcluster.User)})
}

// plainTree returns an empty tree on the plain variant. Its String is its URL.
func plainTree(t testing.TB, o storage.Options) (*testcluster.HDFS, storage.FS) {
	cluster := testcluster.Plain(t)
	return cluster, open(t, cluster.TempDir(), o)
}

func TestURLWithoutHostMeansTheDefaultFileSystem(t *testing.T) {
	for _, variant := range []func(testing.TB) *testcluster.HDFS{testcluster.Plain, testcluster.HA} {
		cluster := variant(t)
		dir := cluster.TempDir()
		write(t, open(t, "hdfs://"+cluster.Path(dir), storage.Options{}), "a", "text")
		assert.Equal(t, "text", cluster.Shell("-cat", dir+"/a"))
	}
}

func TestAFileIsOneBlockWithTheClustersReplication(t *testing.T) {
	cluster, fsys := plainTree(t, storage.Options{})
	const size = 129 << 20 // past the default block size
	write(t, fsys, "a", noise(size))
	var length, blockSize, replicas int
	_, err := fmt.Sscan(cluster.Shell("-stat", "%b %o %r", fsys.String()+"/a"), &length, &blockSize, &replicas)
	require.NoError(t, err)
	assert.Equal(t, size, length)
	assert.GreaterOrEqual(t, blockSize, size)
	assert.Equal(t, 2, replicas)
}

func TestReadsAFileOfManyBlocks(t *testing.T) {
	cluster, fsys := plainTree(t, storage.Options{})
	content, local := noise(3<<20+7), filepath.Join(t.TempDir(), "a")
	require.NoError(t, os.WriteFile(local, []byte(content), 0o600))
	cluster.Shell("-D", "dfs.blocksize=1m", "-put", local, fsys.String())
	assert.True(t, content == read(t, fsys, "a"))

	r := reader(t, fsys, "a")
	assertRandomReads(t, r, content)
	// The library's Seek takes the second offset for one in the block of the first.
	for _, offset := range []int{1 << 20, 2000} {
		got := make([]byte, 1024)
		_, err := r.ReadAt(got, int64(offset))
		require.NoError(t, err)
		assert.True(t, content[offset:offset+len(got)] == string(got), "at %d", offset)
	}
}

func TestListsMoreThanOnePage(t *testing.T) {
	cluster, fsys := plainTree(t, storage.Options{})
	client := cluster.Client()
	for i := range 1005 {
		require.NoError(t, client.Mkdir(fmt.Sprintf("%s/%d", cluster.Path(fsys.String()), i), 0o755))
	}
	assert.Len(t, names(t, fsys, "."), 1005)
}

func TestAnOpenFileIsNeverTakenForComplete(t *testing.T) {
	cluster, fsys := plainTree(t, storage.Options{})
	client, name := cluster.Client(), cluster.Path(fsys.String())+"/drop"
	assertOpen := func(when string) { assert.ErrorIs(t, second(fsys.Open("drop")), storage.ErrStillOpen, when) }
	finish := func(w io.Closer) {
		require.Eventually(t, func() bool { return w.Close() == nil }, time.Minute, 10*time.Millisecond)
	}

	w, err := client.CreateFile(name, 2, 1<<20, 0o644)
	require.NoError(t, err)
	assertOpen("empty")
	require.NoError(t, second(w.Write(nil)))
	assertOpen("with a block that no DataNode has heard of")
	require.NoError(t, second(io.WriteString(w, "a,b\n")))
	require.NoError(t, w.Sync())
	assertOpen("flushed")
	require.NoError(t, w.Hsync())
	assertOpen("with its true length listed")
	require.NoError(t, second(io.WriteString(w, noise(1<<20))))
	assertOpen("with a whole block")
	finish(w)
	assert.True(t, "a,b\n"+noise(1<<20) == read(t, fsys, "drop"))

	w, err = client.Append(name)
	require.NoError(t, err)
	assertOpen("opened again")
	finish(w)
}

func TestCreateReplacesWhatACrashedWriterLeftOpen(t *testing.T) {
	cluster, fsys := plainTree(t, storage.Options{})
	w, err := cluster.Client().Create(cluster.Path(fsys.String()) + "/a")
	require.NoError(t, err)
	require.NoError(t, second(io.WriteString(w, "part")))
	require.NoError(t, w.Sync())
	write(t, fsys, "a", "whole")
	assert.Equal(t, "whole", read(t, fsys, "a"))
	_ = w.Abandon()
}

func TestErasureCodingIsRefused(t *testing.T) {
	cluster, fsys := plainTree(t, storage.Options{})
	cluster.ErasureCode(fsys.String())
	require.NoError(t, fsys.MkdirAll("below"))
	cluster.Shell("-touchz", fsys.String()+"/drop")
	for _, err := range []error{second(fsys.Create("below/a")), second(fsys.Open("drop"))} {
		assert.ErrorIs(t, err, errors.ErrUnsupported)
		assert.ErrorContains(t, err, "erasure coding")
	}
}

func TestUploadsWaitInTempDirWithoutAName(t *testing.T) {
	temp := t.TempDir()
	_, fsys := plainTree(t, storage.Options{TempDir: temp})
	w, err := fsys.Create("a")
	require.NoError(t, err)
	defer w.Abort()
	require.NoError(t, os.Remove(temp), "which needs it empty")

	_, err = fsys.Create("b")
	assert.ErrorContains(t, err, temp)
	assert.NotErrorIs(t, err, fs.ErrNotExist)
}

func TestNameNodeCalls(t *testing.T) {
	cluster, fsys := plainTree(t, storage.Options{})
	write(t, fsys, "a", "text")
	cost := func(do func()) int {
		before := cluster.Calls()
		do()
		return cluster.Calls() - before
	}
	assert.Equal(t, 1, cost(func() { stat(t, fsys, "a") }), "stat")
	assert.Equal(t, 2, cost(func() { names(t, fsys, ".") }), "list")
	assert.Equal(t, 1, cost(func() { names(t, fsys, ".") }), "list again")
	assert.Equal(t, 3, cost(func() { read(t, fsys, "a") }), "read")
	assert.Equal(t, 3, cost(func() { require.NoError(t, fsys.Rename("a", "b")) }), "rename")
	// More only if the NameNode is slow to hear of the block.
	assert.InDelta(t, 7+3, cost(func() { write(t, fsys, "c", "text") }), 3, "write")
	assert.Zero(t, cost(func() { time.Sleep(2500 * time.Millisecond) }), "idle")
}

func BenchmarkHDFS(b *testing.B) {
	_, fsys := plainTree(b, storage.Options{})
	content := noise(200e6)
	write(b, fsys, "a", content)
	b.Run("write", func(b *testing.B) {
		b.SetBytes(int64(len(content)))
		for b.Loop() {
			write(b, fsys, "a", content)
		}
	})
	b.Run("read", func(b *testing.B) {
		b.SetBytes(int64(len(content)))
		for b.Loop() {
			require.NoError(b, second(io.Copy(io.Discard, storage.Stream(reader(b, fsys, "a")))))
		}
	})
}
