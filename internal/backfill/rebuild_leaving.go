package backfill

import (
	"context"

	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/intake"
)

// gatherLeaving spools every copy of the events that leave the range, and counts those that have none.
func (b *rebuild) gatherLeaving(ctx context.Context, s *intake.Sieve) error {
	if len(b.leaving) == 0 {
		return nil
	}
	for drop, err := range b.feeders {
		if err == nil && b.mayReachOut(drop) {
			err = s.Sift(drop, b.readings[drop.Path])
		}
		if err == nil {
			err = b.giveWay(ctx)
		}
		if err != nil {
			return err
		}
	}
	for _, receipt := range s.Copies {
		if b.fedBy[receipt.Origin.Source] {
			receipt.Leaves = &b.Range
		}
	}
	b.rebuilt.LostEvents = len(b.leaving) - len(s.Found)
	return nil
}

// mayReachOut reports whether a drop's rows can have a home outside the range.
func (b *rebuild) mayReachOut(drop ingest.Drop) bool {
	def := b.def()
	return !drop.Dated || def.PartitionFrom != "" ||
		!b.Range.Has(def.Around(def.Layout().Partition(drop.Period.From)).From) ||
		!b.Range.Has(def.Around(def.Layout().Partition(drop.Period.To)).To)
}
