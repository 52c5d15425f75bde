package feed

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/schema"
)

// Drops are committed in groups, so that small ones share the cost of a sync.
const (
	groupBytes = 192 << 20
	groupDrops = 4000
)

// skipped is the failure of some drops or folders, which did not stop the others.
type skipped struct {
	first error
	count int
}

func (s skipped) Error() string {
	return fmt.Sprintf("%d drops or folders could not be read, and will be tried again; the first: %v", s.count, s.first)
}

func (s skipped) Unwrap() error { return s.first }

func isSkipped(err error) bool {
	_, is := errors.AsType[skipped](err)
	return is
}

// An intake takes drops into the buffer.
type intake struct {
	*Feed
	// live skips a drop that has changed since it was listed, where a replay takes it as it is.
	live bool
	// restores is as in buffer.Receipt.
	restores *schema.Range
	// committed is called with each group once it is durable, and can end the intake with an error.
	committed func(group []ingest.Drop) error

	skipped skipped
	workers []*worker
}

func (in *intake) take(ctx context.Context, found drops) error {
	defer func() {
		for _, w := range in.workers {
			w.spool.Discard()
		}
	}()
	var group []ingest.Drop
	var size int64
	for drop, err := range found {
		if errors.Is(err, fs.ErrPermission) {
			in.skip(err)
			continue
		}
		if err != nil {
			return err
		}
		if group, size = append(group, drop), size+drop.Size; size >= groupBytes || len(group) == groupDrops {
			if err := in.takeGroup(ctx, group); err != nil {
				return err
			}
			group, size = nil, 0
		}
	}
	return in.takeGroup(ctx, group)
}

func (in *intake) skip(err error) {
	if in.skipped.count++; in.skipped.first == nil {
		in.skipped.first = err
	}
}

// err reports what was skipped.
func (in *intake) err() error {
	if in.skipped.count == 0 {
		return nil
	}
	return in.skipped
}

// takeGroup commits drops in their order, up to the first that fails. New columns are added
// between two commits, so that they too come in the order of reading.
func (in *intake) takeGroup(ctx context.Context, group []ingest.Drop) error {
	for len(group) > 0 {
		var receipts []*buffer.Receipt
		var failure error
		readings, taken := in.readAll(ctx, group), 0
		for ; taken < len(group) && failure == nil; taken++ {
			switch r := readings[taken]; {
			case r.unreadable != nil:
				in.skip(r.unreadable)
			case r.err != nil:
				failure = r.err
			case r.receipt != nil:
				receipts = append(receipts, r.receipt)
			}
		}
		if failure != nil {
			taken--
		}
		drift, drifted := errors.AsType[*ingest.NewColumnsError](failure)
		if _, unspooled := errors.AsType[spoolError](failure); unspooled {
			return failure
		}
		if err := in.commit(receipts); err != nil {
			return err
		}
		for i, r := range readings[:taken] {
			in.report(group[i], r)
		}
		if drifted {
			failure = in.addColumns(group[taken].Path, drift.Names)
		}
		if failure == nil && taken > 0 {
			failure = in.committed(group[:taken])
		}
		if failure != nil {
			return failure
		}
		group = group[taken:]
	}
	return nil
}

// readAll reads a drop to a core. It starts none after one that fails.
func (in *intake) readAll(ctx context.Context, group []ingest.Drop) []reading {
	for len(in.workers) < min(runtime.GOMAXPROCS(0), len(group)) {
		in.workers = append(in.workers, &worker{intake: in, spool: in.buffer.NewSpool()})
	}
	readings := make([]reading, len(group))
	var started atomic.Int64
	var failed atomic.Bool
	var workers sync.WaitGroup
	for _, w := range in.workers {
		workers.Go(func() {
			for !failed.Load() {
				i := int(started.Add(1)) - 1
				if i >= len(group) {
					return
				}
				if readings[i] = w.read(ctx, group[i]); readings[i].err != nil {
					failed.Store(true)
				}
			}
		})
	}
	workers.Wait()
	return readings
}

func (in *intake) commit(receipts []*buffer.Receipt) error {
	var spools []*buffer.Spool
	for _, w := range in.workers {
		spools = append(spools, w.spool)
	}
	return in.buffer.Commit(spools, receipts)
}

// report speaks of a drop once, however many of its rows are wrong.
func (in *intake) report(drop ingest.Drop, r reading) {
	if r.rejects > 0 {
		in.log.Warn("rejects kept; see `baler rejects list`", "drop", drop.Path, "rejects", r.rejects,
			"line", r.firstReject.Line, "reason", r.firstReject.Reason)
	}
	if len(r.missing) > 0 {
		in.change(func() { in.health.drift.Missing++ })
		if in.every(warnAgain, fmt.Sprint("missing", r.missing)) {
			in.log.Warn("a drop lacks columns, which are NULL in its rows", "drop", drop.Path, "columns", r.missing)
		}
	}
}
