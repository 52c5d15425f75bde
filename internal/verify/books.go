package verify

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/schema"
)

const (
	samplesPerKind = 5
	mostWarnings   = 20
)

// The books gather the figures of each period.
type books struct {
	carried carried
	hourly  bool
	periods map[schema.Hour]*ledger
	// total has, until the report, only what is not the sum of the periods.
	total    *ledger
	samples  map[Kind][]*sample
	findings map[schema.Hour]*findings
	// events numbers the event in hand, so that a ledger can tell its first copy of a key.
	events int64

	warnings    []string
	unexplained int64
	// removed counts the events of partitions whose folders were taken away.
	removed int64
	// retiredBefore is set if some of the range was left out for being retired.
	retiredBefore *schema.Hour
	// stateless is the state directory, if it has no buffer of this table.
	stateless string
}

// findings count an hour's rows in the table, its missing events, and its mismatches of any kind.
type findings struct{ rows, missing, mismatches int }

// A ledger is the figures of one period.
type ledger struct {
	landed, winners, table tally
	// agreed counts towards each of those three, once the period is closed. It has the events that are the same in all.
	agreed     tally
	accounted  Accounted
	mismatches map[Kind]int64
}

func newBooks(c carried, hourly bool) *books {
	b := &books{carried: c, hourly: hourly, periods: map[schema.Hour]*ledger{}, samples: map[Kind][]*sample{}, findings: map[schema.Hour]*findings{}, warnings: []string{}}
	b.total = b.newLedger()
	return b
}

func (b *books) newLedger() *ledger {
	return &ledger{landed: newTally(b.carried), winners: newTally(b.carried), table: newTally(b.carried), agreed: newTally(b.carried), mismatches: map[Kind]int64{}}
}

// start returns the first hour of an hour's period.
func (b *books) start(h schema.Hour) schema.Hour {
	if b.hourly {
		return h
	}
	return h.Day()
}

func (b *books) period(h schema.Hour) *ledger {
	l := b.periods[b.start(h)]
	if l == nil {
		l = b.newLedger()
		b.periods[b.start(h)] = l
	}
	return l
}

func (b *books) at(h schema.Hour) *findings {
	f := b.findings[h]
	if f == nil {
		f = new(findings)
		b.findings[h] = f
	}
	return f
}

// enter adds what an event has in the range. Its winner may be nil.
func (b *books) enter(e *event, winner record, home schema.Hour, within schema.Range) {
	b.events++
	for _, c := range e.copies {
		if !within.Has(c.hour()) {
			continue
		}
		l := b.period(c.hour())
		l.landed.add(c)
		if l.landed.countKey(b.events) && (!within.Has(home) || b.start(home) != b.start(c.hour())) {
			l.accounted.Elsewhere++
		}
		if b.total.landed.countKey(b.events) && !within.Has(home) {
			b.total.accounted.Elsewhere++
		}
	}
	for _, row := range e.rows {
		if within.Has(row.hour()) {
			l := b.period(row.hour())
			b.at(row.hour()).rows++
			l.table.add(row)
			l.table.countKey(b.events)
			b.total.table.countKey(b.events)
		}
	}
	if winner != nil && within.Has(home) {
		b.period(home).winners.add(winner)
	}
}

// enterAgreed is enter for events in the range that agree. It takes the row of each.
func (b *books) enterAgreed(rows []byte) {
	for len(rows) > 0 {
		hour := record(rows).hour()
		found, agreed := b.at(hour), &b.period(hour).agreed
		for len(rows) > 0 && record(rows).hour() == hour {
			row := recordAt(rows, 0)
			found.rows, rows = found.rows+1, rows[len(row):]
			agreed.add(row)
		}
	}
}

// gone counts a row in the range whose home was given by a drop that no longer exists. Call it
// after enter.
func (b *books) gone(home schema.Hour) {
	l := b.period(home)
	for _, each := range []*ledger{l, b.total} {
		if each.landed.lastEvent != b.events {
			each.accounted.Gone++
		}
	}
}

func (b *books) reject(drop ingest.Drop, rejects int) {
	l := b.total
	if drop.Dated {
		l = b.period(drop.Period.From)
	}
	l.accounted.Rejects += int64(rejects)
}

