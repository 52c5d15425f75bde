package verify

import (
	"slices"

	"github.com/baler/baler/internal/schema"
)

// A judge holds each event to the promises: it stands once, where a copy of it landed, with the
// values of the copy that wins. It answers for the rows that stand in the range and the copies that
// landed in it; what lies around the range is only evidence.
type judge struct {
	*run
	// reach is the hours whose drops were read.
	reach      schema.Range
	orphanages map[schema.Hour]*orphanage

	*event
	// at is the hour that answers for the event.
	at schema.Hour
	// champions has the winning copy within each drop, and winner is the best of those.
	champions []record
	winner    record
	// homeGone marks a row in the range whose first copy was in a drop that no longer exists.
	homeGone bool
}

func (j *judge) judge(e *event) {
	j.event = e
	if i := slices.IndexFunc(e.rows, j.inRange); i >= 0 {
		j.at = e.rows[i].hour()
	} else if i := slices.IndexFunc(e.copies, j.inRange); i >= 0 {
		j.at = e.copies[i].hour()
	} else {
		return
	}
	j.contest()
	home := j.at
	j.homeGone = false
	switch {
	case len(e.rows) == 0 && len(e.removals) > 0:
		j.accountRemoval()
	case slices.ContainsFunc(e.removals, j.isErasure):
		j.mismatch(Unerased)
	case len(e.rows) == 0:
		j.judgeAbsence()
	case len(e.rows) > 1:
		home = j.judgeDouble()
	default:
		home = j.judgeRow(e.rows[0])
	}
	j.books.enter(e, j.winner, home, j.Range)
	if j.homeGone {
		j.books.gone(home)
	}
}

// contest finds the winner that reading the drops in the order of their names gives.
func (j *judge) contest() {
	j.champions, j.winner = j.champions[:0], nil
	for i, c := range j.copies {
		if i == 0 || c.origin() != j.copies[i-1].origin() {
			j.champions = append(j.champions, c)
		} else if last := &j.champions[len(j.champions)-1]; j.replaces(c, *last) {
			*last = c
		}
	}
	for _, c := range j.champions {
		if j.winner == nil || !j.from(c).repeated && j.replaces(c, j.winner) {
			j.winner = c
		}
	}
}

// replaces reports whether a copy wins over one that was read before it.
func (j *judge) replaces(later, earlier record) bool {
	return !j.def.KeepFirst && j.order(later, earlier) >= 0
}

// beats reports whether a copy wins over another in whichever order they are read.
func (j *judge) beats(a, b record) bool { return !j.def.KeepFirst && j.order(a, b) > 0 }

// order compares by order_by, NULL first.
func (j *judge) order(a, b record) int {
	if j.def.OrderBy == "" {
		return 0
	}
	x, _ := nextValue(a[headerSize:])
	y, _ := nextValue(b[headerSize:])
	switch {
	case x != nil && y != nil:
		return j.carried[0].Type.Compare(x, y)
	case x != nil:
		return 1
	case y != nil:
		return -1
	}
	return 0
}

// due reports whether a copy is one that the table must reflect by now.
func (j *judge) due(c record) bool { return j.inRange(c) && !j.from(c).awaited }

func (j *judge) accounted() *Accounted { return &j.books.period(j.at).accounted }

func (j *judge) mismatch(kind Kind) {
	if sample := j.books.mismatch(kind, j.at); sample != nil {
		j.locate(sample)
	}
}

func (j *judge) judgeAbsence() {
	if j.buffered || !slices.ContainsFunc(j.copies, j.due) {
		j.accounted().Buffered++
	} else {
		j.mismatch(Missing)
	}
}

// landed reports whether a copy landed where a row stands.
func (j *judge) landed(row record) bool {
	return slices.ContainsFunc(j.copies, func(c record) bool { return c.hour() == row.hour() })
}

// bereft reports whether a drop is known to be gone that landed in a row's partition.
func (j *judge) bereft(row record) bool {
	p := j.def.Layout().Partition(row.hour())
	return j.gone.within(schema.Range{From: p, To: p + j.def.Layout().Step() - 1})
}

