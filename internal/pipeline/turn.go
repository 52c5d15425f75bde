package pipeline

import (
	"context"
	"sync/atomic"
)

// A Turn is a lock that is handed on in the order of asking. So a holder that gives it up and asks
// again lets all who wait go first.
type Turn struct {
	held    chan struct{}
	waiting atomic.Int32
}

// NewTurn returns one that nobody holds.
func NewTurn() *Turn { return &Turn{held: make(chan struct{}, 1)} }

// Take fails only if ctx ends first.
func (t *Turn) Take(ctx context.Context) error {
	t.waiting.Add(1)
	defer t.waiting.Add(-1)
	select {
	case t.held <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *Turn) take() { _ = t.Take(context.Background()) }

// Give ends the holder's turn.
func (t *Turn) Give() { <-t.held }

// Wanted reports whether anyone waits.
func (t *Turn) Wanted() bool { return t.waiting.Load() > 0 }