// mismatch counts one, and returns a sample to fill in unless there are enough.
func (b *books) mismatch(kind Kind, at schema.Hour) *sample {
	b.period(at).mismatches[kind]++
	if b.at(at).mismatches++; kind == Missing {
		b.at(at).missing++
	}
	if len(b.samples[kind]) == samplesPerKind {
		return nil
	}
	s := newSample(kind)
	b.samples[kind] = append(b.samples[kind], s)
	return s
}

func (b *books) warn(format string, args ...any) {
	if len(b.warnings) < mostWarnings {
		b.warnings = append(b.warnings, fmt.Sprintf(format, args...))
	}
}

func (b *books) report(cfg *config.Feed) *Report {
	r := &Report{Feed: cfg.Name, Landing: cfg.Landing, Table: cfg.Table, Periods: []*Period{}, Samples: []Sample{}, RetiredBefore: b.retiredBefore}
	for _, start := range slices.Sorted(maps.Keys(b.periods)) {
		name := start.Date()
		if b.hourly {
			name = start.String()
		}
		b.periods[start].settleAgreed(b.total)
		r.Periods = append(r.Periods, b.periods[start].close(name))
		b.total.merge(b.periods[start])
	}
	r.Total = b.total.close("total")
	for _, n := range r.Total.Mismatches {
		r.Mismatches += n
	}
	r.Warnings = append(b.cautions(r.Total), b.warnings...)
	return r
}

// cautions say what the comparison could not show.
func (b *books) cautions(total *Period) []string {
	cautions := []string{}
	add := func(applies bool, format string, args ...any) {
		if applies {
			cautions = append(cautions, fmt.Sprintf(format, args...))
		}
	}
	a := total.Accounted
	add(len(total.Table.Sums) == 0, "the table has no column to sum: declare amounts as decimal(p,s) to have their totals compared")
	add(total.Source.Rows+total.Table.Rows == 0 && b.retiredBefore == nil, "neither the drops nor the table have a row in this range")
	add(a.Gone+a.GoneValues > 0, "%s cannot be checked, since drops are gone; a changed value there would not show", english.Plural(int(a.Gone+a.GoneValues), "row", ""))
	add(b.removed > 0, "%s went with the folders of their partitions, which is taken for retention", english.Plural(int(b.removed), "event", ""))
	add(a.Outside > 0, "%d rows lack a correction that landed outside the range; replay and verify those days too", a.Outside)
	add(b.unexplained > 0, "%d events stand outside the range, where no drop that was read explains them; verify a wider range to check those rows", b.unexplained)
	add(b.stateless != "" && len(total.Mismatches) > 0,
		"%s has no state of this table, so rows that are still buffered and drops that were deleted can show as mismatches; see --state", b.stateless)
	return cautions
}

// settleAgreed adds the agreed events to each side, and is called once. Each has a key of its own, in the period and in the total.
func (l *ledger) settleAgreed(total *ledger) {
	for _, side := range []*tally{&l.landed, &l.winners, &l.table} {
		side.merge(&l.agreed)
	}
	for _, keyed := range []*tally{&l.landed, &l.table, &total.landed, &total.table} {
		keyed.keys += l.agreed.rows
	}
}

// merge adds a period to the total.
func (l *ledger) merge(period *ledger) {
	l.landed.merge(&period.landed)
	l.winners.merge(&period.winners)
	l.table.merge(&period.table)
	a, p := &l.accounted, period.accounted
	a.Rejects, a.Buffered, a.Corrections = a.Rejects+p.Rejects, a.Buffered+p.Buffered, a.Corrections+p.Corrections
	a.Outside, a.Ties, a.GoneValues, a.Deleted = a.Outside+p.Outside, a.Ties+p.Ties, a.GoneValues+p.GoneValues, a.Deleted+p.Deleted
	a.Erased, a.Retired = a.Erased+p.Erased, a.Retired+p.Retired
	for kind, n := range period.mismatches {
		l.mismatches[kind] += n
	}
}

func (l *ledger) close(name string) *Period {
	p := &Period{Name: name, Source: l.winners.side(), Table: l.table.side(), LandedSums: l.landed.side().Sums, Accounted: l.accounted, Mismatches: l.mismatches}
	p.Accounted.Duplicates = l.landed.rows - l.landed.keys
	p.Source.Rows, p.Source.Keys = l.landed.rows+l.accounted.Rejects, l.landed.keys
	p.Source.DuplicateShare = float64(p.Accounted.Duplicates) / float64(max(p.Source.Rows, 1))
	return p
}
