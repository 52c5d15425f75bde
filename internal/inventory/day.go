package inventory

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/table"
)

// A dayComparison sets one day's files beside the state's holdings and the table's record.
type dayComparison struct {
	*Inventory
	day     schema.Hour
	known   map[schema.Hour]*buffer.Partition
	folders map[schema.Hour]bool
	// unlisted is why the day's folder could not be listed, if it could not.
	unlisted error
	// onRecord means that the table has had a record of the day, and outdated that it is not the one which the state wrote.
	onRecord, outdated bool
	// recorded is nil until it is needed.
	recorded *holdings.Day

	adopted []*holdings.Holding
	// moved means that a file was put back into another partition.
	moved bool
}

func (d *dayComparison) run(ctx context.Context) error {
	partitions := slices.Concat(slices.Collect(maps.Keys(d.known)), slices.Collect(maps.Keys(d.folders)))
	if d.outdated {
		if err := d.readRecord(ctx); err != nil {
			return err
		}
		partitions = slices.AppendSeq(slices.AppendSeq(partitions, maps.Keys(d.recorded.Recorded)), maps.Keys(d.recorded.Planned))
	}
	for p := d.day; d.unlisted != nil && p < d.day+24; p += d.Table.Def().Layout().Step() {
		partitions = append(partitions, p)
	}
	slices.Sort(partitions)
	for _, p := range slices.Compact(partitions) {
		if err := d.comparePartition(ctx, cmp.Or(d.known[p], &buffer.Partition{Hour: p})); err != nil {
			return err
		}
	}
	return nil
}

func (d *dayComparison) readRecord(ctx context.Context) error {
	if d.recorded != nil {
		return nil
	}
	recorded, err := holdings.Read(d.Table.Records(ctx), d.day)
	if errors.Is(err, holdings.ErrDamaged) {
		d.Log.Warn("writing a record of the table again", "cause", err)
		err = d.Buffer.Holdings().Outdate([]schema.Hour{d.day})
	}
	d.recorded, d.onRecord = &recorded, d.onRecord || recorded.Recorded != nil
	return err
}

func (d *dayComparison) comparePartition(ctx context.Context, p *buffer.Partition) error {
	found, err := table.Listing{Exists: d.folders[p.Hour]}, d.unlisted
	// Only the format knows whether a partition that should have files, and has none, was taken away as a whole.
	if err == nil && (found.Exists || len(p.Files) > 0 || p.Lost > 0 && !p.Removed || d.outdated) {
		found, err = d.inspect(ctx, p.Hour, p.Files)
	}
	blocked := buffer.Blockage{Foreign: found.Foreign, Unwritable: p.Blocked.Unwritable}
	if err != nil {
		if !d.Confined(ctx, err) {
			return err
		}
		blocked.Unreadable, d.Setbacks.Causes[p.Hour] = err.Error(), err
		found = table.Listing{Exists: !p.Removed, Files: p.Files}
	}
	d.moved = d.moved || slices.ContainsFunc(found.PutBack, func(home schema.Hour) bool { return home != p.Hour })
	if delete(d.Strangers, p.Hour); len(found.Strays) > 0 {
		d.Strangers[p.Hour] = found.Strays
	}
	asKnown := slices.Equal(found.Files, p.Files) && (found.Exists != p.Removed || len(p.Files) == 0 && !p.Removed)
	if asKnown { // other files may well be correctable
		blocked.Uncorrectable = p.Blocked.Uncorrectable
	}
	switch {
	case d.Trusting && !asKnown:
		err = d.Buffer.Adopt(p.Hour, found.Files, !found.Exists)
	case d.outdated || !asKnown:
		err = d.reconcile(ctx, p, found, &blocked)
	default:
		err = nil
	}
	if err != nil || blocked == p.Blocked {
		return err
	}
	if blocked.Foreign != "" && p.Blocked.Foreign == "" {
		d.Log.Error("a partition is held back", "partition", d.Table.Def().Layout().Dir(p.Hour), "cause", blocked.Foreign)
	}
	if p.Blocked.Foreign != "" && blocked.Foreign+blocked.Unreadable+blocked.Unwritable == "" { // it is free, though a long job goes on
		delete(d.Setbacks.Causes, p.Hour)
	}
	return d.Buffer.Mark([]schema.Hour{p.Hour}, func(p *buffer.Partition) { p.Blocked = blocked })
}

func (d *dayComparison) reconcile(ctx context.Context, p *buffer.Partition, found table.Listing, blocked *buffer.Blockage) error {
	own, err := d.Buffer.Holdings().Of(p.Hour)
	if err = cmp.Or(err, d.readRecord(ctx)); err != nil {
		return err
	}
	e := holdings.Evidence{
		Own: own, Recorded: d.recorded.Recorded[p.Hour], Planned: d.recorded.Planned[p.Hour], OnRecord: d.onRecord,
		Files: found.Files, Exists: found.Exists,
	}
	if blocked.Unreadable != "" && e.Recorded != nil && e.Recorded.Changed > own.Changed {
		e.Files = e.Recorded.Files // until they can be seen, the later word on them stands
	}
	if own.Erased > 0 && e.TableIsBehind() { // a backup may have been put back while baler ran
		if err := d.ReadTombstones(ctx); err != nil {
			return err
		}
	}
	if own.Erased > d.Tombstones.Erased(p.Hour) {
		d.Log.Error("the table is from before an erasure, so erased events are back; erase again", "partition", d.Table.Def().Layout().Dir(p.Hour), "events", own.Erased)
	}
	h, strangers := holdings.Reconcile(e)
	if h.Withdrawn > 0 && e.TableIsBehind() { // it may lack the deletions too
		deleted, err := table.CountDeleted(ctx, d.Table, p.Hour)
		if err != nil {
			return err
		}
		h.LimitWithdrawn(deleted, d.Tombstones.Erased(p.Hour))
	}
	for _, file := range e.Returned(h) {
		doubles, err := d.doublesANeighbour(ctx, p.Hour, file)
		if err != nil {
			return err
		}
		if doubles {
			h.Files, strangers = slices.DeleteFunc(h.Files, file.Is), append(strangers, file)
		}
	}
	for _, file := range strangers {
		if slices.Contains(found.OfOtherTables, file.Name) {
			blocked.Foreign = table.OfAnotherTable(d.Table, p.Hour, file.Name).Error()
		} else {
			d.Strangers[p.Hour] = append(d.Strangers[p.Hour], table.Stray{File: file, Home: p.Hour})
		}
	}
	if bytes.Equal(h.Encode(), own.Encode()) {
		return nil
	}
	d.adopted = append(d.adopted, h)
	// After a crash the state may learn from the plan what another writer has committed, which is no mishap.
	if e.Planned == nil || !e.Planned.Amends || !slices.EqualFunc(h.Files, e.Planned.Files, schema.File.Is) {
		d.report(own, h)
	}
	return nil
}

func (d *dayComparison) report(own, h *holdings.Holding) {
	dir := d.Table.Def().Layout().Dir(h.Partition)
	switch {
	case h.Removed && !own.Removed:
		d.Log.Info("a partition was removed from the table; a replay or a new event brings it back", "partition", dir, "events", h.Lost())
	case h.Removed || slices.EqualFunc(h.Files, own.Files, schema.File.Is):
	case h.Changed == own.Changed && h.Loss().Size() > own.Loss().Size():
		d.Log.Error("published files are gone, or older than baler left them", "partition", dir, "events", h.Lost())
	case !d.toldOfFiles:
		d.toldOfFiles = true
		d.Log.Warn("the table has files that the state does not know; rebuilding the state from them", "first_partition", dir)
	}
}
