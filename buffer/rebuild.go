package buffer

import (
	"slices"

	"github.com/baler/baler/internal/schema"
)

// A Rebuild is what a state has to learn when some partitions have been made again in another.
type Rebuild struct {
	Range schema.Range `json:"range"`
	// Partitions have their new Files, Drops and Duplicates.
	Partitions []*Partition `json:"partitions"`
	// Sources take the place of the range's. Gone are those that no drop has any more.
	Sources Sources  `json:"sources"`
	Gone    []Source `json:"gone"`
}

// Confine has routing keep only the rows whose home is in a range, until the buffer is closed.
// The accounts no longer add up then, but those of the range's partitions are right.
func (b *Buffer) Confine(within schema.Range) { b.confined = &within }

// IntendRebuild durably records that partitions are about to be swapped.
func (b *Buffer) IntendRebuild(r *Rebuild) error {
	return b.update(func(t *txn) { t.header.Rebuild = r })
}

// SettleRebuild takes over the intended rebuild, if there is one and the table has its files. It
// must be called before anything is compared with the table or routed.
func (b *Buffer) SettleRebuild(listed func(schema.Hour) ([]schema.File, error)) error {
	var r *Rebuild
	if err := b.view(func(t *txn) { r = t.header.Rebuild }); err != nil || r == nil {
		return err
	}
	for _, p := range r.Partitions {
		files, err := listed(p.Hour)
		if err != nil {
			return err
		}
		if !slices.EqualFunc(files, p.Files, func(a, b schema.File) bool { return a.Name == b.Name }) {
			return b.IntendRebuild(nil)
		}
	}
	return b.update(func(t *txn) {
		t.header.Rebuild = nil
		for _, p := range r.Partitions {
			t.replacePartition(p)
		}
		t.unroute(schema.Range{From: b.def.Around(r.Range.From).From, To: b.def.Around(r.Range.To).To})
		t.replaceSources(r)
		t.forget(r.Gone)
	})
}

// replacePartition takes a partition's old rows out of the accounts, and enters its new ones.
func (t *txn) replacePartition(rebuilt *Partition) {
	p := t.partition(rebuilt.Hour)
	published, duplicates := int64(rebuilt.Rows()-p.Rows()+p.Unclaimed), int64(rebuilt.Duplicates-p.Duplicates)
	t.header.Counts.add(Counts{Rows: published + duplicates, Published: published, Duplicates: duplicates}, 1)
	empty := len(rebuilt.Files) == 0
	p.Announced, p.Emptied, p.Removed = false, empty && (p.Emptied || len(p.Files) > 0), empty && p.Removed
	p.Files, p.Drops, p.Duplicates, p.Unclaimed, p.Lost = rebuilt.Files, rebuilt.Drops, rebuilt.Duplicates, 0, 0
	t.putPartition(p)
	t.dropIndex(p.Hour)
}

func (t *txn) replaceSources(r *Rebuild) {
	var hours []schema.Hour
	for key := range t.scan(sourceBucket, nil) {
		hours = append(hours, keyHour(key))
	}
	for _, hour := range hours {
		if r.Range.Has(hour) {
			t.delete(sourceBucket, hourKey(hour))
		}
	}
	for hour, sources := range r.Sources {
		t.put(sourceBucket, hourKey(hour), sources)
	}
}

// forget sees to it that a drop whose rows were taken away is read again if it comes back.
func (t *txn) forget(gone []Source) {
	gone = slices.Sorted(slices.Values(gone))
	var drops [][]byte
	for key, record := range records[Record](t, dropBucket, nil) {
		if _, is := slices.BinarySearch(gone, record.Source()); is {
			drops = append(drops, key)
		}
	}
	for _, key := range drops {
		t.delete(dropBucket, key)
	}
	for _, source := range gone {
		t.deleteAll(contentBucket, []byte(source))
	}
}
