package writer

import (
	"context"

	"github.com/baler/baler/internal/schema"
)

// Corrections says what changes in a row group: its rows as they should be, or nil if nothing does.
type Corrections func(f *File, group int) ([]schema.Slice, error)

// Correct replaces a file with one that holds the same events with their corrections. It asks
// about each row group in turn, encodes those that change, and writes nothing if none does.
func (t *Table) Correct(ctx context.Context, p schema.Hour, name string, corrections Corrections, journal Journal) error {
	t.partition = p
	old, err := OpenFile(t.fs, t.path(p, name))
	if err != nil {
		return err
	}
	defer old.Close()
	defer t.compressWith(t.Compression)
	t.compressLike(old)
	var d *draft
	defer func() { d.discard() }()
	for i := range old.Groups() {
		if err := ctx.Err(); err != nil {
			return err
		}
		rows, err := corrections(old, i)
		if err != nil {
			return err
		}
		if rows != nil && d == nil {
			if d, err = t.newDraft(); err != nil {
				return err
			}
			d.replaces = name
			if err := d.copyGroups(old, i); err != nil {
				return err
			}
		}
		if rows != nil {
			err = d.addRows(rows)
		} else if d != nil {
			err = d.copyGroup(old, i)
		}
		if err != nil {
			return err
		}
	}
	if d == nil {
		return nil
	}
	return t.publish(p, d, journal)
}

func (d *draft) addRows(rows []schema.Slice) error {
	g, err := d.table.encode(rows)
	if err != nil {
		return err
	}
	return d.add(g)
}
