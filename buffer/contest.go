package buffer

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/baler/baler/internal/schema"
)

// cachedKeyBytes bounds the retries' keys that a contest keeps in memory. The rest are read again.
const cachedKeyBytes = 32 << 20

// A contest sets a partition's retries against the rows that stand for their events, be those
// buffered or published. Applying the same retries twice changes nothing, so a crash before they
// are let go does no harm.
type contest struct {
	def     *schema.Table
	reader  *spoolReader
	retries []*challengers
	cached  int
	// retried spares most events the search for their retries.
	retried filter
	set     keySet
}

// challengers are one segment of retries.
type challengers struct {
	*segment
	keys storedKeys
	// met has, for each row, the position of its event plus one, or 0 if that has not come up.
	met []uint32
}

// A match pairs the row at a position with a retry.
type match struct {
	position int
	from     *challengers
	row      int
}

func (b *Buffer) newContest(t *txn, p schema.Hour) *contest {
	c := &contest{def: b.def, reader: b.newSpoolReader()}
	for _, s := range t.segments(retries, p) {
		c.retries = append(c.retries, &challengers{segment: s})
	}
	return c
}

// each calls visit with every retry that waits.
func (c *contest) each(visit func(key schema.Key, from *challengers, row int)) (err error) {
	for _, from := range c.retries {
		stored := from.keys
		if stored == nil && len(from.Live) > 0 { // a spent segment's file may be gone
			if stored, err = c.reader.keys(from.segment); err != nil {
				return err
			}
			if c.cached < cachedKeyBytes {
				from.keys, c.cached = slices.Clone(stored), c.cached+len(stored)
			}
		}
		for row := range from.Live.rows() {
			visit(stored.key(row), from, row)
		}
	}
	return nil
}

// match finds the retries of some events, whose positions start at first. The result is in order
// of position.
func (c *contest) match(keys []schema.Key, first int) (matches []match, err error) {
	if c.retried.bits == nil {
		count := 0
		for _, from := range c.retries {
			count += from.Live.count()
		}
		c.retried.reset(min(count, RouteRows))
		if err := c.each(func(key schema.Key, _ *challengers, _ int) { c.retried.add(key.Hi) }); err != nil {
			return nil, err
		}
	}
	var suspects []schema.Key
	var positions []int
	for i, key := range keys {
		if c.retried.mayHave(key.Hi) {
			suspects, positions = append(suspects, key), append(positions, first+i)
		}
	}
	if len(suspects) == 0 {
		return nil, nil
	}
	c.set.build(suspects, nil)
	err = c.each(func(key schema.Key, from *challengers, row int) {
		if c.set.mayHave(key.Hi) {
			if at := c.set.find(key); at >= 0 {
				matches = append(matches, from.meet(row, positions[c.set.entries[at].position]))
			}
		}
	})
	slices.SortFunc(matches, func(a, b match) int { return cmp.Compare(a.position, b.position) })
	return matches, err
}

func (from *challengers) meet(row, position int) match {
	if from.met == nil {
		from.met = make([]uint32, from.Rows)
	}
	from.met[row] = uint32(position + 1)
	return match{position, from, row}
}

// settle returns the live rows of a batch, with each that a retry beats and differs from replaced.
// The first live row is at position first, and the matches must all be of these rows.
func (c *contest) settle(standing *schema.Batch, live spans, first int, matches []match) (rows []schema.Slice, changed bool, err error) {
	events := make([]int, len(matches))
	for i, span, start := 0, 0, first; i < len(matches); i++ {
		for ; matches[i].position-start >= live[span][1]-live[span][0]; span++ {
			start += live[span][1] - live[span][0]
		}
		events[i] = live[span][0] + matches[i].position - start
	}
	winners, winner, err := c.winners(standing, events, matches)
	if err != nil {
		return nil, false, err
	}
	beaten := slices.Sorted(maps.Keys(winner))
	for _, span := range live {
		for ; len(beaten) > 0 && beaten[0] < span[1]; beaten = beaten[1:] {
			if row := beaten[0]; !c.equal(standing, row, winners, winner[row]) {
				rows = extend(extend(rows, standing, span[0], row), winners, winner[row], winner[row]+1)
				span[0], changed = row+1, true
			}
		}
		rows = extend(rows, standing, span[0], span[1])
	}
	return rows, changed, nil
}

func extend(rows []schema.Slice, b *schema.Batch, from, to int) []schema.Slice {
	if last := len(rows) - 1; last >= 0 && rows[last].Batch == b && rows[last].To == from {
		rows[last].To = to
	} else if from < to {
		rows = append(rows, schema.Slice{Batch: b, From: from, To: to})
	}
	return rows
}

// winners plays the matches in the order of reading; events are their rows in standing. It returns
// copies of the retries that won, and for each beaten row the copy that won last.
func (c *contest) winners(standing *schema.Batch, events []int, matches []match) (winners *schema.Batch, winner map[int]int, err error) {
	order := make([]int, len(matches))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		a, b := matches[i], matches[j]
		return cmp.Or(cmp.Compare(a.from.Seq, b.from.Seq), bytes.Compare(a.from.Piece, b.from.Piece), cmp.Compare(a.row, b.row))
	})
	winners, winner = schema.NewBatch(c.def.Columns), map[int]int{}
	orderBy, hour := c.def.Columns.Index(c.def.OrderBy), c.def.Columns.Index(schema.HourColumn)
	var loaded *challengers
	var retried *schema.Batch
	for _, i := range order {
		m, event := matches[i], events[i]
		if m.from != loaded {
			if retried, err = c.reader.rows(m.from.segment); err != nil {
				return nil, nil, err
			}
			loaded = m.from
		}
		best, bestRow := standing, event
		if row, beaten := winner[event]; beaten {
			best, bestRow = winners, row
		}
		lead := 0
		if orderBy >= 0 {
			lead = c.compare(orderBy, retried, m.row, best, bestRow)
		}
		if c.def.KeepFirst || lead < 0 || lead == 0 && m.from.Outdated {
			continue
		}
		for column := range winners.Vectors {
			if column == hour { // a retry never moves an event
				winners.Vectors[column].AppendFrom(standing.Column(column), event)
			} else {
				winners.Vectors[column].AppendFrom(retried.Column(column), m.row)
			}
		}
		winner[event] = winners.Rows
		winners.Rows++
	}
	return winners, winner, nil
}

// compare orders two rows by a column, NULL first.
func (c *contest) compare(column int, a *schema.Batch, i int, b *schema.Batch, j int) int {
	x, y := a.Column(column), b.Column(column)
	switch {
	case x.Null(i) && y.Null(j):
		return 0
	case x.Null(i):
		return -1
	case y.Null(j):
		return 1
	default:
		return c.def.Columns[column].Type.Compare(x.Value(i), y.Value(j))
	}
}

func (c *contest) equal(a *schema.Batch, i int, b *schema.Batch, j int) bool {
	for column := range c.def.Columns {
		x, y := a.Column(column), b.Column(column)
		if x.Null(i) != y.Null(j) || !x.Null(i) && !bytes.Equal(x.Value(i), y.Value(j)) {
			return false
		}
	}
	return true
}

// release lets go of the retries of the events before a position, all of an event's at once.
func (c *contest) release(t *txn, before int) {
	for _, from := range c.retries {
		if from.met == nil {
			continue
		}
		var waiting spans
		for row := range from.Live.rows() {
			if from.met[row] == 0 || int(from.met[row]) > before {
				waiting.add(row)
			}
		}
		if waiting.count() < from.Live.count() {
			t.keepRows(from.segment, waiting)
			from.Live = waiting
		}
	}
}
