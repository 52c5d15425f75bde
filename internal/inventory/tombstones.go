package inventory

import (
	"context"
	"errors"
	"iter"
	"maps"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/internal/table"
	"github.com/baler/baler/internal/tombstones"
	"github.com/baler/baler/internal/versioned"
)

// ReadTombstones learns what the table has given up. It comes before any comparison.
func (v *Inventory) ReadTombstones(ctx context.Context) error {
	set, err := tombstones.ReadDurable(v.Table.Records(ctx))
	if err != nil {
		return err
	}
	v.Tombstones = set
	return v.FollowTombstones()
}

// FollowTombstones brings the state in line with them. The table is the truth, whichever of the two is older.
func (v *Inventory) FollowTombstones() error {
	before := v.Tombstones.RetiredBefore
	maps.DeleteFunc(v.Strangers, func(p schema.Hour, _ []table.Stray) bool { return p < before })
	maps.DeleteFunc(v.Setbacks.Causes, func(p schema.Hour, _ error) bool { return p < before })
	return v.Buffer.Retire(before)
}

// Removed yields the events that must stay away from a range. A record that cannot be read holds back only the rows near it.
func (v *Inventory) Removed(ctx context.Context, within schema.Range) iter.Seq2[schema.Deleted, error] {
	return func(yield func(schema.Deleted, error) bool) {
		for removed, err := range v.Tombstones.Events(ctx, v.Table, within) {
			if err != nil && within.Has(removed.Partition) && v.Confined(ctx, err) {
				err = &stage.PartitionError{Partition: removed.Partition, Unreadable: true, Cause: err}
			}
			if !yield(removed, err) {
				return
			}
		}
	}
}

// Bar keeps some events away that have no rows, as if they had been erased from a partition.
func (v *Inventory) Bar(ctx context.Context, p schema.Hour, keys []schema.Key) error {
	if len(keys) == 0 {
		return nil
	}
	return v.Tombstones.Bar(ctx, v.Table, p, keys)
}

// EverErased yields the keys of all erased events. It passes over a damaged record, which would otherwise hold
// back the whole feed, and which Removed reports for the rows near it.
func (v *Inventory) EverErased(ctx context.Context) iter.Seq2[schema.Keys, error] {
	return func(yield func(schema.Keys, error) bool) {
		for keys, err := range v.Tombstones.EverErased(v.Table.Records(ctx)) {
			if errors.Is(err, versioned.ErrDamaged) {
				v.Log.Error("a late retry can bring an erased event back", "cause", err)
			} else if !yield(keys, err) {
				return
			}
		}
	}
}
