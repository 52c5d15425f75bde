package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/schema"
)

// findLosses reports what the table should hold and does not, by its own record and by the state's.
// That shows a loss even where no drop is left to compare with. It never excuses a mismatch.
func (r *run) findLosses(ctx context.Context) error {
	marks, err := holdings.List(r.table)
	if err != nil {
		return err
	}
	known := map[schema.Hour]map[schema.Hour]*buffer.Partition{}
	for day := range marks {
		known[day] = map[schema.Hour]*buffer.Partition{}
	}
	for _, p := range r.manifest.Partitions {
		if known[p.Hour.Day()] == nil {
			known[p.Hour.Day()] = map[schema.Hour]*buffer.Partition{}
		}
		known[p.Hour.Day()][p.Hour] = p
	}
	for _, day := range slices.Sorted(maps.Keys(known)) {
		if !r.Range.Overlaps(schema.Range{From: day, To: day + 23}) {
			continue
		}
		evidence, err := r.evidenceOf(day, known[day])
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		for _, p := range slices.Sorted(maps.Keys(evidence)) {
			r.judgeHolding(p, evidence[p], cmp.Or(known[day][p], new(buffer.Partition)))
		}
	}
	return nil
}

// evidenceOf lists a day's partitions while its record stands still, as a sidecar writes that before
// each change to their files.
func (r *run) evidenceOf(day schema.Hour, known map[schema.Hour]*buffer.Partition) (map[schema.Hour]holdings.Evidence, error) {
	var before holdings.Day
	var evidence map[schema.Hour]holdings.Evidence
	for range mostListings {
		record, err := holdings.Read(r.table, day)
		if errors.Is(err, holdings.ErrDamaged) {
			r.books.warn("%v, so a loss on that day may not show; `baler replay` writes it again", err)
			return nil, nil
		}
		if err != nil || evidence != nil && reflect.DeepEqual(record, before) {
			return evidence, err
		}
		before, evidence = record, map[schema.Hour]holdings.Evidence{}
		for p := day; p < day+24; p++ {
			e := holdings.Evidence{Recorded: record.Recorded[p], Planned: record.Planned[p]}
			if !r.Range.Has(p) || e.Recorded == nil && e.Planned == nil && known[p] == nil {
				continue
			}
			entries, err := r.table.List(r.def.Layout().Dir(p))
			if e.Exists = err == nil; !e.Exists && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			for _, entry := range entries {
				e.Files = append(e.Files, schema.File{Name: entry.Name, Size: entry.Size})
			}
			evidence[p] = e
		}
	}
	return nil, fmt.Errorf("the files of %s change faster than they can be listed; verify it when they are at rest", day.Date())
}

// judgeHolding goes by the table's record, unless the state has seen the files change since that was written.
func (r *run) judgeHolding(p schema.Hour, e holdings.Evidence, known *buffer.Partition) {
	h := cmp.Or(holdings.Inspect(e), new(holdings.Holding))
	loss, why := h.Loss(), "its files are gone, or lack what its drops gave"
	absent := slices.DeleteFunc(slices.Clone(known.Files), func(f schema.File) bool { return slices.ContainsFunc(e.Files, f.Is) })
	switch lacking := (&buffer.Partition{Files: absent}).Rows(); {
	case lacking > 0 && known.Changed > h.Changed:
		loss, why = holdings.Loss{Events: max(0, known.Rows()-h.Published()), Copies: lacking}, "it is older than the state last saw it, as in a table from a backup"
	case h.Removed:
		r.books.removed += int64(h.Lost())
	case known.Changed >= h.Changed && known.Loss.Size() > loss.Size():
		loss = known.Loss
	}
	if loss.Size() == 0 {
		return
	}
	sample := r.books.mismatch(Lost, p)
	if r.books.period(p).mismatches[Lost] += int64(loss.Size() - 1); sample == nil {
		return
	}
	sample.Files, sample.Details = []Place{{Path: r.def.Layout().Dir(p), Hour: p}}, []string{why}
	if loss.Drop != "" {
		sample.Drops = []Place{{Path: loss.Drop, Hour: p}}
	}
}
