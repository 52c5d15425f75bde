package propose

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/schema"
)

// Names that suggest a role, the likeliest first.
var (
	keyNames   = patterns(`^event_?(id|uuid)$`, `^(id|uuid|guid|key)$`, `(id|key|_no|number)$`)
	orderNames = patterns(`ingest|receiv|arriv|load`, `updat|modif|sent|version|revision`)
	timeName   = regexp.MustCompile(`(^|_)(ts|time|timestamp|at|ms|millis)$`)
)

func patterns(texts ...string) (compiled []*regexp.Regexp) {
	for _, text := range append(texts, ``) {
		compiled = append(compiled, regexp.MustCompile(text))
	}
	return compiled
}

func rank(names []*regexp.Regexp, name string) int {
	return slices.IndexFunc(names, func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) })
}

// retries are the rows of a sample that have the key of an earlier row.
type retries struct {
	count int
	// differing counts, for each column, the retries in which it is not as in that row.
	differing []int
}

func (s *sample) retries(key []int) retries {
	r, first := retries{differing: make([]int, len(s.table.Columns))}, make(map[schema.Key]int, s.Rows)
	for row, k := range s.AppendKeys(nil, key) {
		earlier, seen := first[k]
		if !seen {
			first[k] = row
			continue
		}
		r.count++
		for i := range r.differing {
			if v := s.Column(i); v.Null(row) != v.Null(earlier) || !v.Null(row) && !bytes.Equal(v.Value(row), v.Value(earlier)) {
				r.differing[i]++
			}
		}
	}
	return r
}

// canBeKey reports whether a column is filled, and repeats rarely or only where most of the row
// does. The id of a user or a session does not: as a key, it would merge different events.
func (s *sample) canBeKey(column int) (repeats int, can bool) {
	c := s.table.Columns[column]
	if c.Type.Kind != schema.String && c.Type.Kind != schema.BigInt || 10*len(s.values(column, s.Rows)) < 9*s.Rows {
		return 0, false
	}
	r, differing := s.retries([]int{column}), 0
	for _, n := range r.differing {
		differing += n
	}
	alike := 2*differing <= r.count*(len(r.differing)-1)
	switch rank(keyNames, c.Name) {
	case 0:
		return r.count, true
	case 1:
		return r.count, 20*r.count <= s.Rows || alike
	case len(keyNames) - 1:
		return r.count, alike && 10*r.count <= s.Rows && !timeName.MatchString(c.Name)
	}
	return r.count, 20*r.count <= s.Rows || alike && 2*r.count <= s.Rows
}

func (p *proposer) chooseKey(s *sample) error {
	for want := range keyNames {
		best, fewest := "", s.Rows
		for i, c := range s.table.Columns {
			if rank(keyNames, c.Name) != want {
				continue
			}
			if repeats, can := s.canBeKey(i); can && repeats < fewest {
				best, fewest = c.Name, repeats
			}
		}
		if best != "" {
			p.set("dedup.key", best, "")
			return nil
		}
	}
	return &config.Error{Problem: "no column tells the sampled rows apart: name the key with --key, from " + strings.Join(s.table.Columns.Names(), ", ")}
}

// chooseRoles takes for order_by the time that is named like one of arrival, or else moves most between copies.
func (p *proposer) chooseRoles(s *sample) error {
	if !p.given("dedup.key") {
		if err := p.chooseKey(s); err != nil {
			return err
		}
	}
	feed, err := p.feed()
	if err != nil {
		return err
	}
	var key, times []int
	for i, c := range s.table.Columns {
		kind, named := c.Type.Kind, timeName.MatchString(c.Name)
		if slices.ContainsFunc(feed.Dedup.Key, func(name string) bool { return schema.ColumnName(name) == c.Name }) {
			key = append(key, i)
		} else if kind == schema.Timestamp || kind == schema.Date || kind == schema.BigInt && named {
			times = append(times, i)
		}
	}
	if len(key) != len(feed.Dedup.Key) {
		return feed.Wrong("dedup.key", "the columns are %s", strings.Join(s.table.Columns.Names(), ", "))
	}
	orderBy, why := "", "none, so the copy read last wins"
	if len(times) > 0 {
		differing, columns := s.retries(key).differing, s.table.Columns
		best := slices.MinFunc(times, func(a, b int) int {
			return cmp.Or(rank(orderNames, columns[a].Name)-rank(orderNames, columns[b].Name), differing[b]-differing[a],
				int(columns[b].Type.Kind)-int(columns[a].Type.Kind))
		})
		orderBy, why = columns[best].Name, "of an event's copies, the one with the greatest wins"
	}
	undated := slices.ContainsFunc(p.drops, isUndated) && !p.given("partition_from")
	if undated && orderBy == "" && !p.given("dedup.order_by") {
		p.noteText(s)
		return &config.Error{Problem: strings.Join(append([]string{
			"the drops are outside dt= folders, and no column is a timestamp to partition them by",
		}, p.result.Notes...), "; ")}
	}
	p.set("dedup.order_by", orderBy, why)
	return nil
}

// describeRetries only advises keep: first, since a sample cannot show that no retry will ever bring other values.
func (p *proposer) describeRetries(s *sample) {
	r := s.retries(s.table.KeyColumns())
	p.comments["dedup.key"] = fmt.Sprintf("rows that share it are one event; %.1f%% of the sample are retries", 100*float64(r.count)/float64(max(s.Rows, 1)))
	if at := s.table.Columns.Index(s.table.OrderBy); at >= 0 {
		r.differing[at] = 0
	}
	comment := "or first"
	if r.count > 0 && slices.Max(r.differing) == 0 && !p.given("dedup.keep") {
		comment = "first would spare all rewrites, if retries never bring other values"
		p.note("the %d sampled retries differ in nothing but %s, so `keep: first` would spare all rewrites of published files",
			r.count, cmp.Or(s.table.OrderBy, "their place"))
	}
	p.set("dedup.keep", "latest", comment)
}
