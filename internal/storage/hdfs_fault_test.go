//go:build cluster

package storage_test

import (
	"bytes"
	"io"
	"io/fs"
	"net"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/testing/testcluster"
	"github.com/baler/baler/internal/testing/testenv"
)

var impatient = storage.Options{Timeout: time.Second}

func inBackground(do func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- do() }()
	return done
}

func TestNameNodeRestart(t *testing.T) {
	for name, variant := range map[string]func(testing.TB) *testcluster.HDFS{"plain": testcluster.Plain, "kerberos": testcluster.Kerberos} {
		t.Run(name, func(t *testing.T) {
			cluster := variant(t)
			root, o := cluster.TempDir(), storage.Options{Timeout: 3 * time.Second, Keytab: cluster.Keytab(testcluster.User)}
			before := open(t, root, o)
			write(t, before, "a", "kept")
			r := reader(t, before, "a")

			cluster.StopNameNode()
			during := open(t, root, o)
			err := second(during.Stat("a"))
			assert.ErrorContains(t, err, "connection refused")
			assert.NotErrorIs(t, err, fs.ErrNotExist)

			cluster.Recover()
			content, err := io.ReadAll(storage.Stream(r))
			require.NoError(t, err)
			assert.Equal(t, "kept", string(content))
			write(t, before, "b", "new")
			assert.Equal(t, "new", read(t, during, "b"))
		})
	}
}

func TestSafeMode(t *testing.T) {
	cluster, fsys := plainTree(t, storage.Options{})
	write(t, fsys, "a", "kept")
	cluster.EnterSafeMode()
	assert.Equal(t, "kept", read(t, fsys, "a"))
	assert.ErrorContains(t, open(t, fsys.String(), impatient).Rename("a", "b"), "safe mode")

	done := inBackground(func() error { return tryWrite(fsys, "c", "new") })
	time.Sleep(300 * time.Millisecond)
	cluster.Recover()
	require.NoError(t, <-done)
	assert.Equal(t, []string{"a", "c"}, names(t, fsys, "."))
}

func TestFailoverGoesUnnoticed(t *testing.T) {
	cluster := testcluster.HA(t)
	fsys := open(t, cluster.TempDir(), storage.Options{})
	var stop atomic.Bool
	defer stop.Store(true)
	var published []string
	done := inBackground(func() error {
		for !stop.Load() {
			name := strconv.Itoa(len(published))
			if err := tryWrite(fsys, "staged", name); err != nil {
				return err
			}
			if err := fsys.Rename("staged", name); err != nil {
				return err
			}
			published = append(published, name)
		}
		return nil
	})
	for _, crash := range []bool{false, false, true} {
		time.Sleep(300 * time.Millisecond)
		if crash {
			cluster.StopNameNode()
		}
		cluster.FailOver()
	}
	stop.Store(true)
	require.NoError(t, <-done)
	require.NotEmpty(t, published)
	assert.ElementsMatch(t, published, names(t, fsys, "."))
	for _, name := range published {
		assert.Equal(t, name, read(t, fsys, name))
	}
}

func TestDataNodeStoppedInMidWrite(t *testing.T) {
	cluster, fsys := plainTree(t, storage.Options{})
	content := noise(100 << 20)
	done := inBackground(func() error { return tryWrite(fsys, "a", content) })
	cluster.StopWritingDataNode()
	require.NoError(t, <-done)
	assert.True(t, content == read(t, fsys, "a"))
}

// Every pipeline of three has the DataNode that is gone, and the NameNode would offer it for ten minutes.
func TestUploadsGoOnWithADataNodeGone(t *testing.T) {
	for name, fault := range map[string]func(*testcluster.HDFS, int){"killed": (*testcluster.HDFS).StopDataNode, "hung": (*testcluster.HDFS).HangDataNode} {
		t.Run(name, func(t *testing.T) {
			cluster := testcluster.Stock(t)
			fsys, content := open(t, cluster.TempDir(), storage.Options{Timeout: 3 * time.Second}), noise(1<<20)
			t.Run("meanwhile", func(t *testing.T) {
				fault(testcluster.Stock(t), 1)
				for _, file := range []string{"a", "b"} {
					write(t, fsys, file, content)
					assert.True(t, content == read(t, fsys, file))
				}
				assert.Equal(t, "3\n", cluster.Shell("-stat", "%r", fsys.String()+"/a"), "the NameNode is to make the third replica")
			})

			write(t, fsys, "c", content)
			cluster.StopDataNode(0)
			cluster.StopDataNode(2)
			assert.True(t, content == read(t, fsys, "c"), "the DataNode that is back has a replica")
		})
	}
}

