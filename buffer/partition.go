package buffer

import (
	"slices"

	"github.com/baler/baler/internal/schema"
)

// A Partition is what the state knows of one partition of the table.
type Partition struct {
	Hour schema.Hour `json:"hour"`
	// Files are in order of name.
	Files []schema.File `json:"files"`
	// Indexed means that the index has the key of every event that is published or buffered here.
	Indexed bool `json:"indexed,omitempty"`
	// Drops counts those whose rows began to land here.
	Drops int `json:"drops,omitempty"`
	// Duplicates counts the later copies of the partition's events.
	Duplicates int `json:"duplicates,omitempty"`
	// Unclaimed counts events found in the files that this state has not read. The next copies to
	// come here are accounted as those events, and not as duplicates.
	Unclaimed int `json:"unclaimed,omitempty"`
	// Lost counts the events of files that have gone, and Removed marks that the folder went too.
	Lost    int  `json:"lost,omitempty"`
	Removed bool `json:"removed,omitempty"`
	// Restored counts the Lost that a replay has read again so far.
	Restored int `json:"restored,omitempty"`
	// Emptied means that a rebuild left no file, which the metastore must hear of too.
	Emptied bool `json:"emptied,omitempty"`
	// Announced means that the metastore and on_publish have heard of the files as they now are.
	Announced bool `json:"announced,omitempty"`
	// Sealed means that the folder has its _SUCCESS.
	Sealed bool `json:"sealed,omitempty"`
}

// Rows counts the published events.
func (p *Partition) Rows() (n int) {
	for _, f := range p.Files {
		n += f.Rows
	}
	return n
}

func (t *txn) partition(h schema.Hour) *Partition {
	p := &Partition{Hour: h}
	t.get(partitionBucket, hourKey(h), p)
	return p
}

func (t *txn) putPartition(p *Partition) { t.put(partitionBucket, hourKey(p.Hour), p) }

func (t *txn) partitions(within schema.Range) (found []*Partition) {
	for key, value := range t.scan(partitionBucket, nil) {
		if p := new(Partition); within.Has(keyHour(key)) && t.decode(partitionBucket, key, value, p) {
			found = append(found, p)
		}
	}
	return found
}

// Partitions returns the known partitions in a range, in order.
func (b *Buffer) Partitions(within schema.Range) (found []*Partition, err error) {
	err = b.view(func(t *txn) { found = t.partitions(within) })
	return found, err
}

// Partition returns what is known of a partition, which may be nothing.
func (b *Buffer) Partition(h schema.Hour) (p *Partition, err error) {
	err = b.view(func(t *txn) { p = t.partition(h) })
	return p, err
}

// Mark changes the Announced, Sealed, Lost or Restored of some partitions.
func (b *Buffer) Mark(hours []schema.Hour, mark func(*Partition)) error {
	if len(hours) == 0 {
		return nil
	}
	return b.update(func(t *txn) {
		for _, h := range hours {
			p := t.partition(h)
			mark(p)
			t.putPartition(p)
		}
	})
}

// Adopt takes a partition's files as the table has them, where the state had others. Every home
// that was chosen by the old ones is looked up again. If the folder was removed, its corrections
// go with it.
func (b *Buffer) Adopt(h schema.Hour, files []schema.File, removed bool) error {
	return b.update(func(t *txn) {
		p := t.partition(h)
		had, before := p.Rows(), p.Files
		p.Files = files
		if slices.EqualFunc(before, files, func(a, b schema.File) bool { return a.Name == b.Name && a.Size == b.Size }) {
			t.putPartition(p) // only touched
			return
		}
		found := p.Rows() - had - p.Lost
		p.Lost, p.Unclaimed = max(-found, 0), min(p.Unclaimed+max(found, 0), p.Rows())
		p.Removed, p.Announced, p.Sealed = removed, false, false
		t.putPartition(p)
		if removed {
			for _, s := range t.segments(retries, h) {
				t.removeSegment(s)
			}
		}
		t.dropIndex(h)
		t.unroute(b.def.Around(h))
	})
}

// unroute takes the homes from all rows that wait for the partitions in a range.
func (t *txn) unroute(within schema.Range) {
	for key := range records[Backlog](t, backlogBucket, nil) {
		if home := keyHour(key); within.Has(home) {
			t.unrouteHome(home)
		}
	}
}

func (t *txn) unrouteHome(home schema.Hour) {
	held := t.segments(newEvents, home)
	if len(held) > 0 {
		t.dropIndex(home)
	}
	for _, s := range append(held, t.segments(retries, home)...) {
		t.removeSegment(s)
		s.Stage, s.Counted = unrouted, s.Stage == retries
		t.addSegment(s)
	}
}

// Restart makes the state ready for another table than its own: it forgets what it has read and
// published. A buffered row stays unless its drop is intact, and so will be read again in its turn.
func (b *Buffer) Restart(def *schema.Table, intact func(drop string, r *Record) (bool, error)) error {
	err := b.update(func(t *txn) {
		held := map[string]bool{}
		for _, s := range records[segment](t, segmentBucket, nil) {
			held[s.Content] = true
		}
		for key, record := range records[Record](t, dropBucket, nil) {
			if held[record.Content] {
				readAgain, err := intact(keyDrop(key), record)
				t.fail(err)
				held[record.Content] = !readAgain
			}
		}
		t.unroute(schema.Always)
		t.header = header{Version: formatVersion, ID: b.id, Table: def, Digests: t.header.Digests, Seq: t.header.Seq}
		for _, s := range append(t.segments(unrouted, 0), t.segments(rejects, 0)...) {
			t.removeSegment(s)
			if held[s.Content] && s.Restores == nil {
				s.Counted = false
				t.addSegment(s)
				t.header.Counts.add(Counts{Rows: int64(s.Live.count()), Buffered: int64(s.Live.count())}, 1)
			}
		}
		for _, bucket := range []string{dropBucket, contentBucket, sourceBucket, partitionBucket, indexBucket} {
			t.deleteAll(bucket, nil)
		}
	})
	if err == nil {
		b.def = def
	}
	return err
}
