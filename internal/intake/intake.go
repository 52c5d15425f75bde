// Package intake reads drops into the buffer, a drop to a core.
package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/internal/storage"
)

// Drops are committed in groups, so that small ones share the cost of a sync.
const (
	maxGroupBytes = 116 << 20
	maxGroupDrops = 4000
)

// CheckOfRejects names the task that is made due when a drop may have corrected some.
const CheckOfRejects = "check of rejects"

// Drops can be ranged over more than once.
type Drops = iter.Seq2[ingest.Drop, error]

// An Intake is the way from a landing area into a buffer.
type Intake struct {
	*stage.Common
	Config  *config.Feed
	Landing storage.FS
	Buffer  *buffer.Buffer
	// AddColumns gives the table the columns that a drop has and it lacks.
	AddColumns func(ctx context.Context, drop string, names []string) error
}

// Options say how one call of Take reads.
type Options struct {
	// GroupDrops, unless it is 0, is the most drops in a commit.
	GroupDrops int
	// FarAhead reads on for several groups while one is committed. It keeps the cores busy if Committed takes long.
	FarAhead bool
	// AsListed skips a drop that has changed since it was listed, where otherwise it is taken as it is.
	AsListed bool
	// Restores reads every drop from its start once more, for the partitions in a range alone.
	Restores *schema.Range
	// Retries reads a drop that was a reject as a whole, even if it has not changed.
	Retries bool
	// Received, if it is set, is told of each reading once that is durable.
	Received func(*buffer.Receipt)
	// Refused, if it is set, is told of each object that its store will not give out.
	Refused func(drop ingest.Drop, cause error)
	// Committed is called with each group once it is durable, and can end the intake with an error.
	Committed func(group []ingest.Drop) error
}

// Left is what a call of Take has had to leave for later.
type Left struct {
	// Skipped is nil or a stage.Skipped.
	Skipped error
	// Open are the hours of the drops that their writers had not closed.
	Open []schema.Hour
}

// A taking is one call of Take.
type taking struct {
	queue
	skipped stage.Skipped
	open    []schema.Hour
	// lastDrops and lastBytes count the drops of the group that was committed last, and what they spooled.
	lastDrops int
	lastBytes int64
}

// Take reads drops and commits them, in their order.
func (in Intake) Take(ctx context.Context, found Drops, options Options) (Left, error) {
	in.Landing = storage.In(ctx, in.Landing)
	t := &taking{queue: queue{Intake: in, Options: options, ahead: storage.NewAhead(in.Landing)}}
	defer t.ahead.Close()
	if err := t.take(ctx, t.expected(found)); err != nil || t.skipped.Count == 0 {
		return Left{Open: t.open}, err
	}
	return Left{t.skipped, t.open}, nil
}

// LandingIsDown tells an outage from the failure of one drop.
func (in Intake) LandingIsDown() bool {
	_, err := in.Landing.Stat(".")
	return err != nil
}

// take reads the next groups while one is committed.
func (t *taking) take(ctx context.Context, found Drops) error {
	defer t.abandon()
	for drops, err := range t.inGroups(found) {
		if err != nil {
			return cmp.Or(t.finishAllBut(ctx, 0), err)
		}
		t.start(ctx, drops)
		if err := t.finishAllBut(ctx, t.groupsAhead()); err != nil {
			return err
		}
	}
	return t.finishAllBut(ctx, 0)
}

