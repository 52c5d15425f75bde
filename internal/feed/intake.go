package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// Drops are committed in groups, so that small ones share the cost of a sync.
const (
	maxGroupBytes = 116 << 20
	maxGroupDrops = 4000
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
	// source and groupDrops, if they are set, stand for landingFS and maxGroupDrops.
	source     storage.FS
	groupDrops int
	// live skips a drop that has changed since it was listed, where a replay takes it as it is.
	live bool
	// restores is as in buffer.Receipt.
	restores *schema.Range
	// retries reads a drop that was a reject as a whole, even if it has not changed.
	retries bool
	// rowsRead, if it is set, gets the number of rows of each reading, by source.
	rowsRead map[string]int
	// committed is called with each group once it is durable, and can end the intake with an error.
	committed func(group []ingest.Drop) error

	skipped skipped
	// open are the hours of the drops that their writers had not closed.
	open []schema.Hour
	// idle are workers that no group is using.
	idle []*worker
}

// take reads each group while the one before it is committed and flushed.
func (in *intake) take(ctx context.Context, found drops) error {
	var reading *group
	defer func() { reading.abandon() }()
	for drops, err := range in.groups(found) {
		if err != nil {
			return cmp.Or(in.finish(ctx, reading), err)
		}
		reading.wait()
		read := reading
		if reading = nil; read.failed() { // nothing may go ahead of the failure, or be read with too few columns
			if err := in.finish(ctx, read); err != nil {
				return err
			}
			read = nil
		}
		reading = in.start(ctx, drops)
		if err := in.finish(ctx, read); err != nil {
			return err
		}
	}
	return in.finish(ctx, reading)
}

func (in *intake) groups(found drops) iter.Seq2[[]ingest.Drop, error] {
	return func(yield func([]ingest.Drop, error) bool) {
		var drops []ingest.Drop
		var size int64
		for drop, err := range found {
			switch {
			case ingest.Skippable(err):
				in.skip(err)
				continue
			case err != nil:
				if len(drops) == 0 || yield(drops, nil) {
					yield(nil, err)
				}
				return
			}
			if drops, size = append(drops, drop), size+drop.Size; size >= in.groupBytes() || len(drops) == cmp.Or(in.groupDrops, maxGroupDrops) {
				if !yield(drops, nil) {
					return
				}
				drops, size = nil, 0
			}
		}
		if len(drops) > 0 {
			yield(drops, nil)
		}
	}
}

// groupBytes keeps the two groups under way well within the buffer's budget.
func (in *intake) groupBytes() int64 { return min(maxGroupBytes, int64(in.cfg.Flush.MaxBuffer)/4) }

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

// finish commits a group's drops in their order, up to the first that fails. New columns are added
// between two commits, so that they too come in the order of reading.
func (in *intake) finish(ctx context.Context, g *group) error {
	defer func() { g.abandon() }()
	for g != nil {
		g.wait()
		taken, failure := g.taken()
		if _, unspooled := errors.AsType[spoolError](failure); unspooled {
			return failure
		}
		if err := in.commit(g, taken); err != nil {
			return err
		}
		if drift, drifted := errors.AsType[*ingest.NewColumnsError](failure); drifted {
			failure = in.addColumns(g.drops[taken].Path, drift.Names)
		} else if errors.Is(failure, errGroupFull) {
			failure = nil
		}
		if failure == nil && !in.live { // a sidecar's pass sees to this itself, as its table may be away
			failure = in.storeRejectsIfFull()
		}
		if failure == nil && taken > 0 {
			failure = in.committed(g.drops[:taken])
		}
		if failure != nil || taken == len(g.drops) {
			return failure
		}
		g = in.start(ctx, g.drops[taken:])
	}
	return nil
}

func (in *intake) commit(g *group, taken int) error {
	var receipts []*buffer.Receipt
	var spools []*buffer.Spool
	for _, r := range g.readings[:taken] {
		if r.receipt != nil {
			receipts = append(append(receipts, r.parts...), r.receipt)
		}
	}
	for i := 0; in.rowsRead != nil && i < len(receipts); i++ {
		source := string(receipts[i].Record.Source())
		in.rowsRead[source] = max(in.rowsRead[source], receipts[i].Rows())
	}
	for _, w := range g.workers {
		spools = append(spools, w.spool)
	}
	if err := in.buffer.Commit(spools, receipts); err != nil {
		return err
	}
	in.idle, g.workers = append(in.idle, g.workers...), nil
	for i, r := range g.readings[:taken] {
		in.report(g.drops[i], r)
	}
	return nil
}

// report speaks of a drop once, however many of its rows are wrong.
func (in *intake) report(drop ingest.Drop, r reading) {
	if r.unreadable != nil {
		in.skip(r.unreadable)
	}
	if r.open && drop.Dated {
		in.open = append(in.open, drop.Period.From)
	}
	if r.wasCut {
		in.log.Warn("a drop has grown since its unfinished last line was read; if that cut a key or keep is first, `baler verify` finds the row", "drop", drop.Path)
	}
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
