package rejects

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/local"
	"github.com/baler/baler/internal/table"
	"github.com/baler/baler/internal/table/hivedir"
)

const firstFile, secondFile = "000001.v2.jsonl.gz", "000002.v2.jsonl.gz"

type logRig struct {
	*testing.T
	fsys  storage.FS
	table table.Format
}

func newLogRig(t *testing.T) logRig {
	fsys := local.Dir(t.TempDir())
	held, err := hivedir.Open(t.Context(), hivedir.Location{FS: fsys}, table.Claim{Now: time.Now})
	require.NoError(t, err)
	t.Cleanup(func() { _ = held.Close() })
	require.NoError(t, fsys.MkdirAll(Dir))
	return logRig{t, fsys, held}
}

func reject(raw string) Entry {
	return Entry{Drop: "a.csv", Line: 2, Header: Text("id"), Raw: Text(raw)}
}

// add appends one member.
func (r logRig) add(raws ...string) {
	var lines Lines
	for _, raw := range raws {
		lines.Add(reject(raw))
	}
	require.NoError(r, Append(r.Context(), r.table, lines.Take()))
}

func (r logRig) path(name string) string { return filepath.Join(r.fsys.String(), Dir, name) }

func (r logRig) read(name string) []byte {
	content, err := os.ReadFile(r.path(name))
	require.NoError(r, err)
	return content
}

func (r logRig) write(name string, content []byte) {
	require.NoError(r, os.WriteFile(r.path(name), content, 0o644))
}

// open returns the rows of the open rejects, joined.
func (r logRig) open() (raws string, err error) {
	err = Open(r.fsys, func(e *Entry) error {
		require.Equal(r, reject(string(e.Raw)), *e)
		raws += string(e.Raw)
		return nil
	})
	return raws, err
}

// threeMembers returns the file, and where the seal and each member end.
func (r logRig) threeMembers() (content []byte, ends []int) {
	r.add("a", "b")
	r.add("c", "d")
	r.add("e", "f")
	content = r.read(firstFile)
	var u unpacker
	for rest := content; len(rest) > 0; {
		_, rest, _ = u.cut(rest)
		ends = append(ends, len(content)-len(rest))
	}
	require.Len(r, ends, 4)
	return content, ends
}

func TestEveryCutIsDamageAndCostsOnlyTheMembersBehindIt(t *testing.T) {
	r := newLogRig(t)
	content, ends := r.threeMembers()
	for size := range len(content) {
		r.write(firstFile, content[:size])
		whole, _ := slices.BinarySearch(ends[1:], size+1)
		got, err := r.open()
		require.ErrorIs(t, err, ErrDamaged, size)
		require.ErrorContains(t, err, firstFile)
		require.Equal(t, "abcdef"[:2*whole], got, size)
	}
}

func TestAFlippedBitCostsOneMemberAtMost(t *testing.T) {
	r := newLogRig(t)
	content, ends := r.threeMembers()
	for bit := range 8 * len(content) {
		flipped := slices.Clone(content)
		flipped[bit/8] ^= 1 << (bit % 8)
		r.write(firstFile, flipped)
		member, _ := slices.BinarySearch(ends, bit/8+1)
		got, err := r.open()
		require.Contains(t, []string{"abcdef", []string{"abcdef", "cdef", "abef", "abcd"}[member]}, got, bit)
		if member > 0 {
			require.ErrorIs(t, err, ErrDamaged, bit)
		}
	}
}

func TestADamagedFileIsNeverToppedUp(t *testing.T) {
	r := newLogRig(t)
	content, ends := r.threeMembers()
	for size, want := range map[int]string{0: "g", ends[2]: "abcdg", ends[3] - 1: "abcdg"} {
		require.NoError(t, os.RemoveAll(r.path(secondFile)))
		r.write(firstFile, content[:size])
		r.add("g")
		assert.Equal(t, content[:size], r.read(firstFile))
		got, err := r.open()
		assert.Equal(t, want, got)
		assert.ErrorIs(t, err, ErrDamaged)
	}

	require.NoError(t, os.Remove(r.path(firstFile)))
	got, err := r.open()
	assert.Equal(t, "g", got)
	assert.ErrorIs(t, err, ErrDamaged)
	assert.ErrorContains(t, err, firstFile+" is missing")

	r.write(firstFile, pack(nil, ""))
	_, err = r.open()
	assert.NoError(t, err, "an empty archive accepts the loss")
}

