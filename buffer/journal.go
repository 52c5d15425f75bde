package buffer

import (
	"github.com/baler/baler/internal/schema"
)

// Intend durably records that a file is about to be published. It first checks the records by
// which the file's rows were chosen.
func (b *Buffer) Intend(intent schema.Intent) error {
	return b.update(func(t *txn) {
		t.checkDigests(segmentBucket, partitionBucket, indexBucket)
		t.header.Intent = &intent
	})
}

// Done records that the file is published, and lets go of the events that it took.
func (b *Buffer) Done(intent schema.Intent) error {
	return b.update(func(t *txn) { t.done(intent) })
}

// Recover settles the publication that a crash or an error interrupted, if there is one. It must
// be called before anything else is compared with the table or published.
func (b *Buffer) Recover(published func(schema.Intent) (bool, error)) error {
	var intent *schema.Intent
	if err := b.view(func(t *txn) { intent = t.header.Intent }); err != nil || intent == nil {
		return err
	}
	done, err := published(*intent)
	if err != nil {
		return err
	}
	if done {
		return b.Done(*intent)
	}
	return b.update(func(t *txn) { t.header.Intent = nil })
}

func (t *txn) done(intent schema.Intent) {
	t.header.Intent = nil
	h := t.holding(intent.Partition)
	h.Files, h.Changed = intent.After(h.Files), t.stamp()
	if h.Removed { // a new event has brought the partition back, and a part of it would mislead
		h.Removed, t.header.Restores = false, with(t.header.Restores, h.Partition)
	}
	p := t.partition(intent.Partition)
	p.Announced, p.Sealed = false, false
	t.putPartition(p)
	if intent.Erased > 0 {
		t.erased(p.Hour, intent.Erased)
		return
	}

	for left, more := intent.Added, true; more; {
		left, more = t.takeEvents(p.Hour, left)
	}
}

// takeEvents lets go of up to n of a partition's first new events. It stops after a thousand segments, to bound
// its memory, and then returns how many events are left to take.
func (t *txn) takeEvents(p schema.Hour, n int) (left int, more bool) {
	var taken []*segment
	left = n
	for _, s := range records[segment](t, segmentBucket, segmentPrefix(newEvents, p)) {
		if more = len(taken) == 1000; more {
			break
		}
		if taken = append(taken, s); left < s.Live.count() {
			t.backlog(p).Oldest = s.Arrived
			break
		}
		left -= s.Live.count()
	}
	for _, s := range taken {
		t.keepRows(s, s.Live.skip(n))
		n -= s.Live.count()
	}
	return left, more
}
