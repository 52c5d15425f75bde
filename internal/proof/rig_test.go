package proof_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/proof"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/table/hivedir"
	"github.com/baler/baler/internal/testing/feedtest"
	"github.com/baler/baler/writer"
)

var (
	newDrop, newCopy = feedtest.NewDrop, feedtest.Copy
	errOutage        = errors.New("outage")
)

// A rig is a feed whose proofs go through spies.
type rig struct {
	*feedtest.Rig
	landing, table *spy
}

// published returns a feed that has replayed some drops.
func published(t *testing.T, keys string, drops ...feedtest.Drop) rig {
	r := rig{Rig: feedtest.NewRig(t, keys)}
	r.landing, r.table = &spy{FS: r.Landing}, &spy{FS: r.Table}
	r.Land(drops...)
	r.Replay()
	return r
}

func (r rig) options() proof.Options {
	stored, err := writer.Definition(r.Table)
	require.NoError(r.T, err)
	def, err := r.Config.Define(stored, nil)
	require.NoError(r.T, err)
	return proof.Options{Landing: r.landing, Table: hivedir.Location{FS: r.table}.View(def), Input: r.Config.Input}
}

func claims(drops ...feedtest.Drop) (claims []proof.Claim) {
	for _, drop := range drops {
		claims = append(claims, proof.Claim{Path: drop.Path()})
	}
	return claims
}

func (r rig) prove(claims ...proof.Claim) proof.Result {
	r.T.Helper()
	result, err := proof.Prove(r.T.Context(), r.options(), claims)
	require.NoError(r.T, err)
	require.Len(r.T, result.Verdicts, len(claims))
	return result
}

// missing lands drops, which the feed does not read, and counts the missing rows of each in one proof.
func (r rig) missing(drops ...feedtest.Drop) (counts []int) {
	r.T.Helper()
	r.Land(drops...)
	result := r.prove(claims(drops...)...)
	for _, drop := range drops {
		verdict := result.Verdicts[drop.Path()]
		require.NoError(r.T, verdict.Err)
		require.Equal(r.T, verdict.MissingRows == 0, verdict.Proven())
		counts = append(counts, verdict.MissingRows)
	}
	return counts
}

// dir is the folder, in the table, of the partition some hours after the start.
func dir(hour int) string { return schema.Layout{}.Dir(feedtest.Start + schema.Hour(hour)) }

// file is the path on disk of a partition's only file.
func (r rig) file(hour int) string {
	names, err := filepath.Glob(filepath.Join(r.Config.Table, dir(hour), "part-*.parquet"))
	require.NoError(r.T, err)
	require.Len(r.T, names, 1)
	return names[0]
}

func (r rig) content(name string) []byte {
	content, err := os.ReadFile(name)
	require.NoError(r.T, err)
	return content
}

func (r rig) put(name string, content []byte) {
	require.NoError(r.T, os.MkdirAll(filepath.Dir(name), 0o755))
	require.NoError(r.T, os.WriteFile(name, content, 0o644))
}

// A spy notes the calls that read a tree, and fails some.
type spy struct {
	storage.FS
	// fail, if it is set, is asked about each call, such as "open dt=2026-03-01/hour=22/a.csv".
	fail func(call string) error

	mu    sync.Mutex
	calls []string
	// bytes counts what was read of each file.
	bytes map[string]int
}

func (s *spy) note(op, name string, bytes int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bytes == nil {
		s.bytes = map[string]int{}
	}
	s.calls = append(s.calls, op+" "+name)
	s.bytes[name] += bytes
	if s.fail == nil {
		return nil
	}
	return s.fail(op + " " + name)
}

func (s *spy) failAll(prefix string, err error) {
	s.fail = func(call string) error {
		if strings.HasPrefix(call, prefix) {
			return err
		}
		return nil
	}
}

func (s *spy) List(name string) ([]storage.Entry, error) {
	if err := s.note("list", name, 0); err != nil {
		return nil, err
	}
	return s.FS.List(name)
}

func (s *spy) Stat(name string) (storage.Entry, error) {
	if err := s.note("stat", name, 0); err != nil {
		return storage.Entry{}, err
	}
	return s.FS.Stat(name)
}

func (s *spy) Open(name string) (storage.Reader, error) {
	if err := s.note("open", name, 0); err != nil {
		return nil, err
	}
	r, err := s.FS.Open(name)
	return spiedReader{r, s, name}, err
}

type spiedReader struct {
	storage.Reader
	spy  *spy
	name string
}

func (r spiedReader) ReadAt(p []byte, offset int64) (int, error) {
	if err := r.spy.note("read", r.name, len(p)); err != nil {
		return 0, err
	}
	return r.Reader.ReadAt(p, offset)
}
