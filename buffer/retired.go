package buffer

import (
	"cmp"
	"slices"

	"github.com/baler/baler/internal/schema"
)

// RetiredBefore returns what Retire was last given, or nil if no day is retired.
func (b *Buffer) RetiredBefore() (day *schema.Hour, err error) {
	err = b.view(func(t *txn) { day = t.header.RetiredBefore })
	return day, err
}

// Retire has the state forget the partitions before a day, and from then on keep nothing of them. The accounts
// stay as they are. schema.Always.From retires none.
func (b *Buffer) Retire(before schema.Hour) error {
	known := false
	if err := b.view(func(t *txn) { known = t.firstKept() == before }); err != nil || known {
		return err
	}
	return b.update(func(t *txn) {
		t.header.ForgottenBefore = max(t.header.ForgottenBefore, t.firstKept())
		if t.header.RetiredBefore = &before; before == schema.Always.From {
			t.header.RetiredBefore = nil
		}
		t.dropRetiredRows()
		for _, bucket := range []string{partitionBucket, holdingBucket, dayBucket, indexBucket, lostBucket} {
			first := func() []byte { key, _ := t.bucket(bucket).Cursor().First(); return key }
			for key := first(); key != nil && t.err == nil && t.isRetired(keyHour(key)); key = first() {
				t.deleteAll(bucket, hourKey(keyHour(key)))
			}
		}
		t.header.Unwritten, t.header.Restores = slices.DeleteFunc(t.header.Unwritten, t.isRetired), slices.DeleteFunc(t.header.Restores, t.isRetired)
	})
}

func (t *txn) firstKept() schema.Hour { return *cmp.Or(t.header.RetiredBefore, &schema.Always.From) }

func (t *txn) isRetired(p schema.Hour) bool { return p < t.firstKept() }

// dropRetiredRows takes out the rows that wait for a retired partition.
func (t *txn) dropRetiredRows() {
	var dropped []*segment
	for _, s := range records[segment](t, segmentBucket, nil) {
		if s.waitsForHome() && t.isRetired(s.Home) {
			dropped = append(dropped, s)
		}
	}
	counts := &t.header.Counts
	buffered := counts.Buffered
	for _, s := range dropped {
		t.removeSegment(s)
	}
	counts.Retired += buffered - counts.Buffered
}
