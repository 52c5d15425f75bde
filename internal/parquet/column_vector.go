package parquet

import (
	"bytes"

	"github.com/baler/baler/internal/schema"
)

// appendTo adds the next rows of a column that is not nested to a vector. That is packed if the column's dictionary is small.
func (c *Column) appendTo(v *schema.Vector, rows int) error {
	var values [256][]byte
	var known repeats
	end := v.Len() + rows
	packs := end <= schema.MaxCodes
	for rows > 0 {
		if _, err := c.peek(); err != nil {
			return err
		}
		n := min(rows, len(c.definitions), len(values))
		entries := len(c.values.dictionary)
		switch packs = packs && entries > 0 && !schema.TooVaried(entries, end); {
		case packs:
			known.appendPacked(v, c, n)
		case entries == 0 && c.values.offsets == nil && bytes.Count(c.definitions[:n], []byte{c.MaxDefinition}) == n:
			c.repetitions, c.definitions, c.values.flat = c.repetitions[n:], c.definitions[n:], v.TakePlain(c.values.flat, n)
		default:
			c.takeValues(values[:n])
			v.AppendAll(values[:n])
		}
		rows -= n
	}
	return nil
}

// takeValues fills a slice with the next values. The page in hand must have as many.
func (c *Column) takeValues(into [][]byte) {
	values := c.values
	for i, definition := range c.definitions[:len(into)] {
		if definition == c.MaxDefinition {
			into[i] = values.next()
		} else {
			into[i] = nil
		}
	}
	c.repetitions, c.definitions, c.values = c.repetitions[len(into):], c.definitions[len(into):], values
}

// repeats tell which rows of a vector have the entries of one column's dictionary.
type repeats struct {
	// firsts has, for NULL and then for each entry, the first row that had it plus one, or else 0.
	firsts, again []uint16
}

// appendPacked takes the next n rows of the page in hand, which has codes.
func (r *repeats) appendPacked(v *schema.Vector, c *Column, n int) {
	if r.firsts == nil {
		r.firsts = make([]uint16, 1+len(c.values.dictionary))
	}
	v.StartPacking()
	codes, dictionary, again, size := c.values.codes, c.values.dictionary, r.again[:0], 0
	for _, definition := range c.definitions[:n] {
		place, value := 0, []byte(nil)
		if definition == c.MaxDefinition {
			place, value, codes = 1+int(codes[0]), dictionary[codes[0]], codes[1:]
		}
		if first := r.firsts[place]; first > 0 {
			again, size = append(again, first-1), size+len(value)
			continue
		}
		v.AppendAgain(again, size)
		if again, size = again[:0], 0; place == 0 {
			v.AppendNull()
		} else {
			v.Append(value)
		}
		r.firsts[place] = uint16(v.Len())
	}
	v.AppendAgain(again, size)
	c.repetitions, c.definitions, c.values.codes, r.again = c.repetitions[n:], c.definitions[n:], codes, again
}
