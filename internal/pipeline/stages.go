package pipeline

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/announce"
	"github.com/baler/baler/internal/clearance"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/flush"
	"github.com/baler/baler/internal/intake"
	"github.com/baler/baler/internal/inventory"
	"github.com/baler/baler/internal/mend"
	"github.com/baler/baler/internal/progress"
	"github.com/baler/baler/internal/retention"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/writer"
)

// Stages are a worker's, on a table that is attached. They serve only within an Attempt.
type Stages struct {
	*stage.Common
	Config    *config.Feed
	Buffer    *buffer.Buffer
	Inventory *inventory.Inventory
	Intake    intake.Intake
	Flusher   *flush.Flusher
	Mender    *mend.Mender
	Sweeper   *clearance.Sweeper
	Retirer   *retention.Retirer
	// Bind gives the table a definition that has more columns.
	Bind      func(context.Context, *schema.Table) error
	announcer *announce.Announcer
}

func (w *Worker) newStages() *Stages {
	cfg, b, binder := w.Config().For(w.attached.Buffer.Table()), w.attached.Buffer, w.newBinder()
	s := &Stages{Common: w.Common, Config: cfg, Buffer: b, Inventory: w.attached, announcer: &w.announcer}
	s.Bind = func(ctx context.Context, def *schema.Table) error {
		return w.Exclusive(func() error { return binder.bind(ctx, s.Inventory.Table, def) })
	}
	s.Intake = intake.Intake{Common: w.Common, Config: cfg, Landing: binder.landing, Buffer: b, AddColumns: s.addColumns}
	files := &writer.Options{Size: int64(cfg.Flush.Size), Compression: cfg.Parquet.Compression, Dictionary: cfg.Parquet.Dictionary}
	s.Flusher = &flush.Flusher{
		Common: w.Common, Config: cfg.FlushFor(b.Table()), Buffer: b, Inventory: w.attached, Publisher: writer.NewPublisher(w.attached.Table, files, w.Now),
		Reserved: &w.reserved, Published: func(intent schema.Intent) { w.published(b.Table(), intent) },
	}
	if w.isPublisher {
		s.Flusher.RetryAfter = cfg.Input.Poll.Duration
	}
	s.Mender = &mend.Mender{Flusher: s.Flusher, Intake: s.Intake, Inventory: w.attached, Exclusive: w.Exclusive}
	s.Sweeper = &clearance.Sweeper{Common: w.Common, Config: cfg, Mender: s.Mender, Inventory: w.attached, TempDir: w.State.Dir(), Unproven: w.unproven}
	s.Retirer = &retention.Retirer{Common: w.Common, Config: cfg, Inventory: w.attached, Reserved: &w.reserved, Flush: s.Flush}
	return s
}

// addColumns appends those of a drop's columns that the table still lacks.
func (s *Stages) addColumns(ctx context.Context, drop string, names []string) error {
	def := s.Buffer.Table()
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return def.Columns.Index(name) >= 0 })
	if len(names) == 0 {
		return nil
	}
	if err := s.Bind(ctx, def.Widened(names)); err != nil {
		return err
	}
	s.Log.Warn("new columns were added to the table as strings", "columns", strings.Join(names, ", "), "drop", drop)
	s.Note(func(v *stage.Vitals) { v.Drift.Added, v.Drift.AddedAt = slices.Concat(v.Drift.Added, names), s.Now() })
	return nil
}

// Flush publishes what a schedule says is due and, oldest first, whatever else it takes to bring the
// buffer under its budget.
func (s *Stages) Flush(ctx context.Context, when flush.Schedule) error {
	moment, err := s.Buffer.Moment()
	if err != nil {
		return err
	}
	return s.FlushAsOf(ctx, moment, when)
}

// routeAt leaves room for one more group of drops, so that routing seldom needs two scans.
const routeAt = buffer.RouteRows * 3 / 4

