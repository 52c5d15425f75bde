package writer

import (
	"context"

	"github.com/baler/baler/internal/schema"
)

// Corrections says what changes in a row group: its rows as they should be, or nil if nothing does.
type Corrections func(f *File, group int) ([]schema.Slice, error)

// Correct replaces a file with one that holds the same events with their corrections. It asks
// about each row group in turn, encodes those that change, and writes nothing if none does.
func (p *Publisher) Correct(ctx context.Context, partition schema.Hour, name string, corrections Corrections, journal Journal) error {
	f := p.newFlush(ctx, partition)
	old, err := f.openToReplace(name)
	if err != nil {
		return err
	}
	defer old.Close()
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
			if d, err = f.newDraft(); err != nil {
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
	return f.publish(d, journal)
}

func (d *draft) addRows(rows []schema.Slice) error {
	g, err := d.flush.encode(rows)
	if err != nil {
		return err
	}
	return d.add(g)
}
