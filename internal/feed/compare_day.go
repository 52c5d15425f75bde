package feed

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// A dayComparison sets one day's files beside the state's holdings and the table's record.
type dayComparison struct {
	*inventory
	day     schema.Hour
	known   map[schema.Hour]*buffer.Partition
	folders map[schema.Hour]bool
	// unlisted is why the day's folder could not be listed, if it could not.
	unlisted error
	// onRecord is as in holdings.Evidence. outdated means that the record is not what the state wrote.
	onRecord, outdated bool
	// recorded is nil until it is needed.
	recorded *holdings.Day

	adopted []*holdings.Holding
	// moved are the partitions to which files were put back.
	moved []schema.Hour
}

func newDayComparison(v *inventory, day schema.Hour, onRecord, outdated bool) *dayComparison {
	return &dayComparison{
		inventory: v, day: day, onRecord: onRecord, outdated: outdated,
		known: map[schema.Hour]*buffer.Partition{}, folders: map[schema.Hour]bool{},
	}
}

func (d *dayComparison) run() error {
	partitions := slices.Concat(slices.Collect(maps.Keys(d.known)), slices.Collect(maps.Keys(d.folders)))
	if d.outdated {
		if err := d.readRecord(); err != nil {
			return err
		}
		partitions = slices.AppendSeq(slices.AppendSeq(partitions, maps.Keys(d.recorded.Recorded)), maps.Keys(d.recorded.Planned))
	}
	for p := d.day; d.unlisted != nil && p < d.day+24; p += d.files.def().Layout().Step() {
		partitions = append(partitions, p)
	}
	slices.Sort(partitions)
	for _, p := range slices.Compact(partitions) {
		if err := d.comparePartition(cmp.Or(d.known[p], &buffer.Partition{Hour: p})); err != nil {
			return err
		}
	}
	return nil
}

func (d *dayComparison) readRecord() error {
	if d.recorded != nil {
		return nil
	}
	recorded, err := holdings.Read(d.files.fs, d.day)
	if errors.Is(err, holdings.ErrDamaged) {
		d.log.Warn("writing a record of the table again", "cause", err)
		err = d.buffer.Holdings().Outdate([]schema.Hour{d.day})
	}
	d.recorded, d.onRecord = &recorded, d.onRecord || recorded.Recorded != nil
	return err
}

func (d *dayComparison) comparePartition(p *buffer.Partition) error {
	found, err := listing{exists: d.folders[p.Hour]}, d.unlisted
	if found.exists && err == nil {
		found, err = d.files.list(p)
	}
	blocked := buffer.Blockage{Foreign: found.foreign, Unwritable: p.Blocked.Unwritable}
	if err != nil {
		if !d.files.confined(err) {
			return err
		}
		blocked.Unreadable, d.files.setbacks().causes[p.Hour] = err.Error(), err
		found = listing{exists: !p.Removed, files: p.Files}
	}
	d.moved = append(d.moved, found.moved...)
	if delete(d.strangers, p.Hour); len(found.strays) > 0 {
		d.strangers[p.Hour] = found.strays
	}
	asKnown := slices.Equal(found.files, p.Files) && (found.exists != p.Removed || len(p.Files) == 0 && !p.Removed)
	switch {
	case d.trusting && !asKnown:
		err = d.buffer.Adopt(p.Hour, found.files, !found.exists)
	case d.outdated || !asKnown:
		err = d.reconcile(p, found, &blocked)
	default:
		err = nil
	}
	if err != nil || blocked == p.Blocked {
		return err
	}
	if blocked.Foreign != "" && p.Blocked.Foreign == "" {
		d.log.Error("a partition is held back", "partition", d.files.def().Layout().Dir(p.Hour), "cause", blocked.Foreign)
	}
	return d.buffer.Mark([]schema.Hour{p.Hour}, func(p *buffer.Partition) { p.Blocked = blocked })
}

func (d *dayComparison) reconcile(p *buffer.Partition, found listing, blocked *buffer.Blockage) error {
	own, err := d.buffer.Holdings().Of(p.Hour)
	if err = cmp.Or(err, d.readRecord()); err != nil {
		return err
	}
	e := holdings.Evidence{
		Own: own, Recorded: d.recorded.Recorded[p.Hour], Planned: d.recorded.Planned[p.Hour], OnRecord: d.onRecord,
		Files: found.files, Exists: found.exists,
	}
	if blocked.Unreadable != "" && e.Recorded != nil && e.Recorded.Changed > own.Changed {
		e.Files = e.Recorded.Files // until they can be seen, the later word on them stands
	}
	h, strangers := holdings.Reconcile(e)
	for _, file := range e.Returned(h) {
		doubles, err := d.files.doublesANeighbour(p.Hour, file)
		if err != nil {
			return err
		}
		if doubles {
			h.Files, strangers = slices.DeleteFunc(h.Files, file.Is), append(strangers, file)
		}
	}
	for _, file := range strangers {
		if slices.Contains(found.ofOtherTables, file.Name) {
			blocked.Foreign = d.files.ofAnotherTable(p.Hour, file.Name).Error()
		} else {
			d.strangers[p.Hour] = append(d.strangers[p.Hour], stranger{file, p.Hour})
		}
	}
	if bytes.Equal(h.Encode(), own.Encode()) {
		return nil
	}
	d.adopted = append(d.adopted, h)
	d.report(own, h)
	if len(h.Files) == 0 || slices.EqualFunc(h.Files, own.Files, schema.File.Is) || blocked.Unreadable != "" {
		return nil
	}
	// Whoever put the files there may have died before the sync.
	return storage.SyncPath(d.files.fs, d.files.def().Layout().Dir(p.Hour))
}

func (d *dayComparison) report(own, h *holdings.Holding) {
	dir := d.files.def().Layout().Dir(h.Partition)
	switch {
	case h.Removed && !own.Removed:
		d.log.Info("a partition was removed from the table; a replay or a new event brings it back", "partition", dir, "events", h.Lost())
	case h.Removed || slices.EqualFunc(h.Files, own.Files, schema.File.Is):
	case h.Changed == own.Changed && h.Loss().Size() > own.Loss().Size():
		d.log.Error("published files are gone, or older than baler left them", "partition", dir, "events", h.Lost())
	case !d.toldOfFiles:
		d.toldOfFiles = true
		d.log.Warn("the table has files that the state does not know; rebuilding the state from them", "first_partition", dir)
	}
}
