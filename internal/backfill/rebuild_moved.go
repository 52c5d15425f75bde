package backfill

import (
	"context"
	"slices"

	"github.com/baler/baler/internal/inventory"
	"github.com/baler/baler/internal/schema"
)

// undeleteMoved finds the keys that count as deleted from one partition, and yet stand in the range: another
// writer has moved their events there. A rebuild must make those again, or it would take their only rows away.
func (b *rebuild) undeleteMoved(ctx context.Context) error {
	var deleted, moved inventory.KeyHashes
	for some, err := range b.Inventory.Table.Deleted(ctx, b.around) {
		if err != nil {
			return err
		}
		for _, key := range some.Keys {
			deleted = append(deleted, key.Hi)
		}
	}
	if len(deleted) == 0 {
		return nil
	}
	slices.Sort(deleted)
	partitions, err := b.Buffer.Partitions(b.Range)
	for i := 0; err == nil && i < len(partitions); i++ {
		var standing inventory.KeyHashes
		standing, err = b.Inventory.HashKeys(ctx, partitions[i])
		moved = append(moved, slices.DeleteFunc(standing, func(hash uint64) bool { return !deleted.Has(hash) })...)
	}
	if err != nil || len(moved) == 0 {
		return err
	}
	slices.Sort(moved)
	return b.Inventory.Table.Undelete(ctx, b.around, func(key schema.Key) bool { return moved.Has(key.Hi) })
}
