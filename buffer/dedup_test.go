package buffer_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage/local"
	"github.com/baler/baler/internal/testing/feedtest"
	"github.com/baler/baler/writer"
)

// A program is an outsider's, with a table whose copies are ordered by v.
type program struct {
	*buffer.Dedup
	t       *testing.T
	dir     string
	options ingest.Options
	decoder *ingest.Decoder
	table   *faultyTable
}

func startProgram(t *testing.T, settings map[string]string) *program {
	p := &program{t: t, dir: t.TempDir()}
	p.options = ingest.Options{Columns: []string{"id string", "v int"}, Key: []string{"id"}, OrderBy: "v", Settings: settings}
	require.NoError(t, p.restart())
	t.Cleanup(p.stop)
	return p
}

func (p *program) stop() {
	if p.Dedup != nil {
		require.NoError(p.t, p.Close())
	}
	if p.table != nil {
		require.NoError(p.t, p.table.Close())
	}
}

// restart removes some files or folders while the program is stopped.
func (p *program) restart(remove ...string) (err error) {
	p.stop()
	for _, name := range remove {
		require.NoError(p.t, os.RemoveAll(filepath.Join(p.dir, name)))
	}
	p.decoder, err = ingest.NewDecoder(p.options)
	require.NoError(p.t, err)
	folder, err := writer.OpenFolder(p.dir+"/table", p.decoder.Schema(), writer.FolderOptions{})
	require.NoError(p.t, err)
	p.table = &faultyTable{Folder: folder}
	p.Dedup, err = buffer.OpenDedup(p.dir+"/state", p.table)
	return err
}

// drop takes rows with spaces between them.
func (p *program) drop(hour int, rows string) *ingest.Input {
	return p.decoder.Bytes(fmt.Sprintf("dt=2026-03-01/hour=%02d/a.csv", hour), []byte("id,v\n"+strings.ReplaceAll(rows, " ", "\n")))
}

func (p *program) load(drops ...*ingest.Input) error {
	for _, drop := range drops {
		require.NoError(p.t, p.Add(drop))
	}
	return p.Flush(p.t.Context())
}

// requireTable takes each event as its hour, id and v.
func (p *program) requireTable(want ...string) {
	p.t.Helper()
	rows, err := feedtest.ReadTable(local.Dir(p.dir + "/table"))
	require.NoError(p.t, err)
	var got []string
	for _, row := range rows {
		got = append(got, row["hour"]+" "+row["id"]+row["v"]+row["note"])
	}
	require.ElementsMatch(p.t, want, got)
}

var errStopped = errors.New("stopped")

// A faultyTable stops a flush just before or just after a file is published.
type faultyTable struct {
	*writer.Folder
	writer.Journal
	// stopIn counts down those moments, and stops at the one that brings it to 0.
	stopIn int
}

type anyJournal = interface {
	Intend(schema.Intent) error
	Done(schema.Intent) error
}

func (f *faultyTable) Append(ctx context.Context, p schema.Hour, files []schema.File, rows func(int) iter.Seq2[schema.Slice, error], journal anyJournal) error {
	f.Journal = journal
	return f.Folder.Append(ctx, p, files, rows, f)
}

func (f *faultyTable) Correct(ctx context.Context, p schema.Hour, name string,
	apply func([]schema.Key, func() (*schema.Batch, error)) ([]schema.Slice, error), journal anyJournal,
) error {
	f.Journal = journal
	return f.Folder.Correct(ctx, p, name, apply, f)
}

func (f *faultyTable) Intend(intent schema.Intent) error {
	err := f.Journal.Intend(intent)
	if f.stopIn--; f.stopIn == 0 {
		return errStopped
	}
	return err
}

func (f *faultyTable) Done(intent schema.Intent) error {
	if f.stopIn--; f.stopIn == 0 {
		return errStopped
	}
	return f.Journal.Done(intent)
}

