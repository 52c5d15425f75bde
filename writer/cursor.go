package writer

import (
	"iter"

	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/schema"
)

// Rows yields a partition's new events, without the first skip of them. Each call gives the same
// rows in the same order. It is ranged over by another goroutine than the one that calls the Journal.
type Rows func(skip int) iter.Seq2[schema.Slice, error]

// groupMemory caps a row group before encoding, and so the memory of whoever writes or reads it.
const groupMemory = 72 << 20

// A cursor is a place in Rows that can look ahead and go back.
type cursor struct {
	rows  Rows
	at    int
	ahead []schema.Slice
	err   error
	// A goroutine reads on while the rows before are encoded.
	fetched chan fetched
	stop    chan struct{}
}

// fetchAhead batches keep the encoders busy, and are up to three quarters of a row group.
const fetchAhead = 14

// fetched are slices that take about a batch's memory, or the error that ended them.
type fetched struct {
	rows []schema.Slice
	err  error
}

func (c *cursor) seek(at int) {
	c.close()
	c.at, c.ahead, c.err = at, nil, nil
	c.fetched, c.stop = make(chan fetched, fetchAhead), make(chan struct{})
	go fetch(c.rows(at), c.fetched, c.stop)
}

func fetch(rows iter.Seq2[schema.Slice, error], out chan<- fetched, stop <-chan struct{}) {
	defer close(out)
	var next fetched
	send := func() bool {
		select {
		case out <- next:
			next = fetched{}
			return true
		case <-stop:
			return false
		}
	}
	failure := panics.Catch(func() error {
		memory := 0
		for s, err := range rows {
			if err != nil {
				return err
			}
			next.rows = append(next.rows, s)
			if memory += weight(s); memory >= 2<<20 {
				if memory = 0; !send() {
					return nil
				}
			}
		}
		return nil
	})
	next.err = failure
	send()
}

// vectorBytes is about what a column of a batch takes beside its values. It matters where drops have only a few rows.
const vectorBytes = 256

func weight(s schema.Slice) int { return (s.Size() + vectorBytes*len(s.Vectors)) * s.Len() / s.Rows }

// close returns once the goroutine has ended.
func (c *cursor) close() {
	if c.stop != nil {
		close(c.stop)
		for range c.fetched {
		}
	}
}

// peek returns the next n rows. It returns fewer at the end or at groupMemory, but never none
// before the end.
func (c *cursor) peek(n int) ([]schema.Slice, error) {
	var rows []schema.Slice
	for i, memory := 0, 0; n > 0 && memory < groupMemory; i++ {
		for i == len(c.ahead) {
			next, more := <-c.fetched
			if !more {
				return rows, c.err
			}
			c.ahead, c.err = append(c.ahead, next.rows...), next.err
		}
		s := c.ahead[i]
		s.To = min(s.To, s.From+n)
		rows = append(rows, s)
		n -= s.Len()
		memory += weight(s)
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
			if s.Spent != nil {
				s.Spent()
			}
			*s, c.ahead = schema.Slice{}, c.ahead[1:]
		}
	}
}

func (c *cursor) more() (bool, error) {
	rows, err := c.peek(1)
	return len(rows) > 0, err
}
