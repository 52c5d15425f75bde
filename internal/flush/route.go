package flush

import (
	"context"
	"iter"
	"slices"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/schema"
)

// CompareHomes compares every partition that a buffered row may go to, and reports whether any differed.
func (f *Flusher) CompareHomes(ctx context.Context) (differed bool, err error) {
	backlogs, err := f.Buffer.Backlogs()
	for i := 0; err == nil && i < len(backlogs); i++ {
		b, found := backlogs[i], false
		window := f.Buffer.Table().Around(b.Partition)
		if b.Rows() == 0 {
			window = schema.Range{From: b.Partition, To: b.Partition}
		}
		found, err = f.Inventory.Compare(ctx, window)
		differed = differed || found
	}
	return differed, err
}

// Unknown returns the partitions whose keys cannot be read, or are being made again.
func (f *Flusher) Unknown() (unknown []schema.Range, err error) {
	for hour := range f.Inventory.Setbacks.Causes {
		p, err := f.Buffer.Partition(hour)
		if err != nil {
			return nil, err
		}
		if p.Blocked.Unreadable != "" || slices.Contains(f.Inventory.Setbacks.Unreadable, hour) {
			unknown = append(unknown, schema.Range{From: hour, To: hour})
		}
	}
	return append(unknown, f.Reserved.Remaking...), nil
}

// Route gives homes to the rows of a moment, and returns its backlogs. CompareHomes must have run since
// that moment. With throughReread it stops after the last rows that are read again or salvaged.
func (f *Flusher) Route(ctx context.Context, m buffer.Moment, throughReread bool) ([]buffer.Backlog, error) {
	unknown, err := f.Unknown()
	if err != nil {
		return nil, err
	}
	f.routed = true
	keys := func(p *buffer.Partition) iter.Seq2[[]schema.Key, error] { return f.Inventory.Keys(ctx, p) }
	deleted := func(within schema.Range) iter.Seq2[schema.Deleted, error] { return f.Inventory.Removed(ctx, within) }
	bar := func(p schema.Hour, keys []schema.Key) error { return f.Inventory.Bar(ctx, p, keys) }
	scope := buffer.Scope{ThroughReread: throughReread, Unknown: unknown, Deleted: deleted, Erased: f.Inventory.EverErased(ctx), Bar: bar}
	if err := m.Route(ctx, keys, scope); err != nil {
		return nil, err
	}
	return m.Backlogs()
}