func TestAFlushThatStopsAnywhereLosesAndDoublesNothing(t *testing.T) {
	const moments = 6 // before and after a correction, a top-up and a new file
	for stopIn := 1; stopIn <= moments; stopIn++ {
		for _, lost := range []string{"nothing", "state"} {
			t.Run(fmt.Sprintf("stop=%d,lost=%s", stopIn, lost), func(t *testing.T) {
				p := startProgram(t, nil)
				drops := []*ingest.Input{p.drop(7, "a,1 b,5"), p.drop(7, "c,1"), p.drop(8, "a,2 b,4 c,3 d,1")}
				require.NoError(t, p.load(drops[0]))
				p.table.stopIn = stopIn
				require.ErrorIs(t, p.load(drops...), errStopped)
				require.ErrorContains(t, p.Flush(t.Context()), "open the table and the state again")

				require.NoError(t, p.restart(lost))
				require.NoError(t, p.load(drops...))
				p.requireTable("07 a2", "07 b5", "07 c3", "08 d1")
			})
		}
	}
}

func TestANewStateKnowsTheTablesEventsWithoutTheirDrops(t *testing.T) {
	p := startProgram(t, nil)
	require.NoError(t, p.load(p.drop(7, "a,1 b,5")))
	require.NoError(t, p.restart("state"))
	require.NoError(t, p.load(p.drop(9, "a,2 b,4 c,1")))
	p.requireTable("07 a2", "07 b5", "09 c1")
}

func TestAddedRowsOutliveARestartAndAreCountedOnce(t *testing.T) {
	p := startProgram(t, nil)
	require.NoError(t, p.Add(p.drop(7, "a,1")))
	require.NoError(t, p.Add(p.drop(7, "b,1")))
	require.NoError(t, p.restart())
	require.NoError(t, p.load(p.drop(7, "a,1"), p.drop(7, "")))
	p.requireTable("07 a1", "07 b1")
	counts, err := p.Counts()
	require.NoError(t, err)
	assert.Equal(t, buffer.Counts{Drops: 3, Rows: 2, Published: 2}, counts)
}

func TestADropThatFailsLateAddsNoRows(t *testing.T) {
	p := startProgram(t, nil)
	moreThanABatch := strings.Repeat("a,1 ", 40_000)
	require.ErrorContains(t, p.Add(p.drop(7, moreThanABatch+"b,x")), "line 40002")
	require.NoError(t, p.load(p.drop(7, "c,1")))
	p.requireTable("07 c1")
}

func TestATableGainsAColumn(t *testing.T) {
	for _, partitionBy := range []string{"dt", "dt,hour"} {
		p := startProgram(t, map[string]string{"partition_by": partitionBy})
		require.NoError(t, p.load(p.drop(7, "a,1 b,1")))
		require.NoError(t, p.Add(p.drop(7, "c,1")))
		p.options.Columns = append(p.options.Columns, "note string")
		require.NoError(t, p.restart())
		require.NoError(t, p.load(p.decoder.Bytes("dt=2026-03-01/hour=08/a.csv", []byte("id,v,note\na,2,!\n"))))
		p.requireTable("07 a2!", "07 b1", "07 c1")
	}
}

// Add passes over the drops that it knows, so going on would leave their rows out for good.
func TestALossIsAnErrorThatANewStateRepairs(t *testing.T) {
	for lost, want := range map[string]string{
		"table":               "belongs to another table",
		"table/dt=2026-03-01": "are not those that this state left there",
		"state/spool":         "cannot be published",
	} {
		t.Run(lost, func(t *testing.T) {
			p := startProgram(t, nil)
			drops := []*ingest.Input{p.drop(7, "a,1"), p.drop(8, "b,1")}
			require.NoError(t, p.load(drops[0]))
			require.NoError(t, p.Add(drops[1]))
			for range 2 {
				err := p.restart(lost)
				if err == nil {
					err = p.load(drops...)
				}
				require.ErrorContains(t, err, want)
				require.ErrorContains(t, err, "remove the state's folder")
			}
			require.NoError(t, p.restart("state"))
			require.NoError(t, p.load(drops...))
			p.requireTable("07 a1", "08 b1")
		})
	}
}

func TestADedupRefusesBadArguments(t *testing.T) {
	p := startProgram(t, nil)
	for dir, want := range map[string]string{"": "local disk", "hdfs://state": "local disk", p.dir + "/state": "open already"} {
		_, err := buffer.OpenDedup(dir, p.table)
		assert.ErrorContains(t, err, want)
	}
	_, err := buffer.OpenDedup(t.TempDir(), nil)
	assert.ErrorContains(t, err, "needs a table")

	p.options.Key = []string{"v"}
	p.decoder, err = ingest.NewDecoder(p.options)
	require.NoError(t, err)
	assert.ErrorContains(t, p.Add(p.drop(7, "a,1")), "another schema")
}
