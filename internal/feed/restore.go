package feed

import (
	"context"
	"slices"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/schema"
)

// restore reads once more the drops around the range's partitions that have lost files, and
// returns those partitions.
func (r *replay) restore(ctx context.Context) (lost []schema.Hour, err error) {
	within := schema.Range{From: r.def().Layout().Partition(r.Range.From), To: r.Range.To}
	if _, err := r.compare(within); err != nil {
		return nil, err
	}
	partitions, err := r.buffer.Partitions(within)
	if err != nil {
		return nil, err
	}
	for _, p := range partitions {
		if p.Lost > 0 {
			lost = append(lost, p.Hour)
		}
	}
	if len(lost) == 0 {
		return nil, nil
	}
	r.log.Info("restoring partitions from their drops", "partitions", len(lost), "first", r.def().Layout().Dir(lost[0]))
	in := r.newIntake(func(group []ingest.Drop) error { return r.flushPassed(ctx, group) })
	in.restores = &within
	early := false
	around := func(yield func(ingest.Drop, error) bool) {
		for drop, err := range r.walker.Walk(schema.Always, allDrops) {
			if err == nil && !r.mayFeed(drop, lost) {
				continue
			}
			if early = early || err == nil && r.mayPrecedeHome(drop, lost); !yield(drop, err) {
				return
			}
		}
	}
	// A correction that landed late, in an earlier partition, finds its home only once that is restored.
	if err = in.take(ctx, around); err == nil && early {
		err = in.take(ctx, around)
	}
	if in.err() != nil {
		lost = nil // the next replay tries again
	}
	return lost, err
}

// writeOff ends the loss of some partitions, and tells what their drops did not give back.
func (r *replay) writeOff(lost []schema.Hour) error {
	return r.buffer.Mark(lost, func(p *buffer.Partition) {
		if short := p.Lost - p.Restored; short > 0 && !p.Removed {
			r.unrestored += short
			r.log.Error("lost events cannot be restored, since their drops are gone", "partition", r.def().Layout().Dir(p.Hour), "events", short)
		}
		p.Lost, p.Restored = 0, 0
	})
}

func (r *replay) mayFeed(drop ingest.Drop, partitions []schema.Hour) bool {
	return !drop.Dated || r.def().PartitionFrom != "" || slices.ContainsFunc(partitions, func(p schema.Hour) bool {
		window := r.def().Around(p)
		window.To += r.def().Layout().Step() - 1
		return window.Overlaps(drop.Period)
	})
}

func (r *replay) mayPrecedeHome(drop ingest.Drop, lost []schema.Hour) bool {
	landed := r.def().Layout().Partition(drop.Period.From)
	return !drop.Dated || r.def().PartitionFrom != "" || landed < lost[len(lost)-1] && !slices.Contains(lost, landed)
}
