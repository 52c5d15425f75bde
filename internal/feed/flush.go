package feed

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/rejects"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/writer"
)

// due is what a partition is due for.
type due struct{ fullFiles, allRows, corrections bool }

// A schedule says what each partition is due for.
type schedule func(buffer.Backlog) due

func everything(buffer.Backlog) due { return due{allRows: true, corrections: true} }

// onTime is the sidecar's schedule.
func (f *Feed) onTime(b buffer.Backlog) due {
	flush, layout, now := f.cfg.Flush, f.def().Layout(), f.env.Now()
	return due{b.Full(flush, f.table.RowBytes()), b.Overdue(flush, layout, now), b.CorrectionsDue(flush, layout, now)}
}

func (d due) any(b buffer.Backlog) bool {
	return b.Rows() > 0 && (d.fullFiles || d.allRows) || b.Retries > 0 && d.corrections
}

// flush publishes what a schedule says is due and, oldest first, whatever else it takes to bring
// the buffer under its budget.
func (f *Feed) flush(ctx context.Context, when schedule) error {
	if err := f.mender().mend(ctx); err != nil {
		return err
	}
	backlogs, err := f.buffer.Backlogs()
	if err != nil {
		return err
	}
	full, err := f.overBudget()
	if err != nil {
		return err
	}
	unrouted := 0
	for _, b := range backlogs {
		unrouted += b.Unrouted
	}
	if full || unrouted >= routeAt || slices.ContainsFunc(backlogs, func(b buffer.Backlog) bool { return when(b).any(b) }) {
		if backlogs, err = f.route(ctx); err == nil {
			err = f.publish(ctx, backlogs, when)
		}
		if err == nil { // a new event may have brought back a partition that was removed
			err = f.mender().mend(ctx)
		}
		if err != nil {
			return err
		}
	}
	return f.stock.record()
}

// publish flushes the routed rows that are due, or that the budget has no room for.
func (f *Feed) publish(ctx context.Context, backlogs []buffer.Backlog, when schedule) error {
	full, err := f.overBudget()
	for i := 0; err == nil && i < len(backlogs); i++ {
		b := backlogs[i]
		d := when(b)
		if full {
			d = everything(b)
		}
		if !d.any(b) || f.held != nil && f.held(b.Partition) {
			continue
		}
		var blocked bool
		if blocked, err = f.holdsBack(b.Partition); err == nil && !blocked {
			err = f.confine(b.Partition, f.flushPartition(ctx, b, d))
		}
		if err == nil {
			full, err = f.overBudget()
		}
	}
	return err
}

// holdsBack reports whether a partition must not be written now, and notes the setback. A sidecar
// tries one that has failed only once in a poll, since each try encodes its rows.
func (f *Feed) holdsBack(hour schema.Hour) (bool, error) {
	p, err := f.buffer.Partition(hour)
	if err != nil || f.setbacks.causes[hour] != nil {
		return true, err
	}
	b := p.Blocked
	if b.Foreign == "" && b.Unreadable == "" && (b.Unwritable == "" || f.written != nil || f.every(f.cfg.Input.Poll.Duration, blockedTask(hour))) {
		return false, nil
	}
	f.setbacks.causes[hour] = errors.New(b.Cause())
	return true, nil
}

// confine marks a failure as one partition's, if it is. Success ends an earlier failure there.
func (f *Feed) confine(hour schema.Hour, err error) error {
	if err = f.stock.files.setAsideIfDamaged(hour, err); err != nil {
		if !isA[*partitionError](err) && f.stock.files.confined(err) {
			return &partitionError{partition: hour, cause: err}
		}
		return err
	}
	p, err := f.buffer.Partition(hour)
	if err != nil || p.Blocked.Unwritable == "" {
		return err
	}
	delete(f.tasks, blockedTask(hour))
	return f.buffer.Mark([]schema.Hour{hour}, func(p *buffer.Partition) { p.Blocked.Unwritable = "" })
}

// routeAt leaves room for one more group of drops, so that routing seldom needs two scans.
const routeAt = buffer.RouteRows * 3 / 4

