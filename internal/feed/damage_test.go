package feed_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/backfill"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/testing/feedtest"
)

// A midway feed is closed, with published files, buffered rows and waiting corrections. The rest of
// its drops retry events of all three kinds.
type midway struct {
	*feedtest.Rig
	state  string
	backup string
	rest   []feedtest.Drop
}

func newMidway(t *testing.T) midway {
	r := feedtest.NewRig(t, "flush: {size: 4kB}")
	drops := feedtest.Generate(feedtest.Shape{Seed: 5, Drops: 12, Hours: 4, Rows: 30, Reach: 4, Retries: 0.3})
	m := midway{Rig: r, state: r.StateDir(), backup: filepath.Join(r.Dir, "backup"), rest: drops[9:]}
	r.Land(drops[:4]...)
	r.PassAfter(70 * time.Minute)
	require.NoError(t, r.Close())
	copyTree(t, m.backup, m.state)
	r.Land(drops[4:9]...)
	r.Pass()
	r.PassAfter(55 * time.Minute)
	status := r.Status()
	require.True(t, status.Published > 0 && status.Buffered > 0 && status.Corrections > 0, "%+v", status)
	require.NoError(t, r.Close())
	return m
}

func copyTree(t *testing.T, to, from string) {
	require.NoError(t, os.RemoveAll(to))
	require.NoError(t, os.CopyFS(to, os.DirFS(from)))
}

// finish checks that the table stays right on the way, and ends right.
func (m midway) finish() {
	seen := m.RequireOnce(nil)
	m.Land(m.rest...)
	m.PassAfter(3 * time.Hour)
	seen = m.RequireOnce(seen)
	m.Flush()
	m.Pass()
	m.Flush()
	m.RequireOnce(seen)
	m.RequireTable()
}

func rewrite(t *testing.T, name string, change func([]byte) []byte) {
	content, err := os.ReadFile(name)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(name, change(content), 0o600))
}

func TestADamagedStateIsNoticedAndRebuilt(t *testing.T) {
	db := func(change func([]byte) []byte) func(*testing.T, midway) {
		return func(t *testing.T, m midway) { rewrite(t, m.state+"/state.db", change) }
	}
	spools := func(change func([]byte) []byte) func(*testing.T, midway) {
		return func(t *testing.T, m midway) {
			names, _ := filepath.Glob(m.state + "/spool/*")
			for _, name := range names {
				rewrite(t, name, change)
			}
		}
	}
	remove := func(name string) func(*testing.T, midway) {
		return func(t *testing.T, m midway) { require.NoError(t, os.RemoveAll(m.state+name)) }
	}
	for name, damage := range map[string]func(*testing.T, midway){
		"deleted":           remove(""),
		"database deleted":  remove("/state.db"),
		"database emptied":  db(func([]byte) []byte { return nil }),
		"database cut":      db(func(b []byte) []byte { return b[:100] }),
		"database cut late": db(func(b []byte) []byte { return b[:3*os.Getpagesize()] }),
		"database zeroed":   db(func(b []byte) []byte { clear(b[2*os.Getpagesize():]); return b }),
		"database is text":  db(func(b []byte) []byte { return slices.Repeat([]byte("text"), len(b)/4) }),
		"spools deleted":    remove("/spool"),
		"spools cut":        spools(func(b []byte) []byte { return b[:len(b)-1] }),
		"spools zeroed":     spools(func(b []byte) []byte { clear(b[20:]); return b }),
		"older backup":      func(t *testing.T, m midway) { copyTree(t, m.state, m.backup) },
		"older database":    func(t *testing.T, m midway) { require.NoError(t, os.Rename(m.backup+"/state.db", m.state+"/state.db")) },
	} {
		t.Run(name, func(t *testing.T) {
			m := newMidway(t)
			require.NotContains(t, m.Log.String(), "rebuilding the state")
			damage(t, m)
			m.finish()
			if strings.HasPrefix(name, "spools") {
				assert.Contains(t, m.Log.String(), "spool files are missing or damaged")
				assert.NotContains(t, m.Log.String(), "rebuilding the state")
			} else {
				assert.Contains(t, m.Log.String(), "rebuilding the state")
			}
			m.RequireAccounts()
		})
	}
}

