package writer_test

import (
	"errors"
	"math/rand/v2"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/writer"
)

var errInterrupted = errors.New("interrupted")

// An interruption is a journal that fails before a file is published, or else after.
type interruption struct {
	before bool
	intent schema.Intent
}

func (i *interruption) Intend(intent schema.Intent) error {
	if i.intent = intent; i.before {
		return errInterrupted
	}
	return nil
}

func (i *interruption) Done(schema.Intent) error { return errInterrupted }

// publishedNotes returns a partition of one file, its rows, and other notes for the same events.
func publishedNotes(t *testing.T) (p *partition, old, corrected *schema.Batch) {
	p, r := newPartition(t, writer.Options{Size: fileSize, Compression: "snappy"}, noteColumns...), rand.New(rand.NewPCG(1, 1))
	old, corrected = addNotes(schema.NewBatch(p.def.Columns), r, 10, 20), addNotes(schema.NewBatch(p.def.Columns), r, 10, 20)
	p.append(old, false)
	return p, old, corrected
}

func TestACorrectionThatChangesNothingPublishesNothing(t *testing.T) {
	p, old, _ := publishedNotes(t)
	none := func(*writer.File, int) ([]schema.Slice, error) { return nil, nil }
	require.NoError(t, p.Correct(t.Context(), 0, p.files[0].Name, none, new(interruption)))
	p.requireRows(old)
}

func TestRecoverTellsWhetherAReplacementReachedTheReaders(t *testing.T) {
	for renames, name := range []string{"before the renames", "between the renames", "after the renames"} {
		t.Run(name, func(t *testing.T) {
			p, old, corrected := publishedNotes(t)
			journal := &interruption{before: renames == 0}
			all := func(*writer.File, int) ([]schema.Slice, error) {
				return []schema.Slice{{Batch: corrected, To: corrected.Rows}}, nil
			}
			require.ErrorIs(t, p.Correct(t.Context(), 0, p.files[0].Name, all, journal), errInterrupted)
			if renames == 1 {
				require.NoError(t, p.fs.Rename(path.Join(path.Dir(p.path(0)), journal.intent.File.Name), p.path(0)))
			}

			published, err := p.Recover(journal.intent)
			require.NoError(t, err)
			require.Equal(t, renames > 0, published)
			wantRows, wantName := old, p.files[0].Name
			if published {
				wantRows, wantName = corrected, journal.intent.File.Name
			}
			p.requireRows(wantRows)
			files, err := writer.Files(p.fs, p.def.Layout(), 0)
			require.NoError(t, err)
			assert.Equal(t, wantName, files[0].Name)
		})
	}
}