func TestDataNodesStoppedInMidRead(t *testing.T) {
	cluster := testcluster.HA(t)
	root, content := cluster.TempDir(), noise(64<<20)
	write(t, open(t, root, storage.Options{}), "a", content)
	stream := storage.Stream(reader(t, open(t, root, storage.Options{Timeout: 3 * time.Second}), "a"))
	var got bytes.Buffer
	require.NoError(t, second(io.CopyN(&got, stream, 1000)))

	cluster.StopDataNode(0)
	require.Error(t, second(got.ReadFrom(stream)), "an early end must not pass for the file's")
	cluster.Recover()
	require.NoError(t, second(got.ReadFrom(stream)))
	assert.True(t, content == got.String())
}

func TestAChangeWhoseReplyIsLostIsNotRepeated(t *testing.T) {
	for call, change := range map[string]func(storage.FS) error{
		"rename2":               func(fsys storage.FS) error { return fsys.Rename("a", "b") },
		"rename2 to a new name": func(fsys storage.FS) error { return fsys.RenameNew("a", "b") },
		"delete":                func(fsys storage.FS) error { return fsys.RemoveAll("a") },
	} {
		method, _, _ := strings.Cut(call, " ")
		cluster, fsys := plainTree(t, storage.Options{})
		write(t, fsys, "a", "first")
		var sent atomic.Int32
		relayed := open(t, relay(t, cluster.URL, func(request []byte) bool {
			return !bytes.Contains(request, []byte(method)) || sent.Add(1) > 1
		})+cluster.Path(fsys.String()), storage.Options{Timeout: 2 * time.Second})

		done := inBackground(func() error { return change(relayed) })
		require.Eventually(t, func() bool { return second(fsys.Stat("a")) != nil }, time.Minute, 10*time.Millisecond)
		write(t, fsys, "a", "second")
		require.NoError(t, <-done, call)
		assert.EqualValues(t, 1, sent.Load(), call)
		assert.Equal(t, "second", read(t, fsys, "a"), call)
	}
}

func TestHungClusterTimesOutInMidTransfer(t *testing.T) {
	cluster, patient := plainTree(t, storage.Options{})
	fsys, content := open(t, patient.String(), impatient), noise(100<<20)
	write(t, patient, "a", content)
	stream := storage.Stream(reader(t, fsys, "a"))
	require.NoError(t, second(io.CopyN(io.Discard, stream, 1000)))
	done := inBackground(func() error { return tryWrite(fsys, "b", content) })
	require.Eventually(t, func() bool { return second(patient.Stat("b")) == nil }, time.Minute, time.Millisecond)
	time.Sleep(20 * time.Millisecond)

	thaw := cluster.Freeze()
	assert.ErrorIs(t, second(io.Copy(io.Discard, stream)), os.ErrDeadlineExceeded)
	assert.ErrorIs(t, <-done, os.ErrDeadlineExceeded)
	thaw()
	write(t, patient, "b", "whole")
	assert.Equal(t, "whole", read(t, patient, "b"))
}

func TestHungConnectionTimesOut(t *testing.T) {
	cluster, fsys := plainTree(t, storage.Options{})
	var hung atomic.Bool
	relayed := open(t, relay(t, cluster.URL, func([]byte) bool { return !hung.Load() })+cluster.Path(fsys.String()), impatient)
	stat(t, relayed, ".")
	hung.Store(true)
	assert.ErrorIs(t, second(relayed.Stat(".")), os.ErrDeadlineExceeded)
	hung.Store(false)
	stat(t, relayed, ".")
}

// relay returns the URL of a way to a NameNode that delivers every request, and the replies to
// those that pass.
func relay(t *testing.T, url string, pass func(request []byte) bool) string {
	return "hdfs://" + testenv.Relay(t, strings.TrimPrefix(url, "hdfs://"), func(client, server net.Conn) {
		var muted atomic.Bool
		go forward(client, server, func([]byte) bool { return !muted.Load() })
		forward(server, client, func(request []byte) bool { muted.Store(!pass(request)); return true })
	})
}

func forward(to io.Writer, from io.Reader, pass func([]byte) bool) {
	buffer := make([]byte, 64<<10)
	for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
		if pass(buffer[:n]) {
			_, _ = to.Write(buffer[:n])
		}
	}
}