// FlushAsOf flushes as Flush does, but only the rows that were buffered at a moment. It then brings the
// table's record of its holdings up to date.
func (s *Stages) FlushAsOf(ctx context.Context, moment buffer.Moment, when flush.Schedule) error {
	if err := s.PublishAsOf(ctx, moment, when); err != nil {
		return err
	}
	return s.Inventory.Record(ctx)
}

// PublishAsOf publishes what is due of the rows that were buffered at a moment. Unlike FlushAsOf, it lets
// the table's record lag behind the state where no file has changed.
func (s *Stages) PublishAsOf(ctx context.Context, moment buffer.Moment, when flush.Schedule) error {
	if err := s.Mender.Mend(ctx); err != nil {
		return err
	}
	backlogs, err := moment.Backlogs()
	full, sizeErr := flush.OverBudget(s.Buffer, s.Config.Flush)
	if err := cmp.Or(err, sizeErr); err != nil {
		return err
	}
	if full || flush.Unrouted(backlogs) >= routeAt || slices.ContainsFunc(backlogs, func(b buffer.Backlog) bool { return when(b).Any(b) }) {
		if backlogs, err = s.route(ctx, moment); err == nil {
			err = s.Flusher.Publish(ctx, backlogs, when)
		}
		if err == nil { // a new event may have brought back a partition that was removed
			err = s.Mender.Mend(ctx)
		}
	}
	return err
}

// route gives the rows of a moment their homes, by the table as it now is, and returns their backlogs.
func (s *Stages) route(ctx context.Context, moment buffer.Moment) (_ []buffer.Backlog, err error) {
	for differed := true; differed; {
		if differed, err = s.Flusher.CompareHomes(ctx); err == nil {
			err = s.Mender.Mend(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	return s.Flusher.Route(ctx, moment, false)
}

// RouteAll gives every buffered row its home, and publishes none.
func (s *Stages) RouteAll(ctx context.Context) error {
	moment, err := s.Buffer.Moment()
	if err == nil {
		_, err = s.route(ctx, moment)
	}
	return err
}

// FlushAll empties the buffer of all that it has now, and that is not held back.
func (s *Stages) FlushAll(ctx context.Context) error {
	moment, err := s.Buffer.Moment()
	for before := []buffer.Backlog(nil); err == nil; {
		var left []buffer.Backlog
		if err = s.FlushAsOf(ctx, moment, flush.Everything); err == nil {
			left, err = moment.Backlogs()
		}
		if err == nil && (len(left) == 0 || flush.SameRows(left, before)) {
			return s.Flusher.StoreRejects(ctx, 0)
		}
		before = left
	}
	return err
}

// MakeRoom stores and flushes only what it takes to keep the buffer within its budget.
func (s *Stages) MakeRoom(ctx context.Context) error {
	if err := s.Flusher.StoreRejectsIfFull(ctx); err != nil {
		return err
	}
	return s.Flush(ctx, func(buffer.Backlog) flush.Due { return flush.Due{} })
}

// CheckRejects restores what the log of rejects lacks, and accepts no loss.
func (s *Stages) CheckRejects(ctx context.Context) error {
	_, err := s.Mender.RestoreRejects(ctx, schema.Never)
	return err
}

const tidyEvery = time.Hour

// Announce seals the partitions in a range that are complete, and tells of every one that has changed.
// Now and then it also has the format tidy up.
func (s *Stages) Announce(ctx context.Context, complete schema.Range, wait announce.Wait) error {
	if err := s.announcer.Announce(ctx, s.Flusher, s.Config, complete, wait); err != nil || !s.Every(min(tidyEvery, s.Config.Iceberg.KeepSnapshots.Duration), "tidy") {
		return err
	}
	return s.Inventory.Table.Tidy(ctx)
}

// RecordProgress notes in the table that some hours' drops are all read. See announce.Announcer.RecordProgress.
func (s *Stages) RecordProgress(ctx context.Context, look *progress.Span, inAnyCase bool) error {
	return s.announcer.RecordProgress(ctx, s.Flusher, s.Config, look, inAnyCase)
}