// bbolt has no checksum on a page, so a flipped bit in a page's header or in its list of keys can hide
// records without harming any.
func TestNoFlippedBitInTheDatabaseChangesTheTable(t *testing.T) {
	m := newMidway(t)
	table, landing := filepath.Join(m.Dir, "table"), filepath.Join(m.Dir, "landing")
	copyTree(t, m.backup, m.state)
	copyTree(t, table+".saved", table)
	info, err := os.Stat(m.state + "/state.db")
	require.NoError(t, err)
	random, flips := rand.New(rand.NewPCG(1, 1)), 100
	if testing.Short() {
		flips = 15
	}
	for i := range flips {
		page := int(info.Size()) / os.Getpagesize()
		at := random.IntN(page)*os.Getpagesize() + []int{10, random.IntN(80), random.IntN(os.Getpagesize())}[i%3]
		bit := byte(1) << random.IntN(1+random.IntN(8))
		t.Logf("byte %d, bit %#x", at, bit)
		copyTree(t, m.state, m.backup)
		copyTree(t, table, table+".saved")
		for _, drop := range m.rest {
			require.NoError(t, os.RemoveAll(filepath.Join(landing, drop.Path())))
		}
		rewrite(t, m.state+"/state.db", func(b []byte) []byte { b[at] ^= bit; return b })
		m.finish()
		require.NoError(t, m.Close())
	}
}

func TestALostOrDamagedFileIsReportedAndRestored(t *testing.T) {
	for name, damage := range map[string]func(t *testing.T, file string){
		"deleted": func(t *testing.T, file string) { require.NoError(t, os.Remove(file)) },
		"emptied": func(t *testing.T, file string) { require.NoError(t, os.Truncate(file, 0)) },
		"cut":     func(t *testing.T, file string) { rewrite(t, file, func(b []byte) []byte { return b[:len(b)/2] }) },
		"a page":  func(t *testing.T, file string) { rewrite(t, file, func(b []byte) []byte { b[90] ^= 1; return b }) },
	} {
		t.Run(name, func(t *testing.T) {
			m := newMidway(t)
			m.finish()
			before := m.Files()
			damage(t, filepath.Join(m.Dir, "table", before[0].Path))
			m.PassAfter(25 * time.Hour)
			assert.Contains(t, m.Log.String(), "published files are gone")
			m.RequireTable()
			m.RequireAccounts()
			assert.Zero(t, m.Status().Lost)
			assert.Contains(t, m.Files(), before[len(before)-1], "other partitions stay as they are")
		})
	}
}

func TestEventsThatNoDropCanRestoreAreReported(t *testing.T) {
	r := feedtest.NewRig(t)
	r.Land(fridayBatch, feedtest.NewDrop(friday, "other.csv", feedtest.Copy("c", 3, "1.00")))
	r.Replay()
	withdraw(r, fridayBatch)
	require.NoError(t, r.Table.RemoveAll(r.Files()[0].Path))
	assert.Equal(t, 2, replayWith(r, backfill.Options{Range: schema.Always}).Unrestored)
	assert.Contains(t, r.Log.String(), "cannot be restored")
	assert.Len(t, r.Rows(), 1)
}

func TestAPartitionThatRetentionRemovedStaysRemoved(t *testing.T) {
	m := newMidway(t)
	m.Pass()
	day := filepath.Join(m.Dir, "table", "dt=2024-03-01")
	require.DirExists(t, day)
	require.NoError(t, os.RemoveAll(day))
	for range 3 {
		m.PassAfter(25 * time.Hour)
		m.Flush()
		require.NoError(t, m.Close())
		require.NoDirExists(t, day)
	}
	assert.Zero(t, m.Status().Lost)
	m.RequireOnce(nil)
}
