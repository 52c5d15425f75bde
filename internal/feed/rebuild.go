package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/swap"
	"github.com/baler/baler/writer"
)

// A rebuild makes a range's partitions again, out of sight, and swaps them in.
//
// An event that stands in a neighbour, within the window, stays there. So does the range give up
// an event whose only copies landed outside it. Either way its copies are handed to the buffer.
type rebuild struct {
	*replay
	// around is the range with its neighbours, and known the sources there when the rebuild began.
	around schema.Range
	known  buffer.Sources
	// fed has the shares that the range's files then reflected, and unrecorded says that some may have none.
	fed        []feeder
	unrecorded bool
	// began is the highest Seq that the ledger then had.
	began uint64
	// fedBy has their sources and paths.
	fedBy map[string]bool
	// readings has those of each drop around the range, the shortest first.
	readings map[string][]holdings.Reading
	// lock is the hold on the table under which the rebuild began. The area is in its folder.
	lock *writer.Table
	area swap.Area

	outcome buffer.Rebuild
	changes []change
	// leaving are the events that the range no longer holds.
	leaving keyHashes
}

func (r *replay) rebuild(ctx context.Context) error {
	def, layout := r.def(), r.def().Layout()
	first, last := layout.Partition(r.Range.From), layout.Partition(r.Range.To)
	r.Range = schema.Range{From: first, To: last + layout.Step() - 1}
	// No partition is held yet, but a sidecar's clean-up must already leave the drops alone.
	r.held = func(schema.Hour) bool { return false }
	defer func() { r.held = nil }()
	// Now nothing waits for the range, and the ledger knows each of its drops.
	around := schema.Range{From: def.Around(first).From, To: def.Around(last).To + layout.Step() - 1}
	if _, err := r.stock.compare(around); err != nil {
		return err
	}
	unread, err := r.unreadFeeders(around)
	if err != nil {
		return err
	}
	if err := r.load(ctx, unread); err != nil {
		return allOrNothing(err)
	}
	b := &rebuild{replay: r, lock: r.table, area: r.table.SwapArea(), around: around, outcome: buffer.Rebuild{Range: r.Range}}
	if err := b.run(ctx); err != nil || r.DryRun {
		return allOrNothing(err)
	}
	if err := r.flushInTurns(ctx, func(p schema.Hour) bool { return r.own == nil || b.around.Has(p) }); err != nil {
		return err
	}
	return r.finish(ctx, true)
}

func allOrNothing(err error) error {
	if isSkipped(err) {
		return fmt.Errorf("a rebuild needs every drop, so no row was taken away: %s", err.Error())
	}
	return err
}

func (b *rebuild) run(ctx context.Context) (err error) {
	// A sidecar goes on buffering rows for these partitions, but what is made again rests on their files.
	b.held, b.rebuilding = b.around.Has, &b.Range
	defer func() { b.held, b.rebuilding = nil, nil }()
	b.rebuilt = &Rebuilt{Range: b.Range}
	if b.known, err = b.buffer.Sources(b.around); err != nil {
		return err
	}
	err = b.buffer.EachRecord(func(_ string, r *buffer.Record) { b.began = max(b.began, r.Seq) })
	if err = cmp.Or(err, b.noteFeeders(), b.noteReadings()); err != nil {
		return err
	}
	table := &storage.Overlay{Base: b.tableFS, Changes: b.tableFS, Dir: b.remadeAt("."), Hides: b.hides}
	if err = os.RemoveAll(b.scratch()); err == nil {
		err = b.withStandIn(table, slog.New(slog.DiscardHandler), func(standIn *replay) error { return b.remake(ctx, standIn) })
	}
	if damage, damaged := errors.AsType[*writer.DamagedError](err); damaged { // a neighbour's file, which no stand-in can move
		return b.stock.files.setAsideIfDamaged(ingest.DropAt(damage.Name).Period.From, damage)
	}
	if err != nil {
		return err
	}
	spool := b.buffer.NewSpool()
	defer spool.Discard()
	copies, err := b.gatherLeaving(ctx, spool)
	if err != nil || b.DryRun {
		return err
	}
	if err := b.rebuilt.refusal(); err != nil && !b.Force {
		return err
	}
	b.progress = Progress{Swapping: b.rebuilt}
	b.report()
	// Should the swap never happen, these copies are retries of events that still stand.
	if err := b.buffer.Commit([]*buffer.Spool{spool}, copies); err != nil {
		return err
	}
	return b.swapIn(ctx)
}

