package cleanup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/table"
	"github.com/baler/baler/internal/versioned"
)

const (
	recordFile    = table.Private + "/cleaned.json"
	formatVersion = 1
)

// A Record says where the rows of the drops that were moved or deleted had landed. It is kept with
// the table, and written before they go, so that it outlives them and the state.
type Record struct {
	Version int `json:"version"`
	// Landed is in order. Its ranges neither overlap nor touch.
	Landed []schema.Range `json:"landed"`
}

// Read returns the record of a table, which is empty if no drop was ever cleaned up.
func Read(table storage.FS) (Record, error) {
	text, err := storage.ReadFile(table, recordFile)
	if errors.Is(err, fs.ErrNotExist) {
		return Record{}, nil
	}
	if err != nil {
		return Record{}, fmt.Errorf("read %s/%s: %w", table, recordFile, err)
	}
	var r Record
	if err := versioned.Decode(text, formatVersion, &r); err != nil {
		return Record{}, versioned.Damaged(table, recordFile, err,
			"put it back from a backup, or else remove it; it holds no rows, but --rebuild may then overlook drops that an earlier release cleaned up")
	}
	return r, nil
}

// Overlaps reports whether rows that landed in a range were in a drop that is gone.
func (r Record) Overlaps(within schema.Range) bool {
	return slices.ContainsFunc(r.Landed, within.Overlaps)
}

// Note adds ranges to the record of a table.
func Note(ctx context.Context, t table.Format, landed []schema.Range) error {
	fsys := t.Records(ctx)
	old, err := Read(fsys)
	if err != nil {
		return err
	}
	landed = slices.Concat(old.Landed, landed)
	slices.SortFunc(landed, func(a, b schema.Range) int { return cmp.Compare(a.From, b.From) })
	var merged []schema.Range
	for _, next := range landed {
		if last := len(merged) - 1; last >= 0 && next.From <= merged[last].To+1 {
			merged[last].To = max(merged[last].To, next.To)
		} else {
			merged = append(merged, next)
		}
	}
	if slices.Equal(merged, old.Landed) { // whoever noted them may have failed before the sync
		return fsys.SyncDir(table.Private)
	}
	return t.Put(ctx, recordFile, storage.JSON(Record{formatVersion, merged}))
}
