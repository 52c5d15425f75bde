package verify

import (
	"bytes"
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

// agrees reports whether the event has one copy and one row, which have the same hour, digest and carried values, and
// was never removed. Such an event keeps every promise.
func (e *event) agrees() bool {
	return len(e.copies) == 1 && len(e.rows) == 1 && len(e.removals) == 0 &&
		e.copies[0].digest() == e.rows[0].digest() && bytes.Equal(e.copies[0][hourAt:], e.rows[0][hourAt:])
}

// compare judges each event that has a copy or a row in the range. It sorts some records while it judges those before.
func (r *run) compare(ctx context.Context) error {
	j := &judge{run: r, reach: r.widened(r.window), orphanages: map[schema.Hour]*orphanage{}}
	defer j.closeOrphanages()
	r.progress = Progress{Stage: "comparing", Total: r.spill.Size()}
	var sorter sorter
	var judging panics.Group
	var sorted, spare []byte
	err := r.spill.drain(func(records []byte) error {
		spare = sorter.appendSorted(spare[:0], records)
		if err := judging.Wait(); err != nil {
			return err
		}
		sorted, spare = spare, sorted
		judging.Go(func() error { j.judgeAll(sorted); return nil })
		return ctx.Err()
	})
	return cmp.Or(judging.Wait(), err)
}

// judgeAll takes all records of some keys, in order of key.
func (j *judge) judgeAll(records []byte) {
	defer j.advance(int64(len(records)))
	var e event
	for len(records) > 0 {
		next := record(records)
		next, records = next[:next.size()], records[next.size():]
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
