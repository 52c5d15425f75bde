package feed

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// ReplayOptions say what to replay, and how.
type ReplayOptions struct {
	// Range selects landing folders or, to Rebuild, partitions.
	Range schema.Range `json:"range"`
	// Rebuild makes the partitions again from the drops as they now are. Force lets it do so
	// although drops are gone.
	Rebuild bool `json:"rebuild,omitempty"`
	Force   bool `json:"force,omitempty"`
	// AcceptLoss writes off what the range's partitions have lost, and no drop can restore.
	AcceptLoss bool `json:"accept_loss,omitempty"`
	// DryRun leaves the table, the state and the landing area as they are.
	DryRun bool `json:"dry_run,omitempty"`
	// Throttle is the most calls a second on the landing area and the table together, or 0.
	Throttle float64 `json:"throttle,omitempty"`
}

// Progress is how far a replay has come.
type Progress struct {
	Drops      int   `json:"drops"`
	TotalDrops int   `json:"total_drops"`
	Bytes      int64 `json:"bytes"`
	TotalBytes int64 `json:"total_bytes"`
	Files      int   `json:"files"`
	// Flushing marks that every drop is read.
	Flushing bool `json:"flushing"`
	// Swapping comes once, just before a rebuild changes the table.
	Swapping *Rebuilt `json:"swapping,omitempty"`
}

// A replay reads a range of the landing area to its end.
type replay struct {
	*Feed
	ReplayOptions
	*courtesy
	// source is the landing area, throttled, and walker finds the drops in it.
	source   storage.FS
	walker   *ingest.Landing
	progress Progress
	show     func(Progress)
	// open is as in intake.
	open    []schema.Hour
	rebuilt *Rebuilt
	// rowsRead is as in intake.
	rowsRead map[string]int
	// accepted and acceptedRejects are as in Summary.
	accepted, acceptedRejects int
	// passed, if it is set, is told of the partition before which no drop is left to change any.
	passed func(before schema.Hour) error
}

// Replay takes every unread drop in a range as it is, restores what the range's partitions have
// lost, and flushes. It can be interrupted and run again. show may be nil.
func (f *Feed) Replay(ctx context.Context, options ReplayOptions, show func(Progress)) (*Summary, error) {
	c := f.newCourtesy(ctx, options.Throttle)
	f.pace.Store(&c.wait)
	defer f.pace.Store(nil)
	r := f.newReplay(options, c, show)
	if options.DryRun {
		return r.rehearse(ctx)
	}
	if err := f.spareLiveDrops(); err != nil {
		return nil, err
	}
	return r.run(ctx)
}

func (f *Feed) newReplay(options ReplayOptions, c *courtesy, show func(Progress)) *replay {
	source := storage.Throttle(f.landingFS, c.wait)
	return &replay{Feed: f, ReplayOptions: options, courtesy: c, source: source, walker: f.newLanding(source), show: show}
}

func (r *replay) run(ctx context.Context) (*Summary, error) {
	s, err := r.summarize(func() error {
		if _, err := r.source.Stat("."); err != nil {
			return fmt.Errorf("open the landing area: %w", err)
		}
		if err := r.attach(ctx, r.walker.Walk(r.Range, allDrops)); err != nil || r.table == nil {
			return err
		}
		if r.Rebuild {
			return r.rebuild(ctx)
		}
		err := r.load(ctx, r.walker.Walk(r.Range, r.unread))
		if err != nil && !isSkipped(err) {
			return err
		}
		return cmp.Or(r.finish(ctx, err == nil), err)
	})
	if s != nil {
		s.Rebuilt, s.Accepted, s.AcceptedRejects = r.rebuilt, r.accepted, r.acceptedRejects
		s.RejectLosses = slices.DeleteFunc(s.RejectLosses, func(l RejectLoss) bool { return !l.Within(r.Range) })
		s.Losses = slices.DeleteFunc(s.Losses, func(l Loss) bool { return !r.partitions().Has(l.Partition) })
		for _, loss := range s.Losses {
			s.Unrestored += loss.Size()
		}
	}
	return s, err
}

// partitions returns those that the range touches.
func (r *replay) partitions() schema.Range {
	return schema.Range{From: r.def().Layout().Partition(r.Range.From), To: r.Range.To}
}

// load publishes what the range's partitions have lost, and what some unread drops hold.
func (r *replay) load(ctx context.Context, unread drops) error {
	if err := r.measure(ctx, unread); err != nil {
		return err
	}
	if _, err := r.stock.compare(r.partitions()); err != nil {
		return err
	}
	if err := r.mender().tryAgain(r.partitions(), true); err != nil {
		return err
	}
	skipped := r.drain(ctx, unread, nil)
	if skipped != nil && !isSkipped(skipped) {
		return skipped
	}
	// The drops that were just found may be those of a removed partition, under other names.
	if r.progress.Drops > 0 {
		if err := r.mender().tryAgain(r.partitions(), true); err != nil {
			return err
		}
		if err := r.flushInTurns(ctx, r.touches); err != nil {
			return err
		}
	}
	if err := r.settleRejects(ctx, skipped == nil); err != nil {
		return err
	}
	if !r.AcceptLoss || skipped != nil || r.setbacks.drops != nil {
		return skipped
	}
	accepted, err := r.buffer.Holdings().Accept(r.partitions())
	r.accepted += accepted
	return cmp.Or(err, r.stock.record())
}

