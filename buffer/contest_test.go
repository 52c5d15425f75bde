package buffer

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/local"
)

// A watchedFS counts the bytes that are read, and lets a test see or fail each read and write.
type watchedFS struct {
	storage.FS
	read   int
	before func(op, name string) error
}

type watchedReader struct {
	storage.Reader
	fs   *watchedFS
	name string
}

type watchedWriter struct {
	storage.Writer
	fs   *watchedFS
	name string
}

func (w *watchedFS) Open(name string) (storage.Reader, error) {
	if err := w.before("open", name); err != nil {
		return nil, err
	}
	r, err := w.FS.Open(name)
	return watchedReader{r, w, name}, err
}

func (w *watchedFS) Create(name string) (storage.Writer, error) {
	if err := w.before("create", name); err != nil {
		return nil, err
	}
	file, err := w.FS.Create(name)
	return watchedWriter{file, w, name}, err
}

func (r watchedReader) ReadAt(p []byte, offset int64) (int, error) {
	if err := r.fs.before("read", r.name); err != nil {
		return 0, err
	}
	r.fs.read += len(p)
	return r.Reader.ReadAt(p, offset)
}

func (w watchedWriter) Write(p []byte) (int, error) {
	if err := w.fs.before("write", w.name); err != nil {
		return 0, err
	}
	return w.Writer.Write(p)
}

// A sentCopy is a row. Its version is the order_by, and NULL if 0. Its serial tells it from other copies.
type sentCopy struct{ id, version, serial uint32 }

// A contestRig is a buffer with one partition, whose published row groups it keeps in memory.
type contestRig struct {
	*Buffer
	t       *testing.T
	fs      *watchedFS
	padding int
	groups  []*schema.Batch
}

func newContestRig(t *testing.T, padding int) *contestRig {
	fsys := &watchedFS{FS: local.Dir(t.TempDir()), before: func(string, string) error { return nil }}
	b, err := Open(Options{FS: fsys, Now: time.Now})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, b.Close()) })
	number := schema.Type{Kind: schema.Int}
	def := &schema.Table{Key: []string{"id"}, OrderBy: "version", Window: time.Hour, Columns: schema.Columns{
		{Name: "id", Type: number}, {Name: "version", Type: number}, {Name: "text", Type: schema.Type{Kind: schema.String}},
	}}
	require.NoError(t, def.Resolve())
	require.NoError(t, b.Bind(def))
	return &contestRig{Buffer: b, t: t, fs: fsys, padding: padding}
}

func (r *contestRig) batch(copies []sentCopy) *schema.Batch {
	batch, text := schema.NewBatch(r.def.Columns), make([]byte, 8+r.padding)
	for _, c := range copies {
		batch.Vectors[0].Append(le.AppendUint32(nil, c.id))
		if c.version == 0 {
			batch.Vectors[1].AppendNull()
		} else {
			batch.Vectors[1].Append(le.AppendUint32(nil, c.version))
		}
		le.PutUint32(text, c.serial)
		le.PutUint32(text[4:], c.id) // so that the spool cannot pack the column
		batch.Vectors[2].Append(text)
		batch.Rows++
	}
	return batch
}

func appendCopies(copies []sentCopy, rows ...schema.Slice) []sentCopy {
	for _, s := range rows {
		for row := s.From; row < s.To; row++ {
			c := sentCopy{id: le.Uint32(s.Vectors[0].Value(row)), serial: le.Uint32(s.Vectors[2].Value(row))}
			if !s.Vectors[1].Null(row) {
				c.version = le.Uint32(s.Vectors[1].Value(row))
			}
			copies = append(copies, c)
		}
	}
	return copies
}

// land commits and routes copies, in segments of a size.
func (r *contestRig) land(copies []sentCopy, size int, outdated bool) {
	spool, receipt := r.NewSpool(), &Receipt{Outdated: outdated}
	for some := range slices.Chunk(copies, size) {
		require.NoError(r.t, spool.AddRows(receipt, r.batch(some), make([]schema.Hour, len(some)), false))
	}
	require.NoError(r.t, r.Commit([]*Spool{spool}, []*Receipt{receipt}))
	require.NoError(r.t, r.Route(r.t.Context(), func(*Partition) iter.Seq2[[]schema.Key, error] {
		return func(func([]schema.Key, error) bool) {}
	}))
}

// landEvents lands first copies. If they are to be published, each segment becomes a row group.
func (r *contestRig) landEvents(copies []sentCopy, size int, outdated, published bool) {
	r.land(copies, size, outdated)
	if published {
		require.NoError(r.t, r.Done(schema.Intent{Added: len(copies)}))
		for some := range slices.Chunk(copies, size) {
			r.groups = append(r.groups, r.batch(some))
		}
	}
}

