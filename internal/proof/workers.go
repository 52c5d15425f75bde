package proof

import (
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/baler/baler/internal/spill"
)

// inParallel does the jobs from 0 up to count, until one fails. Each goroutine calls newWorker
// once, so that a worker can reuse its memory. One worker does the jobs in order.
func inParallel(ctx context.Context, workers, count int, newWorker func() func(ctx context.Context, job int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range min(workers, count) {
		group.Go(func() error {
			work := newWorker()
			for ctx.Err() == nil {
				job := int(taken.Add(1)) - 1
				if job >= count {
					return nil
				}
				if err := work(ctx, job); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

// stopsProof reports whether an error is no fault of the drop or file that was being read.
func stopsProof(ctx context.Context, err error) bool {
	_, unspilled := errors.AsType[*spill.WriteError](err)
	return unspilled || err != nil && ctx.Err() != nil
}