func (t *taking) inGroups(found Drops) iter.Seq2[[]ingest.Drop, error] {
	return func(yield func([]ingest.Drop, error) bool) {
		var drops []ingest.Drop
		var size int64
		for drop, err := range found {
			switch {
			case ingest.Skippable(err):
				t.skip(err)
				continue
			case err != nil:
				if len(drops) == 0 || yield(drops, nil) {
					yield(nil, err)
				}
				return
			}
			if drops, size = append(drops, drop), size+drop.Size; size >= t.groupBytes() || len(drops) == cmp.Or(t.GroupDrops, maxGroupDrops) {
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

// groupBytes keeps a group, as its drops are stored, well within the buffer's budget.
func (in Intake) groupBytes() int64 { return min(maxGroupBytes, int64(in.Config.Flush.MaxBuffer)/4) }

// groupsAhead is how many groups are read while another is committed, going by the last that was. Their rows take
// disk beyond the budget, and their drops take memory.
func (t *taking) groupsAhead() int {
	const most = 10
	if !t.FarAhead || t.lastDrops == 0 {
		return 1
	}
	byDisk := int64(t.Config.Flush.MaxBuffer) / 16 / max(t.lastBytes, t.groupBytes(), 1)
	return max(1, min(most, int(byDisk), 2*cmp.Or(t.GroupDrops, maxGroupDrops)/t.lastDrops))
}

func (t *taking) skip(err error) {
	if t.skipped.Count++; t.skipped.First == nil {
		t.skipped.First = err
	}
}

// finishAllBut commits the oldest groups, until so many are left.
func (t *taking) finishAllBut(ctx context.Context, left int) error {
	for len(t.groups) > left {
		if err := t.finish(ctx, t.groups[0]); err != nil {
			return err
		}
	}
	return nil
}

// finish commits the oldest group's drops in their order, up to the first that fails. That one and all later ones are
// then read anew. New columns are added in between, so that they too come in the order of reading.
func (t *taking) finish(ctx context.Context, g *group) error {
	g.done.Wait()
	taken, failure := g.taken()
	if _, unspooled := errors.AsType[SpoolError](failure); unspooled {
		return failure
	}
	if err := t.commit(g, taken); err != nil {
		return err
	}
	t.release()
	var again [][]ingest.Drop
	if failure != nil {
		again = append([][]ingest.Drop{g.drops[taken:]}, t.abandon()...)
	}
	if drift, drifted := errors.AsType[*ingest.NewColumnsError](failure); drifted {
		failure = t.AddColumns(ctx, g.drops[taken].Path, drift.Names)
	} else if errors.Is(failure, errUnread) {
		failure = nil
	}
	if failure == nil && taken > 0 {
		failure = t.Committed(g.drops[:taken])
	}
	for i := 0; failure == nil && i < len(again); i++ {
		t.start(ctx, again[i])
	}
	return failure
}

func (t *taking) commit(g *group, taken int) error {
	var receipts []*buffer.Receipt
	for _, r := range g.readings[:taken] {
		if r.receipt != nil {
			receipts = append(append(receipts, r.parts...), r.receipt)
		}
	}
	t.lastDrops, t.lastBytes = len(g.drops), 0
	for _, spool := range g.spools {
		t.lastBytes += spool.Size()
	}
	if err := t.Buffer.Commit(g.spools, receipts); err != nil {
		return err
	}
	for i := 0; t.Received != nil && i < len(receipts); i++ {
		t.Received(receipts[i])
	}
	for i, r := range g.readings[:taken] {
		t.report(g.drops[i], r)
	}
	return nil
}

// report speaks of a drop once, however many of its rows are wrong.
func (t *taking) report(drop ingest.Drop, r reading) {
	if r.unreadable != nil {
		t.skip(r.unreadable)
	}
	if t.Refused != nil && isRefusal(drop, r.unreadable) {
		t.Refused(drop, r.unreadable)
	}
	if r.open && drop.Dated {
		t.open = append(t.open, drop.Period.From)
	}
	if r.mayCorrect {
		t.MakeDue(CheckOfRejects)
	}
	if r.wasCut {
		t.Log.Warn("a drop has grown since its unfinished last line was read; if that cut a key or keep is first, `baler verify` finds the row", "drop", drop.Path)
	}
	if r.rejects > 0 {
		t.Log.Warn("rejects kept; see `baler rejects list`", "drop", drop.Path, "rejects", r.rejects,
			"line", r.firstReject.Line, "reason", r.firstReject.Reason)
	}
	if len(r.missing) > 0 {
		t.Note(func(v *stage.Vitals) { v.Drift.Missing++ })
		if t.Every(stage.WarnAgain, fmt.Sprint("missing", r.missing)) {
			t.Log.Warn("a drop lacks columns, which are NULL in its rows", "drop", drop.Path, "columns", r.missing)
		}
	}
}
