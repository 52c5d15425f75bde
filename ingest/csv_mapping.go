package ingest

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/schema"
)

// A mapping says which column each field of a row belongs to.
type mapping struct {
	header  []byte    // the line that it was made from, if any
	targets []*column // nil for a field that is not kept
	fewest  int       // fields that a row must have
	absent  []*column
	unnamed []int // fields with no name and no column, which are drift once they hold a value
	typed   bool  // a header cannot pass for a row
	// endsInNew means that the first rows have more fields than the table has columns, and show that those are the last.
	endsInNew bool
	noted     bool // a row has lacked the absent columns
	// problem stops the drop at its first row, and no sooner: a header alone may be half written.
	problem error
}

func (m *mapping) fits(fields int) bool { return m.fewest <= fields && fields <= len(m.targets) }

func placeName(field int) string { return fmt.Sprintf("column_%d", field+1) }

func isPartitionName(name string) bool { return name == "dt" || name == schema.HourColumn }

func nameOf(field []byte) string { return schema.ColumnName(string(field)) }

// headerNames returns a name for each field: "" if it is blank, and with a number if it is taken.
// An alias gives way to the column's own name, wherever that stands.
func headerNames(fields [][]byte, in *config.Input) []string {
	names, taken := make([]string, len(fields)), map[string]int{}
	give := func(i int, base string) {
		for names[i] = base; base != "" && taken[names[i]] > 0; names[i] = fmt.Sprintf("%s_%d", base, taken[base]) {
			taken[base]++
		}
		taken[names[i]]++
	}
	var aliased []int
	for i, field := range fields {
		if name := nameOf(field); in.Renamed(name) == name {
			give(i, name)
		} else {
			aliased = append(aliased, i)
		}
	}
	for _, i := range aliased {
		give(i, in.Renamed(nameOf(fields[i])))
	}
	return names
}

// useHeader makes the record the header in force.
func (r *csvDecoder) useHeader() {
	if !r.padded && r.isLenient() && !r.comment && len(r.fields) > 1 && r.delimiter != ' ' {
		r.padded = bytes.Count(r.raw, []byte{r.delimiter, ' '}) == bytes.Count(r.raw, []byte{r.delimiter})
	}
	m := mapping{header: bytes.Clone(r.raw), fewest: len(r.fields)}
	var unknown []string
	for i, name := range headerNames(r.fields, &r.in) {
		target := r.byName[name]
		if name == "" {
			target = r.byName[placeName(i)]
		}
		switch m.targets = append(m.targets, target); {
		case target != nil || isPartitionName(name):
		case name == "":
			m.unnamed = append(m.unnamed, i)
		default:
			unknown = append(unknown, name)
		}
		if name == "" && m.fewest == len(r.fields) && !slices.ContainsFunc(r.fields[i:], func(f []byte) bool { return !blank(f) }) {
			m.fewest = i
		}
	}
	if !utf8.Valid(r.raw) {
		m.problem = refuse(invalidText.cause, "the header is %s; %s", excerpt(r.raw), invalidText.advice)
	}
	r.use(m)
	r.problem, r.underHeader = cmp.Or(r.problem, r.drift(unknown)), r.text.number+r.lines
}

func (r *csvDecoder) use(m mapping) {
	present := map[*column]bool{}
	m.targets = slices.Clone(m.targets)
	for i, c := range m.targets {
		if present[c] = true; c != nil && c.skipped {
			m.targets[i] = nil
		}
		m.typed = m.typed || c != nil && c.Type.Kind != schema.String
	}
	for _, c := range r.columns {
		if present[c] || c.skipped {
			continue
		}
		if m.absent = append(m.absent, c); r.supplies(c) {
			continue
		}
		if c.key {
			m.problem = cmp.Or(m.problem, refuse("no key column", "the header, %s, does not name %s; see dedup.key", excerpt(m.header), c.Name))
		} else if c.Name == r.table.PartitionFrom {
			m.problem = cmp.Or(m.problem, refuse("no partition column", "the header, %s, does not name %s; see partition_from", excerpt(m.header), c.Name))
		}
	}
	if r.opencsv {
		m.fewest = min(m.fewest, 2) // Hive fills a short row with NULLs, but one field alone is no row
	}
	const slack = 64 // for a wider header among the rows
	r.mapping, r.widest = m, len(m.targets)+slack
}
