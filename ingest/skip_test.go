package ingest

import (
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// A hook stands in for some calls of a tree.
type hook struct {
	storage.FS
	list func(dir string) ([]storage.Entry, error)
	stat func(name string) (storage.Entry, error)
}

func (h hook) List(dir string) ([]storage.Entry, error) {
	if h.list == nil {
		return h.FS.List(dir)
	}
	return h.list(dir)
}

func (h hook) Stat(name string) (storage.Entry, error) {
	if h.stat == nil {
		return h.FS.Stat(name)
	}
	return h.stat(name)
}

// intake records drops as a feed does, up to the first error that is not Skippable.
func (r *landingRig) intake(drops iter.Seq2[Drop, error]) (got []string, skipped []error, stop error) {
	for drop, err := range drops {
		switch {
		case Skippable(err):
			skipped = append(skipped, err)
		case err != nil:
			return got, skipped, err
		default:
			r.record(drop)
			got = append(got, drop.Path)
		}
	}
	return got, skipped, nil
}

func walkingAndScanning(t *testing.T, test func(r *landingRig, pass func() iter.Seq2[Drop, error])) {
	t.Run("walk", func(t *testing.T) {
		r := newLandingRig(t, onDisk)
		r.folders["."]["."] = storage.Entry{Name: ".", Dir: true} // so that the root can be asked for
		test(r, func() iter.Seq2[Drop, error] { return r.landing.Walk(schema.Always, r.unread) })
	})
	t.Run("scan", func(t *testing.T) {
		r := newLandingRig(t, onDisk)
		r.folders["."]["."] = storage.Entry{Name: ".", Dir: true}
		test(r, func() iter.Seq2[Drop, error] {
			r.now = r.now.Add(time.Minute)
			return r.landing.Scan(r.unread)
		})
	})
}

func TestAFailingFolderIsSkippedUnlessAllFail(t *testing.T) {
	walkingAndScanning(t, func(r *landingRig, pass func() iter.Seq2[Drop, error]) {
		r.write("a/1.csv", "1\n")
		r.write("b/1.csv", "1\n")
		listings, healthy := 0, 0
		r.landing.fsys = hook{FS: r, list: func(dir string) ([]storage.Entry, error) {
			if listings++; listings > healthy {
				return nil, syscall.EIO
			}
			return r.List(dir)
		}}
		for healthy = range 2 {
			listings = 0
			got, skipped, stop := r.intake(pass())
			assert.Empty(r, got)
			assert.Empty(r, skipped)
			assert.ErrorIs(r, stop, syscall.EIO)
		}

		r.landing.fsys, r.faults["a"] = r, syscall.EIO
		got, skipped, stop := r.intake(pass())
		require.NoError(r, stop)
		assert.Equal(r, []string{"b/1.csv"}, got)
		require.Len(r, skipped, 1)
		assert.ErrorIs(r, skipped[0], syscall.EIO)
	})
}

func TestAPassingFaultChangesNoOrder(t *testing.T) {
	walkingAndScanning(t, func(r *landingRig, pass func() iter.Seq2[Drop, error]) {
		r.write("a/1.csv", "1\n")
		r.write("b/1.csv", "1\n")
		r.faults["a"] = syscall.EIO
		r.landing.fsys = hook{FS: r, list: func(dir string) ([]storage.Entry, error) {
			defer delete(r.faults, dir)
			return r.List(dir)
		}}
		assert.Equal(r, []string{"a/1.csv", "b/1.csv"}, r.take(pass()))
	})
}

func TestAnEntryThatCannotBeDescribedHasNotGone(t *testing.T) {
	walkingAndScanning(t, func(r *landingRig, pass func() iter.Seq2[Drop, error]) {
		const day = "dt=2026-05-30"
		r.write(day+"/a.csv", "1\n")
		r.write(day+"/hour=05/a.csv", "1\n")
		require.Len(r, r.take(pass()), 2)

		r.write("dt=2026-05-31/a.csv", "1\n")
		r.faults = map[string]error{day + "/a.csv": syscall.EIO, day + "/hour=05": syscall.EIO}
		r.landing.fsys = hook{FS: r, list: func(dir string) ([]storage.Entry, error) {
			if dir == day {
				return nil, &storage.PartialError{Failed: []string{"a.csv", "hour=05"}, First: syscall.EIO}
			}
			return r.List(dir)
		}}
		got, skipped, stop := r.intake(pass())
		require.NoError(r, stop)
		assert.Equal(r, []string{"dt=2026-05-31/a.csv"}, got)
		assert.GreaterOrEqual(r, len(skipped), 2)

		r.landing.fsys, r.faults = r, nil
		assert.Empty(r, r.take(pass()), "the ledger has forgotten neither")
	})
}

func TestANameTooLongForTheLedgerIsSkipped(t *testing.T) {
	walkingAndScanning(t, func(r *landingRig, pass func() iter.Seq2[Drop, error]) {
		r.write(strings.Repeat("a", 40_000), "1\n")
		r.write("b.csv", "1\n")
		got, skipped, stop := r.intake(pass())
		require.NoError(r, stop)
		assert.Equal(r, []string{"b.csv"}, got)
		require.Len(r, skipped, 1)
		assert.ErrorIs(r, skipped[0], syscall.ENAMETOOLONG)
	})
}

func TestASkippedFolderKeepsItsHourWaiting(t *testing.T) {
	r := newLandingRig(t, onDisk)
	r.write("dt=2026-05-30/hour=05/a.csv", "1\n")
	r.faults["dt=2026-05-30/hour=05"] = syscall.ELOOP
	require.Len(t, r.scanAfter(time.Minute), 1)
	oldest, waiting := r.landing.Waiting()
	assert.True(t, waiting)
	assert.Equal(t, "2026-05-30T05", oldest.String())
}

func TestALinkThatCannotBeFollowedHasNotGone(t *testing.T) {
	for target, reports := range map[string]int{"a.csv": 0, strings.Repeat("x", 300): 1} {
		r := newDiskRig(t)
		r.record(DropAt("a.csv"))
		require.NoError(t, os.Symlink(target, filepath.Join(r.feed.Landing, "a.csv")))
		got, skipped, stop := r.intake(r.landing.Walk(schema.Always, r.unread))
		require.NoError(t, stop)
		assert.Empty(t, got)
		assert.Len(t, skipped, reports)
		assert.Equal(t, 1-reports, strings.Count(r.log.String(), syscall.ELOOP.Error()))
		assert.Contains(t, r.ledger, ".")
	}
}

func TestAFolderInTroubleKeepsNoOtherFromBeingRemoved(t *testing.T) {
	r := newDiskRig(t)
	for _, dir := range []string{"dt=2026-03-01/hour=01", "dt=2026-03-01/hour=02", "dt=2026-03-02/hour=01"} {
		require.NoError(t, r.MkdirAll(dir))
	}
	r.faults["dt=2026-03-01/hour=01"] = syscall.EIO
	assert.ErrorIs(t, r.landing.RemoveEmptyFolders(func(string) bool { return true }), syscall.EIO)
	left, err := fs.Glob(os.DirFS(r.feed.Landing), "*/*")
	require.NoError(t, err)
	assert.Equal(t, []string{"dt=2026-03-01/hour=01"}, left)
}

func TestAnUnreadableSampleKeepsNoColumnsFromBeingInferred(t *testing.T) {
	r := newLandingRig(t, onDisk)
	r.write("b.csv", "event_id,n\na,1\n")
	r.faults["a.csv"] = fs.ErrPermission
	columns, err := Infer(r, []Drop{DropAt("a.csv"), DropAt("b.csv")}, r.feed)
	require.NoError(t, err)
	assert.Equal(t, []string{"event_id", "n"}, columns.Names())
	_, err = Infer(r, []Drop{DropAt("a.csv")}, r.feed)
	assert.ErrorIs(t, err, fs.ErrPermission)
}