// route gives every buffered row its home, by the table as it now is, and returns the backlogs.
func (f *Feed) route(ctx context.Context) ([]buffer.Backlog, error) {
	for differed := true; differed; {
		var err error
		if differed, err = f.compareHomes(); err == nil {
			err = f.mender().mend(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	return f.routeSome(ctx, false)
}

// compareHomes compares every partition that a buffered row may go to.
func (f *Feed) compareHomes() (differed bool, err error) {
	backlogs, err := f.buffer.Backlogs()
	for i := 0; err == nil && i < len(backlogs); i++ {
		b, found := backlogs[i], false
		window := f.def().Around(b.Partition)
		if b.Rows() == 0 {
			window = schema.Range{From: b.Partition, To: b.Partition}
		}
		found, err = f.stock.compare(window)
		differed = differed || found
	}
	return differed, err
}

// unknown returns the partitions whose keys cannot be read, or are being made again.
func (f *Feed) unknown() (unknown []schema.Range, err error) {
	for hour := range f.setbacks.causes {
		p, err := f.buffer.Partition(hour)
		if err != nil {
			return nil, err
		}
		if p.Blocked.Unreadable != "" || slices.Contains(f.setbacks.unreadable, hour) {
			unknown = append(unknown, schema.Range{From: hour, To: hour})
		}
	}
	if f.rebuilding != nil {
		unknown = append(unknown, *f.rebuilding)
	}
	return unknown, nil
}

func (f *Feed) routeSome(ctx context.Context, throughReread bool) ([]buffer.Backlog, error) {
	unknown, err := f.unknown()
	if err != nil {
		return nil, err
	}
	f.routed = true
	if err := f.buffer.RouteSome(ctx, f.stock.files.keys, buffer.Scope{ThroughReread: throughReread, Unknown: unknown}); err != nil {
		return nil, err
	}
	return f.buffer.Backlogs()
}

func (f *Feed) overBudget() (bool, error) {
	rows, _, err := f.buffer.Sizes()
	return rows >= int64(f.cfg.Flush.MaxBuffer), err
}

// flushPartition corrects first, so that it need not look through the files that it then writes.
func (f *Feed) flushPartition(ctx context.Context, b buffer.Backlog, d due) error {
	if b.Retries > 0 && d.corrections {
		if err := f.correct(ctx, b.Partition); err != nil {
			return err
		}
	}
	if b.New == 0 || !d.fullFiles && !d.allRows {
		return nil
	}
	p, err := f.buffer.Partition(b.Partition)
	if err != nil {
		return err
	}
	events, err := f.buffer.NewEvents(p.Hour)
	if err != nil {
		return err
	}
	defer events.Close()
	addition := writer.Addition{Partition: p.Hour, Files: p.Files, Rows: events.Rows, FullOnly: !d.allRows}
	return f.table.Append(ctx, addition, journal{events, f})
}

func (f *Feed) correct(ctx context.Context, h schema.Hour) error {
	p, err := f.buffer.Partition(h)
	if err != nil {
		return err
	}
	corrections, err := f.buffer.Corrections(h)
	if err != nil {
		return err
	}
	defer corrections.Close()
	var keys []schema.Key
	apply := func(file *writer.File, group int) (_ []schema.Slice, err error) {
		if keys, err = file.AppendKeys(keys[:0], group); err != nil {
			return nil, err
		}
		return corrections.Apply(keys, func() (*schema.Batch, error) { return file.Read(group) })
	}
	for _, file := range p.Files {
		if err := f.table.Correct(ctx, h, file.Name, apply, journal{f.buffer, f}); err != nil {
			return err
		}
	}
	return corrections.Finish()
}

// A journal has each publication recorded in the table too, and tells the feed of it.
type journal struct {
	writer.Journal
	feed *Feed
}

func (j journal) Intend(intent schema.Intent) error {
	plan, err := j.feed.buffer.Holdings().Plan(intent)
	if err == nil {
		err = j.Journal.Intend(intent)
	}
	if err != nil {
		return err
	}
	return j.feed.stock.write(intent.Partition.Day(), plan)
}

func (j journal) Done(intent schema.Intent) error {
	if err := j.Journal.Done(intent); err != nil {
		return err
	}
	f := j.feed
	level := slog.LevelInfo
	if f.written != nil { // a replay sums up at its end
		level = slog.LevelDebug
		delete(f.written, intent.Replaces)
		f.written[intent.File.Name] = WrittenFile{f.def().Layout().Dir(intent.Partition), intent.File.Size, intent.File.Rows}
	}
	f.log.Log(context.Background(), level, "published", "partition", f.def().Layout().Dir(intent.Partition),
		"file", intent.File.Name, "bytes", intent.File.Size, "new_events", intent.Added, "replaces", intent.Replaces)
	f.change(func() { f.health.lastPublished = f.env.Now() })
	return nil
}

// storeRejects moves buffered rejects to the table's log, unless it has done so within a period.
func (f *Feed) storeRejects(period time.Duration) error {
	if last, stored := f.tasks["rejects"]; stored && f.env.Now().Sub(last).Abs() < period {
		return nil
	}
	return f.buffer.DrainRejects(func(lines []byte) error {
		f.tasks["rejects"] = f.env.Now()
		return rejects.Append(f.tableFS, f.table, lines)
	})
}

// flushAll empties the buffer of all that is not held back.
func (f *Feed) flushAll(ctx context.Context) error {
	var before []buffer.Backlog
	for {
		if err := f.flush(ctx, everything); err != nil {
			return err
		}
		backlogs, err := f.buffer.Backlogs()
		if err != nil || len(backlogs) == 0 || sameRows(backlogs, before) {
			return cmp.Or(err, f.storeRejects(0))
		}
		before = backlogs
	}
}

// sameRows reports whether a flush has left as many rows waiting as there were, in every stage.
func sameRows(a, b []buffer.Backlog) bool {
	return slices.EqualFunc(a, b, func(a, b buffer.Backlog) bool {
		return a.Partition == b.Partition && a.Unrouted == b.Unrouted && a.New == b.New && a.Retries == b.Retries
	})
}
