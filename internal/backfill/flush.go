package backfill

import (
	"context"
	"slices"
	"time"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/flush"
	"github.com/baler/baler/internal/schema"
)

// touched picks the partitions that are the replay's to flush.
func (r *replay) touched() func(schema.Hour) bool {
	def := r.def()
	return func(p schema.Hour) bool {
		return !r.pace.besideSidecar || def.PartitionFrom != "" || r.Range.Overlaps(def.Around(p))
	}
}

// advance flushes the partitions that no drop after a group can reach, so that each is written once.
func (r *replay) advance(ctx context.Context, group []ingest.Drop) error {
	for _, drop := range group {
		r.progress.Drops++
		r.progress.Bytes += drop.Size
	}
	reach := r.reach(group)
	err := r.Flusher.StoreRejectsIfFull(ctx)
	if err == nil {
		err = r.report(ctx)
	}
	if err == nil {
		err = r.flushPassed(ctx, func(p schema.Hour) bool { return p < reach && r.Range.Overlaps(r.def().Around(p)) })
	}
	if err == nil {
		err = r.Flusher.StoreRejects(ctx, time.Minute)
	}
	if err != nil || r.passed == nil || r.def().PartitionFrom != "" {
		return err
	}
	return r.passed(reach)
}

// flushPassed flushes the wanted partitions between two groups of drops. If none of them has buffered rows,
// it spares the table a new record for this group.
func (r *replay) flushPassed(ctx context.Context, wanted func(schema.Hour) bool) (err error) {
	if r.flushed, err = r.Buffer.Moment(); err != nil {
		return err
	}
	backlogs, err := r.flushed.Backlogs()
	if err != nil {
		return err
	}
	if gathers, err := r.gathersRows(backlogs); gathers || err != nil {
		return err
	}
	if slices.ContainsFunc(backlogs, func(b buffer.Backlog) bool { return wanted(b.Partition) }) {
		return r.flushInTurns(ctx, wanted)
	}
	return r.PublishAsOf(ctx, r.flushed, flush.Only(wanted))
}

// gathersRows reports whether routing should wait for more rows. Each routing scans the window's index, so the
// larger that is, the more rows must share the scan. The size of the whole database stands in for that of the index.
func (r *replay) gathersRows(backlogs []buffer.Backlog) (bool, error) {
	const keyBytes, keysPerRow = 16, 4
	_, index, err := r.Buffer.Sizes()
	wanted := min(int(index/keyBytes/keysPerRow), buffer.ShortlistRows-buffer.RouteRows)
	if err != nil || wanted <= 2*buffer.RouteRows || flush.Unrouted(backlogs) >= wanted {
		return false, err
	}
	full, err := flush.OverBudget(r.Buffer, r.Config.Flush)
	return !full, err
}

// reach returns the first partition that the drops after a group can have rows for, going by their folders.
func (r *replay) reach(group []ingest.Drop) schema.Hour {
	if last := group[len(group)-1]; last.Dated {
		return r.def().Around(r.def().Layout().Partition(last.Period.From)).From
	}
	return schema.Always.From
}

// flushInTurns empties the buffer of some partitions, a few at a time if live drops are to go between.
// It leaves the rows that are held back.
func (r *replay) flushInTurns(ctx context.Context, wanted func(schema.Hour) bool) error {
	moment, err := r.Buffer.Moment()
	if err != nil {
		return err
	}
	r.flushed = moment
	var before []buffer.Backlog
	for from := schema.Always.From; ; {
		backlogs, err := moment.Backlogs()
		if err != nil {
			return err
		}
		backlogs = slices.DeleteFunc(backlogs, func(b buffer.Backlog) bool { return !wanted(b.Partition) })
		if before != nil && (len(backlogs) == 0 || from == schema.Always.From && flush.SameRows(backlogs, before)) {
			return nil
		}
		if from == schema.Always.From {
			before = append([]buffer.Backlog{}, backlogs...)
		}
		turn := schema.Range{From: from, To: schema.Always.To}
		backlogs = slices.DeleteFunc(backlogs, func(b buffer.Backlog) bool { return b.Partition < from })
		if from = schema.Always.From; r.pace.besideSidecar && len(backlogs) > partitionsInTurn {
			from = backlogs[partitionsInTurn].Partition
			turn.To = from - 1
		}
		err = r.FlushAsOf(ctx, moment, flush.Only(func(p schema.Hour) bool { return turn.Has(p) && wanted(p) }))
		if err == nil && turn.To < schema.Always.To {
			err = r.report(ctx)
		}
		if err != nil {
			return err
		}
	}
}
