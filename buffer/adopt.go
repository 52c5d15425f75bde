package buffer

import (
	"maps"
	"slices"

	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/schema"
)

// Adopt takes a partition's files as the table has them, where the state had others. Every home
// that was chosen by the old ones is looked up again. If the folder was removed, its corrections
// are no longer applied.
func (b *Buffer) Adopt(h schema.Hour, files []schema.File, removed bool) error {
	return b.update(func(t *txn) {
		taken := *t.holding(h).Holding
		if !slices.EqualFunc(taken.Files, files, schema.File.Is) {
			events, unrecorded := taken.Events, taken.Unrecorded
			taken.Take(files)
			// The files may hold events that are still buffered here. An unrecorded holding would count
			// those twice, and then take the excess for a loss.
			taken.Unrecorded = unrecorded
			taken.Own.Found += taken.Events - events
		}
		taken.Files, taken.Removed = files, removed
		t.adopt(b.def, []*holdings.Holding{&taken})
	})
}

// adopt replaces holdings. Their waiting copies must be those of the holdings that they replace.
func (t *txn) adopt(def *schema.Table, adopted []*holdings.Holding) {
	var changed []schema.Hour
	var takenAway []Source
	for _, h := range adopted {
		old := t.holding(h.Partition)
		t.holdings[h.Partition] = open(h)
		for _, s := range old.Shares {
			if h.Rebuilt > old.Rebuilt && s.Applied && s.Source != "" && t.holdings[h.Partition].shares[s.Source] == nil {
				takenAway = append(takenAway, Source(s.Source))
			}
		}
		t.header.Clock = max(t.header.Clock, h.Latest())
		for _, s := range h.Shares {
			t.header.Widest = max(t.header.Widest, s.Window)
		}
		t.noteReadings(h)
		if h.InDebt() {
			t.doubtNeighbours(def, h)
			t.header.Restores = with(t.header.Restores, h.Partition)
		}
		sameFiles := slices.EqualFunc(old.Files, h.Files, schema.File.Is)
		if !sameFiles {
			if h.Lost() > 0 {
				t.keepLostKeys(h.Partition)
			}
			t.dropIndex(h.Partition)
			p := t.partition(h.Partition)
			p.Announced, p.Sealed = false, false
			t.putPartition(p)
		}
		if !sameFiles || old.Removed != h.Removed || h.Buffered > 0 || t.backlog(h.Partition).Retries > 0 {
			changed = append(changed, h.Partition)
		}
	}
	if len(takenAway) > 0 { // by a rebuild that this state is older than
		t.forget(takenAway)
	}
	// Only now, since unrouting drops the index of a neighbour, which may have lost keys too.
	for _, h := range changed {
		t.unroute(def.Around(h))
	}
}

// unroute takes the homes from all rows that wait for the partitions in a range.
func (t *txn) unroute(within schema.Range) {
	var homes []schema.Hour
	for _, waiting := range []stage{newEvents, retries, parked} {
		c := t.bucket(segmentBucket).Cursor()
		key, _ := c.Seek(segmentPrefix(waiting, within.From))
		for ; key != nil && stage(key[0]) == waiting && within.Has(keyHour(key[1:])); key, _ = c.Seek(segmentPrefix(waiting, keyHour(key[1:])+1)) {
			homes = with(homes, keyHour(key[1:]))
		}
	}
	for _, home := range homes {
		t.unrouteHome(home)
	}
}

func (t *txn) unrouteHome(home schema.Hour) {
	held := t.segments(newEvents, home)
	if len(held) > 0 {
		t.dropIndex(home)
	}
	for _, s := range slices.Concat(held, t.segments(retries, home), t.segments(parked, home)) {
		t.removeSegment(s)
		t.uncount(s)
		s.Stage, s.Returned, s.WereNew = unrouted, true, s.Stage == newEvents
		t.addSegment(s)
	}
}

// Restart makes the state ready for another table than its own: it forgets what it has read and
// published. A buffered row stays unless its drop is intact, and so will be read again in its turn.
func (b *Buffer) Restart(def *schema.Table, intact func(drop string, r *Record) (bool, error)) error {
	held, drops := map[string]bool{}, map[string]*Record{}
	err := b.view(func(t *txn) {
		for _, s := range records[segment](t, segmentBucket, nil) {
			held[s.Content] = true
		}
		for key, record := range records[Record](t, dropBucket, nil) {
			if held[record.Content] {
				drops[keyDrop(key)] = record
			}
		}
	})
	for _, drop := range slices.Sorted(maps.Keys(drops)) {
		if record := drops[drop]; err == nil && held[record.Content] {
			var readAgain bool
			readAgain, err = intact(drop, record)
			held[record.Content] = !readAgain
		}
	}
	if err != nil {
		return err
	}
	err = b.update(func(t *txn) {
		t.unroute(schema.Always)
		buffered := append(t.segments(unrouted, 0), t.segments(rejects, 0)...)
		for _, s := range buffered {
			t.removeSegment(s)
		}
		clear(t.holdings)
		t.header = header{Version: formatVersion, ID: b.id, Table: def, Digests: t.header.Digests, Seq: t.header.Seq, Clock: t.header.Clock}
		for _, bucket := range []string{dropBucket, contentBucket, sourceBucket, partitionBucket, indexBucket, lostBucket, holdingBucket, dayBucket, readingBucket, rejectBucket} {
			t.deleteAll(bucket, nil)
		}
		for _, s := range buffered {
			if held[s.Content] && s.Restores == nil {
				s.Counted, s.Returned, s.WereNew, s.Reread = false, false, false, nil
				t.addSegment(s)
			}
		}
	})
	if err == nil {
		b.define(def)
	}
	return err
}
