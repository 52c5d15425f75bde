package parquet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/baler/baler/internal/schema"
)

const readAhead = 256 << 10

// A cursor is a place in one column of a Scan.
type cursor struct {
	scan   *Scan
	column schema.Column
	// leaf is -1 if the file lacks the column.
	leaf int
	// convert is nil if the stored type is not the table's. If it narrows, it gives nil for a value that does not fit.
	convert func(stored []byte) []byte
	narrows bool
	// asStored means that convert changes nothing.
	asStored bool

	// pages decode the stored row group that ends at end, and have come to the row at.
	pages   *Column
	at, end int
}

func (s *Scan) newCursor(column schema.Column) cursor {
	c, leaves := cursor{scan: s, column: column}, s.footer.Leaves
	is := func(l Leaf) bool { return strings.EqualFold(l.Path[0], column.Name) }
	if id := s.source.FieldIDs[column.Name]; id != 0 {
		is = func(l Leaf) bool { return int(l.FieldID) == id }
	}
	if c.leaf = slices.IndexFunc(leaves, is); c.leaf < 0 {
		return c
	}
	c.asStored = isStoredAs(leaves[c.leaf], column.Type)
	if c.convert = converter(leaves[c.leaf], column.Type); c.convert == nil && s.source.FieldIDs != nil {
		c.convert, c.narrows = narrower(leaves[c.leaf], column.Type), true
	}
	return c
}

// A typeError is about values that the table's type cannot hold. It is an ErrFrozen too.
type typeError string

func (e typeError) Error() string { return string(e) }

func (typeError) Is(target error) bool { return target == ErrFrozen }

// read appends the rows from one position up to another, but for the deleted ones.
func (c *cursor) read(v *schema.Vector, from, to int) error {
	deleted := c.scan.deletedAmong(from, to)
	if c.leaf < 0 {
		for range to - from - len(deleted) {
			v.AppendNull()
		}
		return nil
	}
	misfit := false
	visit := func(cell Cell) {
		switch {
		case c.at < from:
		case len(deleted) > 0 && deleted[0] == int64(c.at):
			deleted = deleted[1:]
		case cell.Value == nil:
			v.AppendNull()
		default:
			value := c.convert(cell.Value)
			misfit = misfit || value == nil
			v.Append(value)
		}
		c.at++
	}
	for ; c.convert != nil && from < to; from = c.at {
		err := c.seek(from)
		if err == nil && c.asStored && c.at == from && len(deleted) == 0 {
			c.at = min(to, c.end)
			err = c.pages.appendTo(v, c.at-from)
		} else if err == nil {
			err = c.pages.Read(int64(min(to, c.end)-c.at), visit)
		}
		if err != nil {
			c.pages = nil
			return fmt.Errorf("column %s: %w", c.column.Name, err)
		}
	}
	if c.convert == nil || misfit {
		return typeError(fmt.Sprintf("its column %s is %s, and the table's is %s", c.column.Name, declared(c.scan.footer.Leaves[c.leaf]), c.column.Type))
	}
	return nil
}

// seek sees to it that the pages are those of a row's group, and have not passed it.
func (c *cursor) seek(row int) (err error) {
	if c.pages != nil && c.at <= row && row < c.end {
		return nil
	}
	next, _ := slices.BinarySearch(c.scan.firsts, row+1)
	c.at, c.end = c.scan.firsts[next-1], c.scan.firsts[next]
	c.pages, err = c.scan.footer.Column(next-1, c.leaf, min(readAhead, 8<<20/len(c.scan.cursors)))
	return err
}
