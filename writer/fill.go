package writer

import (
	"math"

	"github.com/baler/baler/internal/parquet"
	"github.com/baler/baler/internal/schema"
)

const (
	// groupBytes is small enough for a correction to encode little, and large enough to scan well.
	groupBytes = 24e6
	// tolerance is how near to its aim a file is cut.
	tolerance     = 0.03
	usualRowBytes = 100
)

// fill adds rows to a draft until it has about aim bytes, or they run out. Any rows in carried go
// in first, whatever their size.
func (f *flush) fill(d *draft, carried []schema.Slice, c *cursor, aim float64) error {
	return f.beside(func() error { return f.addGroups(d, carried, c, aim) })
}

func (f *flush) addGroups(d *draft, carried []schema.Slice, c *cursor, aim float64) error {
	for {
		if err := f.ctx.Err(); err != nil {
			return err
		}
		room, slack := aim-float64(d.size()), aim*tolerance
		if room < slack && d.groups.Rows > 0 && carried == nil {
			return nil
		}
		least := 0
		if d.groups.Rows == 0 && carried == nil {
			least = 1
		}
		g, n, err := f.nextGroup(carried, c, least, room, slack)
		if err != nil || g == nil {
			return err
		}
		if err := d.add(g); err != nil {
			return err
		}
		c.advance(n)
		d.added += n
		carried = nil
	}
}

// nextGroup encodes carried and the next n rows, with n chosen so that the group is of the usual
// size or takes the room that is left. Only encoding tells a size, so it guesses from the last
// group and searches if the guess was wrong. The group is nil if it would be empty.
func (f *flush) nextGroup(carried []schema.Slice, c *cursor, least int, room, slack float64) (g *parquet.Group, n int, err error) {
	want, fits, tooMany := min(room, groupBytes), least, math.MaxInt
	enough := room - slack
	if room > groupBytes {
		enough = groupBytes / 2
	}
	if f.rowBytes == 0 {
		if f.rowBytes, err = guessRowBytes(c); err != nil {
			return nil, 0, err
		}
	}
	for try := 0; ; try++ {
		n = int(want/f.rowBytes) - schema.CountRows(carried)
		if try > 2 && tooMany < math.MaxInt {
			n = (fits + tooMany) / 2
		}
		n = max(min(max(n, fits+1), tooMany-1), fits)
		rows, err := c.peek(n)
		if err != nil || len(rows)+len(carried) == 0 {
			return nil, 0, err
		}
		exhausted := schema.CountRows(rows) < n
		n = schema.CountRows(rows)
		if g, err = f.encode(append(carried, rows...)); err != nil {
			return nil, 0, err
		}
		size := float64(g.Size())
		f.rowBytes = size / float64(g.Rows)
		switch {
		case size > room+slack && n > fits:
			tooMany = n
		case size < enough && !exhausted && n+1 < tooMany:
			fits = n
		default:
			return g, n, nil
		}
	}
}

// guessRowBytes takes wide rows not to compress, so that the first group is not too large for memory.
func guessRowBytes(c *cursor) (float64, error) {
	first, err := c.peek(1)
	if len(first) == 0 || first[0].Size()/first[0].Rows < 10*usualRowBytes {
		return usualRowBytes, err
	}
	return float64(first[0].Size() / first[0].Rows), err
}
