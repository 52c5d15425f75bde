package verify

import (
	"fmt"
	"math/big"

	"github.com/baler/baler/internal/schema"
)

// A tally sums up some records.
type tally struct {
	rows, keys int64
	lastEvent  int64
	checksum   uint64
	columns    []columnTally
}

type columnTally struct {
	schema.Column
	sum, scratch big.Int
	// min and max are as they are stored, and earliest and latest are the same for comparing.
	min, max         []byte
	earliest, latest instant
}

func newTally(c carried) tally {
	t := tally{columns: make([]columnTally, len(c))}
	for i := range c {
		t.columns[i].Column = c[i]
	}
	return t
}

// countKey counts an event unless it was the last to be counted.
func (t *tally) countKey(event int64) (counted bool) {
	if counted = t.lastEvent != event; counted {
		t.keys, t.lastEvent = t.keys+1, event
	}
	return counted
}

func (t *tally) add(r record) {
	t.rows, t.checksum = t.rows+1, t.checksum+r.digest()
	var value []byte
	for i, values := 0, []byte(r[headerSize:]); i < len(t.columns); i++ {
		if value, values = nextValue(values); value == nil {
			continue
		}
		switch c := &t.columns[i]; {
		case c.Type.Kind == schema.Timestamp:
			c.span(value)
		case c.Type.Kind != schema.Decimal:
		case int8(value[0]) < 0:
			c.sum.Add(&c.sum, schema.Unscaled(value))
		default: // the same, with nothing allocated
			c.sum.Add(&c.sum, c.scratch.SetBytes(value))
		}
	}
}

// span widens the column's times to take in one more.
func (c *columnTally) span(value []byte) {
	at := instant{rest: int64(le.Uint64(value))}
	if !c.Type.Micros {
		at.day = int32(le.Uint32(value[8:]))
	}
	if c.min == nil || at.before(c.earliest) {
		c.min, c.earliest = append(c.min[:0], value...), at
	}
	if c.max == nil || c.latest.before(at) {
		c.max, c.latest = append(c.max[:0], value...), at
	}
}

// An instant orders the timestamps of one column. Those that count microseconds have no day.
type instant struct {
	day  int32
	rest int64
}

func (a instant) before(b instant) bool { return a.day < b.day || a.day == b.day && a.rest < b.rest }

// merge leaves the keys, since two tallies may share some.
func (t *tally) merge(other *tally) {
	t.rows, t.checksum = t.rows+other.rows, t.checksum+other.checksum
	for i := range t.columns {
		c, o := &t.columns[i], &other.columns[i]
		if c.sum.Add(&c.sum, &o.sum); o.min != nil {
			c.span(o.min)
			c.span(o.max)
		}
	}
}

func (t *tally) side() Side {
	s := Side{
		Rows: t.rows, Keys: t.keys, DuplicateShare: float64(t.rows-t.keys) / float64(max(t.rows, 1)),
		Sums: map[string]string{}, Times: map[string]Span{}, Checksum: fmt.Sprintf("%016x", t.checksum),
	}
	for i := range t.columns {
		if c := &t.columns[i]; c.Type.Kind == schema.Decimal {
			s.Sums[c.Name] = c.Type.FormatDecimal(&c.sum)
		} else if c.min != nil {
			s.Times[c.Name] = Span{c.Type.Format(c.min), c.Type.Format(c.max)}
		}
	}
	return s
}
