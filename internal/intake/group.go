package intake

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/storage"
)

// A group is some drops that are read in the background, and committed together.
type group struct {
	drops    []ingest.Drop
	readings []reading
	// spools has one for each lane that reads the group.
	spools []*buffer.Spool
	// started counts the drops that the lanes have taken up. They take up no more once halted is set.
	started atomic.Int64
	halted  atomic.Bool
	cancel  context.CancelFunc
	done    sync.WaitGroup
}

// read takes up one drop after another, and none after one has failed.
func (g *group) read(ctx context.Context, w *worker) {
	for !g.halted.Load() {
		i := int(g.started.Add(1)) - 1
		if i >= len(g.drops) {
			return
		}
		if err := panics.CatchFunc(func() { g.readings[i] = w.read(ctx, g.drops[i]) }); err != nil {
			g.readings[i].err = SpoolError{err} // the spool may be half written, so nothing in it is committed
		}
		if g.readings[i].err != nil {
			g.halted.Store(true)
		}
	}
}

// taken counts the drops before the first failure, and returns that.
func (g *group) taken() (int, error) {
	// A drop that failed earlier must not hide a panic, since the two may share a spool.
	if at := slices.IndexFunc(g.readings, func(r reading) bool { return panics.In(r.err) }); at >= 0 {
		return 0, g.readings[at].err
	}
	if at := slices.IndexFunc(g.readings, func(r reading) bool { return r.err != nil }); at >= 0 {
		return at, g.readings[at].err
	}
	return len(g.drops), nil
}

// A queue reads groups in their order, a drop to a core.
type queue struct {
	Intake
	Options
	ahead *storage.Ahead
	// groups have not been committed. The oldest is first.
	groups []*group
	lanes  []lane
}

// A lane goes from one group straight on to the next, so that no core waits for a group's last drop.
type lane struct {
	// worker has the lane's reader. Each group gets a copy with a spool of its own.
	worker *worker
	// free is closed when the lane has done its part of the latest group.
	free chan struct{}
}

// start adds a group. Its reading stops once a lane finds that the group before it has failed.
func (q *queue) start(ctx context.Context, drops []ingest.Drop) {
	g := &group{drops: drops, readings: slices.Repeat([]reading{{err: errUnread}}, len(drops))}
	ctx, g.cancel = context.WithCancel(ctx)
	q.groups = append(q.groups, g)
	before := q.groups[max(0, len(q.groups)-2)]
	for i := range min(cmp.Or(q.Readers, runtime.GOMAXPROCS(0)), len(drops)) {
		w, free, freeAgain := q.worker(i), q.lanes[i].free, make(chan struct{})
		g.spools, q.lanes[i].free = append(g.spools, w.spool), freeAgain
		g.done.Go(func() {
			defer close(freeAgain)
			if <-free; before.halted.Load() {
				g.halted.Store(true)
			}
			g.read(ctx, w)
		})
	}
}

// worker returns one with a lane's reader and an empty spool, for the table as it is now defined.
func (q *queue) worker(i int) *worker {
	if i == len(q.lanes) {
		q.lanes = append(q.lanes, lane{free: make(chan struct{})})
		close(q.lanes[i].free)
	}
	l := &q.lanes[i]
	if l.worker == nil || l.worker.table != q.Buffer.Table() {
		l.worker = newWorker(q.Intake, q.Options)
	}
	w := l.worker.withSpool()
	w.ahead = q.ahead
	return w
}

// release takes the oldest group out, once it is committed.
func (q *queue) release() {
	q.groups[0].cancel()
	q.groups = slices.Delete(q.groups, 0, 1)
}

// abandon stops the reading, and gives up every group. It returns their drops.
func (q *queue) abandon() (drops [][]ingest.Drop) {
	for _, g := range q.groups {
		g.cancel()
	}
	for _, g := range q.groups {
		g.done.Wait()
		for _, spool := range g.spools {
			spool.Discard()
		}
		drops = append(drops, g.drops)
	}
	q.groups, q.lanes = nil, nil // a reader that has panicked must not be used again
	return drops
}
