package faults_test

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/testing/faults"
)

// unsyncedDir never syncs some folders.
type unsyncedDir struct {
	storage.FS
	prefix string
}

func (u unsyncedDir) SyncDir(dir string) error {
	if strings.HasPrefix(dir, u.prefix) {
		return nil
	}
	return u.FS.SyncDir(dir)
}

// unsyncedFile closes some files without a sync.
type unsyncedFile struct {
	storage.FS
	part string
}

func (u unsyncedFile) Create(name string) (storage.Writer, error) {
	w, err := u.FS.Create(name)
	if err == nil && strings.Contains(name, u.part) {
		w = closer{w}
	}
	return w, err
}

type closer struct{ storage.Writer }

func (c closer) Commit() error {
	c.Abort()
	return nil
}

// swappedRenames makes a replacement's two steps in the other order: the new name appears first, and
// then the old file goes. The table ends up the same.
type swappedRenames struct {
	storage.FS
	staged *string
}

func (s swappedRenames) Rename(from, to string) error {
	if _, err := s.Stat(to); err == nil && path.Ext(to) == ".parquet" {
		*s.staged = from
		return nil
	}
	if path.Ext(from) != ".parquet" {
		return s.FS.Rename(from, to)
	}
	if err := s.FS.Rename(*s.staged, to); err != nil {
		return err
	}
	return s.FS.Rename(from, path.Join(path.Dir(*s.staged), "replaced"))
}

// A verdict stands in for a test that is meant to fail.
type verdict struct {
	testing.TB
	failures []string
	cleanups []func()
}

func (v *verdict) Error(args ...any)                 { v.failures = append(v.failures, fmt.Sprint(args...)) }
func (v *verdict) Errorf(format string, args ...any) { v.Error(fmt.Sprintf(format, args...)) }
func (v *verdict) Logf(string, ...any)               {}
func (v *verdict) FailNow()                          { runtime.Goexit() }
func (v *verdict) Cleanup(cleanup func())            { v.cleanups = append(v.cleanups, cleanup) }

// failures returns what a trial finds wrong when baler's storage is sabotaged.
func failures(t *testing.T, s scenario, at faults.Point, sabotage func(storage.FS) storage.FS) (found string, ops []faults.Op) {
	v, done := &verdict{TB: t}, make(chan struct{})
	m := faults.New(v)
	m.Fault, m.N = at.Fault, at.N
	go func() {
		defer close(done)
		tr := newTrial(v, m, s)
		tr.Env.Open = func(location string, options storage.Options) (storage.FS, error) {
			fsys, err := m.Open(location, options)
			return sabotage(fsys), err
		}
		tr.run()
	}()
	<-done
	for _, cleanup := range slices.Backward(v.cleanups) {
		cleanup()
	}
	return strings.Join(v.failures, "\n"), m.Ops()
}

func TestTheSweepCatchesSabotage(t *testing.T) {
	for name, c := range map[string]struct {
		sabotage func(storage.FS) storage.FS
		scenario scenario
		want     string
	}{
		"no sync of a staged file": {func(f storage.FS) storage.FS { return unsyncedFile{f, ".staged"} }, firstFlush, "a query fails"},
		"no sync of a partition":   {func(f storage.FS) storage.FS { return unsyncedDir{f, "dt="} }, firstFlush, "a published event has gone"},
		"no sync of a spool":       {func(f storage.FS) storage.FS { return unsyncedFile{f, "spool/"} }, firstFlush, "never taken for damage"},
		"no sync of spool/":        {func(f storage.FS) storage.FS { return unsyncedDir{f, "spool"} }, firstFlush, "never taken for damage"},
		"renames swapped":          {func(f storage.FS) storage.FS { return swappedRenames{f, new(string)} }, topUp, "in the table twice"},
	} {
		t.Run(name, func(t *testing.T) {
			found, ops := failures(t, c.scenario, faults.Point{}, c.sabotage)
			points := faults.Points(ops, faults.PowerLoss)
			for len(points) > 0 && !strings.Contains(found, c.want) {
				found, _ = failures(t, c.scenario, points[len(points)/2], c.sabotage)
				points = slices.Delete(points, len(points)/2, len(points)/2+1)
			}
			assert.Contains(t, found, c.want)
		})
	}
	found, _ := failures(t, topUp, faults.Point{Fault: faults.PowerLoss, N: 15}, func(f storage.FS) storage.FS { return f })
	require.Empty(t, found, "without sabotage")
}
