package feed

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/baler/baler/buffer"
)

// errMisfit is the damage that no salvage mends: the buffered rows are sound, but of no use to the table.
var errMisfit = fmt.Errorf("%w: its rows do not fit the table", buffer.ErrDamaged)

// repairState opens the buffer, which must be closed, and gives up as little of it as the damage allows.
func (f *Feed) repairState(damage error) error {
	if errors.Is(damage, buffer.ErrSpoolDamaged) {
		if err := f.openBuffer(); err != nil {
			return err
		}
		var err error
		f.change(func() { err = f.buffer.CheckSpools() })
		if err != nil {
			return errors.Join(err, f.closeBuffer())
		}
		f.tellOfRepairs()
		return nil
	}
	if f.landing != nil {
		f.landing.Rescan()
	}
	if !errors.Is(damage, errMisfit) {
		f.log.Warn("rebuilding the state from the table, the spool files and the drops", "cause", damage, "old_state", f.damagedDir())
		return f.useBuffer(buffer.Salvage(f.bufferOptions()))
	}
	f.log.Warn("rebuilding the state from the table and the drops; buffered rows come back only if their drops exist",
		"cause", damage, "old_state", f.damagedDir())
	if err := buffer.SetAside(f.state.fs); err != nil {
		return err
	}
	return f.openBuffer()
}

func (f *Feed) damagedDir() string { return filepath.Join(f.state.dir, "damaged") }

func (f *Feed) tellOfRepairs() {
	r := f.buffer.Repairs()
	if r.Salvaged > 0 {
		f.log.Warn("took in rows from spool files that the database did not know", "rows", r.Salvaged)
	}
	if len(r.Damaged) > 0 {
		f.log.Warn("spool files are missing or damaged; what the table lacks of their rows is read again from the drops",
			"files", len(r.Damaged), "first", r.Damaged[0], "unreadable_rows", r.Unreadable, "kept_in", filepath.Join(f.damagedDir(), "spool"))
	}
}

// routeSalvaged finds the homes of salvaged rows, so that no drop is sought or mourned for what the buffer has.
func (f *Feed) routeSalvaged(ctx context.Context) error {
	return f.buffer.RouteSalvaged(func() error {
		for differed := true; differed; {
			var err error
			if differed, err = f.compareHomes(); err != nil {
				return err
			}
		}
		_, err := f.routeSome(ctx, true)
		return err
	})
}