// flush returns the rows that stand in the end. Buffered events go into files of 1,000.
func (r *contestRig) flush() (copies []sentCopy, err error) {
	if r.groups != nil {
		return r.correct()
	}
	events, err := r.NewEvents(0)
	require.NoError(r.t, err)
	defer events.Close()
	done := 0
	for s, err := range events.Rows(0) {
		for copies = appendCopies(copies, s); err == nil && len(copies)-done > 1000; done += 1000 {
			err = events.Done(schema.Intent{Added: 1000})
		}
		if err != nil {
			return nil, err
		}
	}
	return copies, events.Done(schema.Intent{Added: len(copies) - done})
}

func (r *contestRig) correct() (copies []sentCopy, err error) {
	corrections, err := r.Corrections(0)
	require.NoError(r.t, err)
	defer corrections.Close()
	for _, group := range r.groups {
		rows, err := corrections.Apply(group.AppendKeys(nil, []int{0}), func() (*schema.Batch, error) { return group, nil })
		if err != nil {
			return nil, err
		}
		if rows == nil {
			rows = []schema.Slice{{Batch: group, To: group.Rows}}
		}
		copies = appendCopies(copies, rows...)
	}
	return copies, corrections.Finish()
}

// requireFlush also checks that no retry and no file is left.
func (r *contestRig) requireFlush(want []sentCopy) {
	got, err := r.flush()
	require.NoError(r.t, err)
	require.Len(r.t, got, len(want))
	for i := range want {
		if got[i] != want[i] {
			require.Equal(r.t, want[i], got[i])
		}
	}
	backlogs, err := r.Backlogs()
	require.NoError(r.t, err)
	require.Empty(r.t, backlogs)
	files, err := r.FS.List(spoolDir)
	require.NoError(r.t, err)
	require.Empty(r.t, files)
}

// onScratch calls do before each operation on a scratch file.
func (r *contestRig) onScratch(do func(op, name string) error) {
	r.fs.before = func(op, name string) error {
		if strings.Contains(name, "scratch") {
			return do(op, name)
		}
		return nil
	}
}

func bufferedAndPublished(t *testing.T, test func(t *testing.T, published bool)) {
	t.Run("buffered", func(t *testing.T) { test(t, false) })
	t.Run("published", func(t *testing.T) { test(t, true) })
}

// copiesOf returns a copy of each of n events.
func copiesOf(n int, serial uint32) (copies []sentCopy) {
	for id := range uint32(n) {
		copies = append(copies, sentCopy{id, 1, serial})
	}
	return copies
}

func shuffledCopies(copies []sentCopy) []sentCopy {
	copies = slices.Clone(copies)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(copies), func(i, j int) { copies[i], copies[j] = copies[j], copies[i] })
	return copies
}

func TestATieGoesToTheLastCopyThatIsNotOutdatedOrElseToTheLast(t *testing.T) {
	// A letter is a copy, in the order of reading: o is outdated, and f is not.
	cases := []struct {
		copies              string
		buffered, published uint32
	}{
		{"ff", 1, 1}, {"fo", 0, 0}, {"of", 1, 1}, {"oo", 1, 0}, {"ooo", 2, 0},
		{"foo", 0, 0}, {"ofo", 1, 1}, {"oof", 2, 2}, {"fofo", 2, 2}, {"offoo", 2, 2},
	}
	bufferedAndPublished(t, func(t *testing.T, published bool) {
		for _, c := range cases {
			for _, scattered := range []bool{false, true} {
				t.Run(fmt.Sprint(c.copies, " scattered=", scattered), func(t *testing.T) {
					r, n, sorted := newContestRig(t, 100), 1, false
					if scattered {
						n = 2000
					}
					r.onScratch(func(string, string) error { sorted = true; return nil })
					r.landEvents(copiesOf(n, 0), 50, c.copies[0] == 'o', published)
					for i := 1; i < len(c.copies); i++ {
						r.land(shuffledCopies(copiesOf(n, uint32(i))), 500, c.copies[i] == 'o')
					}
					winner := c.buffered
					if published {
						winner = c.published
					}
					r.requireFlush(copiesOf(n, winner))
					assert.Equal(t, scattered, sorted)
				})
			}
		}
	})
}

// The larger size is sorted in several parts, and an event has retries in each.
func TestRandomRetriesGiveWhatAMapWould(t *testing.T) {
	bufferedAndPublished(t, func(t *testing.T, published bool) {
		for _, n := range []int{30, 10_001} {
			r, random := newContestRig(t, 400), rand.New(rand.NewPCG(2, 2))
			want, outdated := copiesOf(n, 0), slices.Repeat([]bool{!published}, n)
			r.landEvents(want, 300, true, published)
			for round := range 6 {
				var copies []sentCopy
				for i := range n {
					c, old := sentCopy{random.Uint32N(uint32(n)), random.Uint32N(3), uint32(1 + round*n + i)}, round%2 == 1
					if best := want[c.id]; c.version > best.version || c.version == best.version && (!old || outdated[c.id]) {
						want[c.id], outdated[c.id] = c, old
					}
					copies = append(copies, c)
				}
				r.land(copies, 1000, round%2 == 1)
			}
			r.requireFlush(want)
		}
	})
}

