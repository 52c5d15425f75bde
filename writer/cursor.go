package writer

import (
	"iter"

	"github.com/baler/baler/internal/schema"
)

// Rows yields a partition's new events, without the first skip of them. Each call gives the same
// rows in the same order.
type Rows func(skip int) iter.Seq2[schema.Slice, error]

// groupMemory caps a row group before encoding, and so the memory of whoever writes or reads it.
const groupMemory = 72 << 20

// A cursor is a place in Rows that can look ahead and go back.
type cursor struct {
	rows  Rows
	at    int
	ahead []schema.Slice
	next  func() (schema.Slice, error, bool)
	stop  func()
}

func (c *cursor) seek(at int) {
	c.close()
	c.at, c.ahead = at, nil
	c.next, c.stop = iter.Pull2(c.rows(at))
}

func (c *cursor) close() {
	if c.stop != nil {
		c.stop()
	}
}

// peek returns the next n rows. It returns fewer at the end or at groupMemory, but never none
// before the end.
func (c *cursor) peek(n int) ([]schema.Slice, error) {
	var rows []schema.Slice
	for i, memory := 0, 0; n > 0 && memory < groupMemory; i++ {
		if i == len(c.ahead) {
			s, err, ok := c.next()
			if err != nil || !ok {
				return rows, err
			}
			c.ahead = append(c.ahead, s)
		}
		s := c.ahead[i]
		s.To = min(s.To, s.From+n)
		rows = append(rows, s)
		n -= s.Len()
		memory += s.Size() * s.Len() / s.Rows
	}
	return rows, nil
}

func (c *cursor) advance(n int) {
	c.at += n
	for n > 0 {
		s := &c.ahead[0]
		taken := min(n, s.Len())
		s.From += taken
		n -= taken
		if s.Len() == 0 {
			*s, c.ahead = schema.Slice{}, c.ahead[1:]
		}
	}
}

func (c *cursor) more() (bool, error) {
	rows, err := c.peek(1)
	return len(rows) > 0, err
}