func (b *rebuild) remadeAt(name string) string { return path.Join(b.area.Dir, "table", name) }

// hides leaves the stand-in the table's definition and the range's neighbours.
func (b *rebuild) hides(name string) bool {
	if storage.Hidden(name) {
		return name != writer.Private && name != writer.DefinitionFile
	}
	folder := ingest.DropAt(path.Join(name, "x"))
	return !folder.Dated || !b.around.Overlaps(folder.Period) || b.Range.Has(folder.Period.From) && b.Range.Has(folder.Period.To)
}

// remake has a stand-in replay the drops, and compares what it made with what there is.
func (b *rebuild) remake(ctx context.Context, standIn *replay) error {
	standIn.written, standIn.rowsRead = map[string]WrittenFile{}, map[string]int{}
	err := standIn.attempt(func() error {
		if err := standIn.attach(ctx, noDrops); err != nil {
			return err
		}
		standIn.buffer.Confine(b.Range)
		readings := slices.Concat(slices.Collect(maps.Values(b.readings))...)
		if err := cmp.Or(standIn.buffer.Holdings().LearnReadings(readings), b.shareLosses(standIn.Feed)); err != nil {
			return err
		}
		if err := standIn.measure(ctx, b.feeders); err != nil {
			return err
		}
		byTime := false
		feeders := func(yield func(ingest.Drop, error) bool) {
			b.feeders(func(drop ingest.Drop, err error) bool {
				byTime = byTime || err == nil && b.placedByTime(drop)
				return yield(drop, err)
			})
		}
		if err := standIn.drain(ctx, feeders, nil); err != nil || !byTime {
			return err
		}
		// A copy whose own time is outside the range can correct an event only once that has its home.
		return standIn.drain(ctx, b.feeders, &b.Range)
	})
	switch def := standIn.def; {
	case err != nil:
	case b.def().Extends(def()):
	case def().Extends(b.def()):
		err = b.bind(def())
	default:
		err = fmt.Errorf("the columns of %s changed during the rebuild: run it again", b.tableFS)
	}
	if err != nil {
		return err
	}
	maps.Copy(b.written, standIn.written)
	b.rebuilt.SpoiledDrops = b.countSpoiled(standIn.rowsRead)
	return cmp.Or(b.compareSources(standIn.Feed), b.comparePartitions(ctx, standIn.Feed))
}

// feeders yields the drops that may hold copies of the range's events. Those that landed before it
// come last: they make no home in the range, but can correct an event that has found one.
func (b *rebuild) feeders(yield func(ingest.Drop, error) bool) {
	reach, byPath := b.around, b.def().PartitionFrom == ""
	if !byPath {
		reach = schema.Always
	}
	for early, found := range []drops{b.walker.WalkWithUndated(reach, allDrops), b.walker.Walk(schema.Range{From: reach.From, To: b.Range.From - 1}, allDrops)} {
		for drop, err := range found {
			skip := err == nil && (early == 1) != (byPath && drop.Dated && drop.Period.To < b.Range.From)
			if err == nil && !skip {
				skip, err = b.passesOver(drop)
			}
			if !skip && !yield(drop, err) {
				return
			}
		}
		if !byPath {
			return
		}
	}
}