func TestALineThatMakesNoSenseCostsOnlyItself(t *testing.T) {
	r := newLogRig(t)
	require.NoError(t, Append(r.Context(), r.table, reject("a").AppendTo([]byte("{\n{\"header_id\":7}\n"))))
	got, err := r.open()
	assert.Equal(t, "a", got)
	assert.ErrorIs(t, err, ErrDamaged)
}

func TestStrayFilesAreNoPartOfTheLog(t *testing.T) {
	r := newLogRig(t)
	r.add("a")
	for _, name := range []string{"notes.txt", ".DS_Store", firstFile + ".bak", "000007.v9.jsonl.gz~", "000000.v2.jsonl.gz", "3.v2.jsonl.gz"} {
		r.write(name, []byte("stray"))
	}
	require.NoError(t, Check(r.fsys))
	r.add("b")
	got, err := r.open()
	require.NoError(t, err)
	assert.Equal(t, "ab", got)
	assert.NoFileExists(t, r.path(secondFile))
}

// unreadable fails each read of a file's content.
type unreadable struct {
	storage.FS
	storage.Reader
	err error
}

func (u unreadable) Open(name string) (r storage.Reader, err error) {
	u.Reader, err = u.FS.Open(name)
	return u, err
}

func (u unreadable) ReadAt([]byte, int64) (int, error) { return 0, u.err }

func (u unreadable) Close() error { return u.Reader.Close() }

func TestAFailureToReadIsNoDamage(t *testing.T) {
	r := newLogRig(t)
	r.add("a")
	for _, cause := range []error{assert.AnError, io.ErrUnexpectedEOF, io.EOF} {
		fsys := unreadable{FS: r.fsys, err: cause}
		err := Open(fsys, func(*Entry) error { return errors.New("visited") })
		assert.ErrorIs(t, err, cause)
		assert.NotErrorIs(t, err, ErrDamaged)
		assert.ErrorIs(t, Append(t.Context(), withRecords{r.table, fsys}, reject("b").AppendTo(nil)), cause)
		assert.NoFileExists(t, r.path(secondFile))
	}
}

func TestBothVersionsReadAsOneLog(t *testing.T) {
	r := newLogRig(t)
	old := pack(reject("a").AppendTo(nil), "")
	r.write("000001.v1.jsonl.gz", old)
	want, buffered := "ab", reject("b").AppendTo(nil)
	for _, entries := range []int{2, 2000, 2} {
		var lines Lines
		for range entries {
			raw := fmt.Sprint(len(want), ";")
			lines.Add(reject(raw))
			want += raw
		}
		buffered = append(buffered, lines.Take()...)
	}
	require.NoError(t, Append(r.Context(), r.table, reject("z").AppendTo(buffered)))
	got, err := r.open()
	require.NoError(t, err)
	assert.Equal(t, want+"z", got)
	assert.Equal(t, old, r.read("000001.v1.jsonl.gz"))

	zcat, err := gzip.NewReader(bytes.NewReader(r.read(secondFile)))
	require.NoError(t, err)
	text, err := io.ReadAll(zcat)
	require.NoError(t, err)
	assert.Equal(t, 2006, bytes.Count(text, []byte("\n")))
	assert.Equal(t, 5, bytes.Count(text, []byte(`"header":`)))
}

func TestLongHeadersThatTakeTurnsAreStoredOnce(t *testing.T) {
	r := newLogRig(t)
	headers := []string{strings.Repeat("x", partBytes), "", strings.Repeat("y", partBytes)}
	var lines Lines
	for i := range 90 {
		lines.Add(Entry{Line: i, Header: Text(headers[i%3])})
		require.False(t, lines.Full())
	}
	require.NoError(t, Append(r.Context(), r.table, lines.Take()))
	visited := 0
	require.NoError(t, Open(r.fsys, func(e *Entry) error {
		visited++
		require.True(t, headers[e.Line%3] == string(e.Header), e.Line)
		return nil
	}))
	assert.Equal(t, 90, visited)
}

// withRecords is a table whose records are read through another FS.
type withRecords struct {
	table.Format
	records storage.FS
}

func (w withRecords) Records(context.Context) storage.FS { return w.records }
