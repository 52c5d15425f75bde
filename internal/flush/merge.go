package flush

import (
	"context"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/schema"
)

// Merge gives the files of a partition that has closed their right size. It reports false if that has to wait.
func (f *Flusher) Merge(ctx context.Context, p *buffer.Partition) (done bool, err error) {
	if !f.Publisher.CanMerge(p.Files) {
		return true, nil
	}
	if f.Reserved.Has(p.Hour) {
		return false, nil
	}
	if differed, err := f.Inventory.Compare(ctx, schema.Range{From: p.Hour, To: p.Hour}); differed || err != nil {
		return false, err
	}
	for merged := true; merged; {
		if p, err = f.Buffer.Partition(p.Hour); err == nil {
			merged, err = f.Publisher.Merge(ctx, p.Hour, p.Files, journal{f.Buffer, ctx, f})
		}
		if err != nil {
			return false, err
		}
	}
	return true, f.Inventory.Record(ctx)
}
