package buffer

import (
	"bytes"
	"maps"
	"slices"

	"github.com/baler/baler/internal/schema"
)

// challengers are the best retries of the events in one batch of standing rows. An event is known
// by its row in that batch.
type challengers struct {
	ranking
	// rows holds the best retries and some that they have beaten, and origins has an entry for each.
	rows    *schema.Batch
	origins []origin
	// best maps an event to its retry in rows.
	best map[int]int
}

type origin struct {
	event    int
	outdated bool
}

func newChallengers(def *schema.Table) *challengers {
	return &challengers{ranking: newRanking(def), rows: schema.NewBatch(def.Columns), best: map[int]int{}}
}

func (c *challengers) rank(row int) rank { return c.of(c.rows, row, c.origins[row].outdated) }

// offer keeps a retry if it is its event's best so far. An event's retries must come in the order
// of reading. However many they are, at most two rows are held for each event.
func (c *challengers) offer(event int, from *schema.Batch, row int, outdated bool) {
	if held, found := c.best[event]; found && !c.beats(c.of(from, row, outdated), c.rank(held)) {
		return
	}
	c.best[event], c.origins = c.rows.Rows, append(c.origins, origin{event, outdated})
	c.rows.AppendRow(from, row)
	if c.rows.Rows > 2*len(c.best) {
		c.dropBeaten()
	}
}

func (c *challengers) dropBeaten() {
	rows, origins := schema.NewBatch(c.def.Columns), c.origins[:0]
	for row, o := range c.origins {
		if c.best[o.event] == row {
			c.best[o.event], origins = rows.Rows, append(origins, o)
			rows.AppendRow(c.rows, row)
		}
	}
	c.rows, c.origins = rows, origins
}

// settle returns the live standing rows, with each that a retry beats and differs from replaced.
// A standing row counts as read before its retries.
func (c *challengers) settle(standing *schema.Batch, live spans, outdated bool) (rows []schema.Slice, changed bool) {
	c.inherit(standing)
	retried := slices.Sorted(maps.Keys(c.best))
	for _, span := range live {
		for ; len(retried) > 0 && retried[0] < span[1]; retried = retried[1:] {
			event, retry := retried[0], c.best[retried[0]]
			if c.beats(c.rank(retry), c.of(standing, event, outdated)) && !c.equal(retry, standing, event) {
				rows = extend(extend(rows, standing, span[0], event), c.rows, retry, retry+1)
				span[0], changed = event+1, true
			}
		}
		rows = extend(rows, standing, span[0], span[1])
	}
	return rows, changed
}

// inherit gives each retry its event's hour, because a retry never moves an event. It also keeps what
// another engine has put in its own columns, where the retry has nothing.
func (c *challengers) inherit(standing *schema.Batch) {
	for i, column := range c.def.Columns {
		isHour := column.Name == schema.HourColumn
		if !isHour && !c.def.OfOthers(column.Name) {
			continue
		}
		values := schema.NewBatch(c.def.Columns[i : i+1]).Vectors[0]
		for row, o := range c.origins {
			if own := c.rows.Column(i); isHour || own.Null(row) {
				values.AppendFrom(standing.Column(i), o.event)
			} else {
				values.AppendFrom(own, row)
			}
		}
		c.rows.Vectors[i] = values
	}
}

func (c *challengers) equal(retry int, standing *schema.Batch, event int) bool {
	for column := range c.def.Columns {
		x, y := c.rows.Column(column), standing.Column(column)
		if x.Null(retry) != y.Null(event) || !x.Null(retry) && !bytes.Equal(x.Value(retry), y.Value(event)) {
			return false
		}
	}
	return true
}

func extend(rows []schema.Slice, b *schema.Batch, from, to int) []schema.Slice {
	if last := len(rows) - 1; last >= 0 && rows[last].Batch == b && rows[last].To == from {
		rows[last].To = to
	} else if from < to {
		rows = append(rows, schema.Slice{Batch: b, From: from, To: to})
	}
	return rows
}
