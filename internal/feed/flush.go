package feed

import (
	"cmp"
	"context"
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
	if !full && unrouted < routeAt && !slices.ContainsFunc(backlogs, func(b buffer.Backlog) bool { return when(b).any(b) }) {
		return nil
	}
	if backlogs, err = f.route(ctx); err != nil {
		return err
	}
	for _, b := range backlogs {
		d := when(b)
		if full {
			d = everything(b)
		}
		if !d.any(b) || f.held != nil && f.held.Has(b.Partition) {
			continue
		}
		if err := f.flushPartition(ctx, b, d); err != nil {
			return err
		}
		if full, err = f.overBudget(); err != nil {
			return err
		}
	}
	return nil
}

// routeAt leaves room for one more group of drops, so that routing seldom needs two scans.
const routeAt = buffer.RouteRows * 3 / 4

// route gives every buffered row its home, by the table as it now is, and returns the backlogs.
func (f *Feed) route(ctx context.Context) ([]buffer.Backlog, error) {
	for differed := true; differed; {
		backlogs, err := f.buffer.Backlogs()
		if err != nil {
			return nil, err
		}
		differed = false
		for _, b := range backlogs {
			window := f.def().Around(b.Partition)
			if b.Rows() == 0 {
				window = schema.Range{From: b.Partition, To: b.Partition}
			}
			found, err := f.compare(window)
			if err != nil {
				return nil, err
			}
			differed = differed || found
		}
	}
	f.routed = true
	if err := f.buffer.Route(ctx, f.publishedKeys); err != nil {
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
			return f.setAsideIfDamaged(b.Partition, err)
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
	return f.setAsideIfDamaged(p.Hour, f.table.Append(ctx, addition, journal{events, f}))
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

// A journal tells the feed of each publication that the buffer has recorded.
type journal struct {
	writer.Journal
	feed *Feed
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

// flushAll empties the buffer.
func (f *Feed) flushAll(ctx context.Context) error {
	for {
		if backlogs, err := f.buffer.Backlogs(); err != nil || len(backlogs) == 0 {
			return cmp.Or(err, f.storeRejects(0))
		}
		if err := f.flush(ctx, everything); err != nil {
			return err
		}
	}
}