// passesOver reports whether a rebuild must leave a drop out.
//
// One is a drop whose rows are placed by their time, and that has landed since the rebuild began: the
// first copy of an event may belong outside the range, where no neighbour has it yet. The other was
// never read, because a drop outside the range had its content. The window does not limit that, so
// the seen-index could not stand in for it.
func (b *rebuild) passesOver(drop ingest.Drop) (bool, error) {
	record, err := b.buffer.Record(drop.Path)
	if err == nil && b.placedByTime(drop) && !b.fedBy[drop.Path] && (record == nil || record.Seq > b.began) {
		return true, nil
	}
	if err != nil || record == nil || !record.Repeat || !record.Describes(drop.Entry) || !drop.Dated {
		return false, err
	}
	for hour, sources := range b.known {
		if (b.Range.Has(hour) || hour == record.Landed) && slices.Contains(sources, record.Source()) {
			return false, nil
		}
	}
	if b.wasFedBy(wholeDrop(drop.Path, record).Reading) {
		return false, nil
	}
	return true, nil
}

// swapIn can be finished by whoever next takes the lock, and the state then learns of it in attach.
func (b *rebuild) swapIn(ctx context.Context) error {
	if err := b.tableFS.MkdirAll(path.Dir(b.area.Staged("any"))); err != nil {
		return err
	}
	swaps := inSafeOrder(b.changes)
	for _, s := range swaps {
		if err := cmp.Or(b.stage(s.Folder), ctx.Err()); err != nil {
			return err
		}
	}
	// The folders made so far could have brought back the folder of a lock that was taken over.
	if err := b.lock.Renew(); err != nil {
		return err
	}
	if err := b.recordPlan(); err != nil {
		return err
	}
	// Readers may miss a partition until the swap is over, so it is not throttled.
	pace := b.pace.Swap(nil)
	err := b.area.Do(swaps...)
	if b.pace.Store(pace); err != nil {
		return err
	}
	if err := b.settleRebuild(); err != nil {
		return err
	}
	if err := b.stock.record(); err != nil {
		return err
	}
	b.log.Info("rebuilt", "from", b.Range.From, "to", b.Range.To, "rows_before", b.rebuilt.Before, "rows_after", b.rebuilt.After)
	return b.tableFS.RemoveAll(b.area.Dir)
}

// recordPlan writes the new holdings down in the state and in the table, before the swap.
func (b *rebuild) recordPlan() error {
	var latest holdings.Stamp
	days := map[schema.Hour][]*holdings.Holding{}
	for _, h := range b.outcome.Holdings {
		latest, days[h.Partition.Day()] = max(latest, h.Latest()), append(days[h.Partition.Day()], h)
	}
	at, err := b.buffer.Holdings().Stamp(latest)
	if err != nil {
		return err
	}
	for _, day := range slices.Sorted(maps.Keys(days)) {
		for _, h := range days[day] {
			h.Planned, h.Changed, h.Rebuilt = true, at, at
		}
		if err := b.stock.write(day, days[day]...); err != nil {
			return err
		}
	}
	return b.buffer.IntendRebuild(&b.outcome)
}

func (b *rebuild) stage(folder string) error {
	if err := b.tableFS.MkdirAll(b.remadeAt(folder)); err != nil { // for one that is now empty
		return err
	}
	return b.tableFS.Rename(b.remadeAt(folder), b.area.Staged(folder))
}

func (f *Feed) settleRebuild() error {
	return f.buffer.SettleRebuild(func(p schema.Hour) ([]schema.File, error) { return writer.Files(f.tableFS, f.def().Layout(), p) })
}

// placedByTime reports whether a drop's rows land by a time of their own, and not by its folder.
func (r *replay) placedByTime(drop ingest.Drop) bool {
	return r.def().PartitionFrom != "" || !drop.Dated || drop.Period.To-drop.Period.From >= r.def().Layout().Step()
}

// unreadFeeders returns the unread drops whose rows may land in the range. If the range is owed a drop, it
// adds those around it: the drop may have been moved there, and its rows must be back before the rebuild.
func (r *replay) unreadFeeders(around schema.Range) (drops, error) {
	if r.def().PartitionFrom != "" {
		return r.walker.Walk(schema.Always, r.unread), nil
	}
	partitions, err := r.buffer.Partitions(r.Range)
	if !slices.ContainsFunc(partitions, func(p *buffer.Partition) bool { return p.InDebt }) {
		around = r.Range
	}
	return r.walker.WalkWithUndated(around, r.unread), err
}
