package writer_test

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math/rand/v2"
	"path"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/local"
	"github.com/baler/baler/internal/testing/feedtest"
	"github.com/baler/baler/writer"
)

// A partition is the one partition of a table, and its journal.
type partition struct {
	*writer.Table
	t     *testing.T
	fs    storage.FS
	def   *schema.Table
	files []schema.File
	// added counts the published rows.
	added int
}

func newPartition(t *testing.T, options writer.Options, columns ...string) *partition {
	p := &partition{t: t, fs: local.Dir(t.TempDir())}
	var err error
	p.Table, err = writer.Open(p.fs, writer.Claim{Now: feedtest.NewClock().Now}, options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, p.Close()) })
	p.define(columns...)
	return p
}

func (p *partition) define(columns ...string) {
	p.def = &schema.Table{Key: []string{"id"}, Daily: true, Columns: make(schema.Columns, len(columns))}
	for i, text := range columns {
		require.NoError(p.t, p.def.Columns[i].UnmarshalText([]byte(text)))
	}
	require.NoError(p.t, p.def.Resolve())
	require.NoError(p.t, p.Define(p.def))
}

func (p *partition) Intend(schema.Intent) error { return nil }

func (p *partition) Done(intent schema.Intent) error {
	p.files = append(slices.DeleteFunc(p.files, func(f schema.File) bool { return f.Name == intent.Replaces }), intent.File)
	p.added += intent.Added
	return nil
}

// append offers the rows of a batch that are not published yet, in slices of up to a thousand.
func (p *partition) append(b *schema.Batch, fullOnly bool) {
	first := p.added
	rows := func(skip int) iter.Seq2[schema.Slice, error] {
		return func(yield func(schema.Slice, error) bool) {
			for from := first + skip; from < b.Rows; from += 1000 {
				if !yield(schema.Slice{Batch: b, From: from, To: min(from+1000, b.Rows)}, nil) {
					return
				}
			}
		}
	}
	require.NoError(p.t, p.Append(p.t.Context(), writer.Addition{Files: slices.Clone(p.files), Rows: rows, FullOnly: fullOnly}, p))
}

func (p *partition) path(file int) string {
	return path.Join(p.def.Layout().Dir(0), p.files[file].Name)
}

func (p *partition) footer(file int) *format.FileMetaData {
	r, err := p.fs.Open(p.path(file))
	require.NoError(p.t, err)
	defer r.Close()
	f, err := parquet.OpenFile(r, r.Size())
	require.NoError(p.t, err)
	return f.Metadata()
}

// requireRows compares the table, as another reader sees it, with a batch.
func (p *partition) requireRows(b *schema.Batch) {
	p.t.Helper()
	want := make([]feedtest.Row, b.Rows)
	for row := range want {
		want[row] = feedtest.Row{"dt": "1970-01-01"}
		for i, c := range p.def.Columns {
			if v := b.Column(i); !v.Null(row) {
				want[row][c.Name] = c.Type.Format(v.Value(row))
			}
		}
	}
	got, err := feedtest.ReadTable(p.fs)
	require.NoError(p.t, err)
	feedtest.RequireSameRows(p.t, want, got)
}

var noteColumns = []string{"id bigint", "note string"}

// addNotes adds rows of noteColumns, whose notes are about so long and do not compress.
func addNotes(b *schema.Batch, r *rand.Rand, rows, length int) *schema.Batch {
	for range rows {
		var note []byte
		for n := length/2 + r.IntN(length+1); len(note) < n; {
			note = fmt.Appendf(note, "%x", r.Uint64())
		}
		b.Vectors[0].Append(binary.LittleEndian.AppendUint64(nil, uint64(b.Rows)))
		b.Vectors[1].Append(note)
		b.Rows++
	}
	return b
}
