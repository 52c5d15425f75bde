package verify

import (
	"cmp"
	"context"
	"slices"

	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/schema"
)

// An event is all that was read of one key.
type event struct {
	// copies are in the order of their drops' names, and rows in that of their hours.
	copies, rows []record
	buffered     bool
	// removals have the partitions from which it was deleted, erased or retired.
	removals []record
}

// compare judges each event that has a copy or a row in the range. It pairs and sorts some records while it judges those before.
func (r *run) compare(ctx context.Context) error {
	j := &judge{run: r, reach: r.widened(r.window), orphanages: map[schema.Hour]*orphanage{}}
	defer j.closeOrphanages()
	r.progress = Progress{Stage: "comparing", Total: r.spill.Size()}
	pairing, sorter := pairing{run: r}, sorter{}
	var judging panics.Group
	var ready, spare []byte
	err := r.spill.drain(func(records []byte) error {
		agreed, others := pairing.split(slices.Grow(spare[:0], len(records)), records)
		spare = sorter.appendSorted(agreed, others)
		if err := judging.Wait(); err != nil {
			return err
		}
		ready, spare = spare, ready
		judging.Go(func() error {
			r.books.enterAgreed(ready[:len(agreed)])
			j.judgeAll(ready[len(agreed):])
			r.advance(int64(len(records)))
			return nil
		})
		return ctx.Err()
	})
	return cmp.Or(judging.Wait(), err)
}

// judgeAll takes all records of some keys, in order of key.
func (j *judge) judgeAll(records []byte) {
	var e event
	for len(records) > 0 {
		next := recordAt(records, 0)
		records = records[len(next):]
		if j.addTo(&e, next); len(records) == 0 || record(records).key() != next.key() {
			j.sort(&e)
			j.judge(&e)
			e = event{copies: e.copies[:0], rows: e.rows[:0], removals: e.removals[:0]}
		}
	}
}

func (r *run) from(rec record) *origin { return r.origins[rec.origin()] }

func (r *run) inRange(rec record) bool { return r.Range.Has(rec.hour()) }

func (r *run) addTo(e *event, next record) {
	switch o := r.from(next); {
	case o.void:
	case o.side == inDrop:
		e.copies = append(e.copies, next)
	case o.side == inTable:
		e.rows = append(e.rows, next)
	case o.side == amongRemoved:
		e.removals = append(e.removals, next)
	default:
		e.buffered = true
	}
}

func (r *run) sort(e *event) {
	if len(e.copies) < 2 && len(e.rows) < 2 {
		return
	}
	slices.SortFunc(e.copies, func(a, b record) int {
		return cmp.Or(cmp.Compare(r.from(a).rank, r.from(b).rank), cmp.Compare(a.row(), b.row()))
	})
	slices.SortFunc(e.rows, func(a, b record) int {
		return cmp.Or(cmp.Compare(a.hour(), b.hour()), cmp.Compare(r.from(a).path, r.from(b).path), cmp.Compare(a.row(), b.row()))
	})
}