// drain takes drops, and flushes. It leaves to a sidecar what the range cannot have touched.
// again is as restores in intake.
func (r *replay) drain(ctx context.Context, found drops, again *schema.Range) error {
	in := r.newIntake(func(group []ingest.Drop) error { return r.advance(ctx, group) })
	in.restores = again
	if err := in.take(ctx, found); err != nil {
		return err
	}
	r.open, r.progress.Flushing = in.open, true
	r.report()
	err := r.flushInTurns(ctx, r.touches)
	if err == nil {
		err = r.storeRejects(0)
	}
	return cmp.Or(err, in.err())
}

// touches reports whether a partition is the replay's to flush.
func (r *replay) touches(p schema.Hour) bool {
	return r.own == nil || r.def().PartitionFrom != "" || r.Range.Overlaps(r.def().Around(p))
}

func (r *replay) newIntake(committed func([]ingest.Drop) error) *intake {
	return &intake{Feed: r.Feed, source: r.source, groupDrops: r.dropsInTurn, rowsRead: r.rowsRead, committed: committed}
}

// finish does what follows the flush. Only if no drop was skipped can it say what is complete.
func (r *replay) finish(ctx context.Context, whole bool) (err error) {
	through, sealable, err := r.completeThrough()
	if err != nil {
		return err
	}
	for _, hour := range r.open {
		sealable = min(sealable, r.def().Layout().Partition(hour)-1)
	}
	complete := schema.Range{From: r.Range.From, To: min(sealable, r.Range.To)}
	if !whole {
		complete = nothing
	} else if r.Range == schema.Always {
		err = r.buffer.SetComplete(min(through, sealable))
	}
	if err = cmp.Or(err, r.announce(ctx, complete)); err != nil {
		return err
	}
	return r.cleanUpAll(ctx)
}

// unread asks the buffer that is open now: a pass in between may have closed the one that the walk began with.
func (r *replay) unread(folder string, drops []storage.Entry) ([]storage.Entry, error) {
	return r.buffer.Unread(folder, drops)
}

func allDrops(_ string, drops []storage.Entry) ([]storage.Entry, error) { return drops, nil }

// measure costs a second listing of each folder, so it is done only for someone who watches.
func (r *replay) measure(ctx context.Context, found drops) error {
	if r.progress = (Progress{}); r.show == nil {
		return nil
	}
	for drop, err := range found {
		if err == nil {
			r.progress.TotalDrops++
			r.progress.TotalBytes += drop.Size
		}
		if err := r.giveWay(ctx); err != nil {
			return err
		}
	}
	r.report()
	return nil
}

func (r *replay) report() {
	if r.progress.Files = len(r.written); r.show != nil {
		r.show(r.progress)
	}
}

func (r *replay) advance(ctx context.Context, group []ingest.Drop) error {
	for _, drop := range group {
		r.progress.Drops++
		r.progress.Bytes += drop.Size
	}
	r.report()
	if err := r.flushPassed(ctx, group); err != nil || r.passed == nil || r.def().PartitionFrom != "" {
		return err
	}
	return r.passed(r.reach(group))
}

// reach returns the first partition that the drops after a group can have rows for, going by their folders.
func (r *replay) reach(group []ingest.Drop) schema.Hour {
	if last := group[len(group)-1]; last.Dated {
		return r.def().Around(r.def().Layout().Partition(last.Period.From)).From
	}
	return schema.Always.From
}

// flushPassed flushes the partitions that no later drop can reach, so that each is written once.
func (r *replay) flushPassed(ctx context.Context, group []ingest.Drop) error {
	reach := r.reach(group)
	err := r.flushInTurns(ctx, func(p schema.Hour) bool { return p < reach && r.Range.Overlaps(r.def().Around(p)) })
	if err == nil {
		err = r.storeRejects(time.Minute)
	}
	if err == nil {
		err = r.giveWay(ctx)
	}
	return err
}

// flushInTurns empties the buffer of some partitions, a few at a time if live drops are to go between.
// It leaves the rows that are held back.
func (r *replay) flushInTurns(ctx context.Context, wanted func(schema.Hour) bool) error {
	var before []buffer.Backlog
	for from := schema.Always.From; ; {
		backlogs, err := r.buffer.Backlogs()
		if err != nil {
			return err
		}
		backlogs = slices.DeleteFunc(backlogs, func(b buffer.Backlog) bool { return !wanted(b.Partition) })
		if before != nil && (len(backlogs) == 0 || from == schema.Always.From && sameRows(backlogs, before)) {
			return nil
		}
		if from == schema.Always.From {
			before = append([]buffer.Backlog{}, backlogs...)
		}
		turn := schema.Range{From: from, To: schema.Always.To}
		backlogs = slices.DeleteFunc(backlogs, func(b buffer.Backlog) bool { return b.Partition < from })
		if from = schema.Always.From; r.sidecar != nil && len(backlogs) > partitionsInTurn {
			from = backlogs[partitionsInTurn].Partition
			turn.To = from - 1
		}
		err = r.flush(ctx, func(b buffer.Backlog) due {
			now := turn.Has(b.Partition) && wanted(b.Partition)
			return due{allRows: now, corrections: now}
		})
		if err == nil && turn.To < schema.Always.To {
			r.report()
			err = r.giveWay(ctx)
		}
		if err != nil {
			return err
		}
	}
}