// surveyed reports whether drops were read that landed in a row's partition.
func (j *judge) surveyed(row record) bool {
	return j.reach.Has(row.hour()) && j.fed[j.def.Layout().Partition(row.hour())]
}

func (j *judge) judgeDouble() (home schema.Hour) {
	kind, layout := LateRetry, j.def.Layout()
	for i, row := range j.rows {
		near := i > 0 && j.def.Around(layout.Partition(j.rows[i-1].hour())).Has(layout.Partition(row.hour()))
		if near || !j.landed(row) && j.surveyed(row) && !j.bereft(row) {
			kind = Doubled
		}
	}
	if last := j.rows[len(j.rows)-1]; j.inRange(last) {
		j.at = last.hour()
	}
	j.mismatch(kind)
	return j.rows[0].hour()
}

func (j *judge) judgeRow(row record) (home schema.Hour) {
	placed := j.landed(row)
	switch {
	case placed || j.bereft(row):
	case j.surveyed(row) && j.winner == nil:
		j.mismatch(NoSource)
		return row.hour()
	case j.surveyed(row):
		j.mismatch(Misplaced)
		return j.copies[0].hour()
	case j.inRange(row):
		j.enterOrphan(row)
	default:
		j.books.unexplained++
	}
	j.homeGone = !placed && j.inRange(row)
	if j.inRange(row) && j.winner != nil {
		j.judgeValues(row, placed)
	} else if j.outdated(row) && !j.buffered { // outside the range, order_by is all that was read of a row
		j.mismatch(Stale)
	}
	return row.hour()
}

// outdated reports whether the table should have taken a better copy than a row by now.
func (j *judge) outdated(row record) bool {
	return slices.ContainsFunc(j.champions, func(c record) bool { return j.due(c) && j.beats(c, row) })
}

func (j *judge) judgeValues(row record, placed bool) {
	same := func(c record) bool { return c.digest() == row.digest() }
	if same(j.winner) {
		return
	}
	// With keep: first, the copy that gave the event its home gave it its values too.
	source := slices.IndexFunc(j.champions, func(c record) bool { return same(c) && (!j.def.KeepFirst || c.hour() == row.hour()) })
	waits := j.replaces(j.winner, row) && (j.buffered || j.from(j.winner).awaited)
	unread := j.replaces(j.winner, row) && j.from(j.winner).unknown
	switch {
	case waits:
		j.accounted().Corrections++
	case j.outdated(row):
		j.mismatch(j.staleOrChanged(same))
	case slices.ContainsFunc(j.champions, j.isRetired) && slices.ContainsFunc(j.copies, same): // such a copy is not kept if it is read first
		j.accounted().Ties++
		j.winner = j.copies[slices.IndexFunc(j.copies, same)]
	case source >= 0 && (j.beats(j.winner, row) || unread && !j.inRange(j.winner)):
		j.accounted().Outside++
	case source >= 0 && unread:
		j.mismatch(Stale)
	case source >= 0:
		j.accounted().Ties++
		j.winner = j.champions[source]
	case j.mayBeFromGone(row, placed):
		j.fromGone(row)
	default:
		j.mismatch(j.staleOrChanged(same))
	}
}

func (j *judge) staleOrChanged(same func(record) bool) Kind {
	if slices.ContainsFunc(j.copies, same) {
		return Stale
	}
	return Changed
}

// mayBeFromGone reports whether a drop that is gone could have given a row values that no copy has.
func (j *judge) mayBeFromGone(row record, placed bool) bool {
	if !placed || j.def.KeepFirst {
		return !placed || j.bereft(row)
	}
	layout := j.def.Layout()
	window := layout.Around(layout.Partition(row.hour()), j.window)
	if !j.beats(row, j.winner) { // on a tie, only a later drop would have won
		window.From = layout.Partition(j.winner.hour())
	}
	window.To += layout.Step() - 1
	return j.gone.within(window) || j.precedesGone(layout.Partition(row.hour()), j.from(j.winner))
}

// fromGone counts a row that has copies, unless the books will count it as having none in its period.
func (j *judge) fromGone(row record) {
	if slices.ContainsFunc(j.copies, func(c record) bool { return j.books.start(c.hour()) == j.books.start(row.hour()) }) {
		j.accounted().GoneValues++
	}
}