func TestAShuffledResendIsReadAFewTimesWhateverItsSize(t *testing.T) {
	bufferedAndPublished(t, func(t *testing.T, published bool) {
		for _, n := range []int{10_000, 80_000} {
			r := newContestRig(t, 100)
			r.landEvents(copiesOf(n, 0), 500, false, published)
			r.land(shuffledCopies(copiesOf(n, 1)), 500, false)
			r.fs.read = 0
			r.requireFlush(copiesOf(n, 1))
			assert.Less(t, r.fs.read/n, 12*140, "bytes read for each event, of %d; a row takes 140", n)
		}
	})
}

func heapInUse() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // which empties the pools
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestMemoryFollowsTheEventsAndNotTheirCopies(t *testing.T) {
	sizes := []int{200_000, 1_500_000}
	if testing.Short() {
		sizes = sizes[:1]
	}
	bufferedAndPublished(t, func(t *testing.T, published bool) {
		for _, n := range sizes {
			r := newContestRig(t, 200)
			r.landEvents(copiesOf(1000, 0), 1000, false, published)
			var copies []sentCopy
			for serial := range uint32(n / 1000) {
				copies = append(copies, copiesOf(1000, serial+1)...)
			}
			r.land(copies, 10_000, false)
			start, most, next := heapInUse(), 0, r.fs.read
			r.fs.before = func(string, string) error {
				if r.fs.read >= next {
					most, next = max(most, heapInUse()-start), r.fs.read+4<<20
				}
				return nil
			}
			r.requireFlush(copiesOf(1000, uint32(n/1000)))
			assert.Less(t, most, 20<<20, "bytes held for %d copies", n)
		}
	})
}

func TestRetriesNearTheirEventsNeedNoScratchFile(t *testing.T) {
	bufferedAndPublished(t, func(t *testing.T, published bool) {
		r, want := newContestRig(t, 100), copiesOf(100_000, 0)
		r.landEvents(want, 2000, false, published)
		var copies []sentCopy
		for id := 0; id < len(want); id += 40 {
			want[id].serial = 1
			copies = append(copies, want[id])
		}
		r.land(copies, 120, false)
		r.onScratch(func(string, string) error { return errors.New("a scratch file was used") })
		r.requireFlush(want)
	})
}

func (r *contestRig) landScatteredRetries(n, rounds int, published bool) {
	r.landEvents(copiesOf(n, 0), 50, false, published)
	for round := range uint32(rounds) {
		r.land(shuffledCopies(copiesOf(n, round+1)), 500, false)
	}
}

func TestAFileTakesAllRetriesOfItsEventsAndNoOthers(t *testing.T) {
	const n, rounds = 3000, 3
	r := newContestRig(t, 100)
	r.landScatteredRetries(n, rounds, false)
	events, err := r.NewEvents(0)
	require.NoError(t, err)
	for _, err := range events.Rows(0) {
		require.NoError(t, err)
	}
	left := n
	for _, added := range []int{1, 70, 1234} {
		require.NoError(t, events.Done(schema.Intent{Added: added}))
		left -= added
		backlogs, err := r.Backlogs()
		require.NoError(t, err)
		assert.Equal(t, rounds*left, backlogs[0].Retries)
	}
	events.Close()
	r.requireFlush(copiesOf(n, rounds)[n-left:])
}

func TestAFaultInAScratchFileLosesNothing(t *testing.T) {
	const n = 1000
	bufferedAndPublished(t, func(t *testing.T, published bool) {
		for _, fault := range []string{"create", "write", "open", "read", "damage"} {
			for file := range 3 {
				r := newContestRig(t, 200)
				r.landScatteredRetries(n, 2, published)
				var names []string
				r.onScratch(func(op, name string) error {
					if op == "create" {
						names = append(names, name)
					}
					switch {
					case slices.Index(names, name) != file:
					case op == fault:
						return errors.New("the disk failed")
					case op == "open" && fault == "damage":
						path := filepath.Join(r.FS.String(), name)
						data, err := os.ReadFile(path)
						require.NoError(t, err)
						require.NoError(t, os.WriteFile(path, append(data[:10], bytes.Repeat([]byte{7}, len(data))...), 0o600))
					}
					return nil
				})
				_, err := r.flush()
				require.Error(t, err, "%s of file %d", fault, file)
				require.NotErrorIs(t, err, ErrDamaged)
				r.onScratch(func(string, string) error { return nil })
				r.requireFlush(copiesOf(n, 2))
			}
		}
	})
}
