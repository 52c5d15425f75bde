// Package flush gives buffered rows their homes, and publishes those that are due.
package flush

import (
	"context"
	"errors"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/inventory"
	"github.com/baler/baler/internal/parquet"
	"github.com/baler/baler/internal/rejects"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/writer"
)

// A Flusher moves rows from a buffer into its table. Drops may be committed to the buffer meanwhile.
type Flusher struct {
	*stage.Common
	Config    config.Flush
	Buffer    *buffer.Buffer
	Inventory *inventory.Inventory
	Publisher *writer.Publisher
	Reserved  *Reservation
	// RetryAfter is how long a partition that could not be written is left alone, since each try encodes its rows.
	RetryAfter time.Duration
	// Published is told of each file.
	Published func(schema.Intent)

	// routed says that rows have been routed since the last Rest, and purged that FinishErasuresOnce has done its work.
	routed bool
	purged bool
}

// Publish flushes the routed rows that are due, or that the budget has no room for.
func (f *Flusher) Publish(ctx context.Context, backlogs []buffer.Backlog, when Schedule) error {
	r := &relay{inTurn: f.Readers == 1}
	defer r.giveUp() // after a failure the state may have an intent to settle first
	for _, b := range backlogs {
		full, err := f.isFull(r)
		d := when(b)
		if full {
			d = Everything(b)
		}
		blocked := true
		if err == nil && d.Any(b) && !f.Reserved.Has(b.Partition) {
			blocked, err = f.HoldsBack(b.Partition)
		}
		if err == nil && !blocked {
			err = f.flushPartition(ctx, b, d, r)
		}
		if err != nil {
			return err
		}
	}
	return r.finish()
}

// isFull does not count the rows of a file that only waits to be published.
func (f *Flusher) isFull(r *relay) (bool, error) {
	if full, err := OverBudget(f.Buffer, f.Config); err != nil || !full {
		return false, err
	}
	if err := r.finish(); err != nil {
		return false, err
	}
	return OverBudget(f.Buffer, f.Config)
}

// OverBudget reports whether the buffer has reached flush.max_buffer.
func OverBudget(b *buffer.Buffer, cfg config.Flush) (bool, error) {
	rows, _, err := b.Sizes()
	return rows >= int64(cfg.MaxBuffer), err
}

// flushPartition leaves its last file to the relay.
func (f *Flusher) flushPartition(ctx context.Context, b buffer.Backlog, d Due, r *relay) error {
	last, closeEvents, err := f.prepare(ctx, b, d, r)
	discard := func() { last.Discard(); closeEvents() }
	if err == nil {
		err = r.finish()
	}
	switch {
	case r.failure != nil:
		discard()
		return r.failure
	case err != nil || last == nil:
		discard()
		return f.Confine(ctx, b.Partition, err)
	}
	r.publish, r.discard = func() error { return f.Confine(ctx, b.Partition, last.Publish()) }, discard
	return nil
}

// prepare corrects first, so that it need not look through the files that it then writes.
func (f *Flusher) prepare(ctx context.Context, b buffer.Backlog, d Due, r *relay) (last *writer.Prepared, closeEvents func(), err error) {
	if b.Retries > 0 && d.Corrections {
		err = f.correct(ctx, b.Partition)
	}
	if err != nil || b.New == 0 || !d.FullFiles && !d.AllRows {
		return nil, func() {}, err
	}
	p, err := f.Buffer.Partition(b.Partition)
	if err != nil {
		return nil, func() {}, err
	}
	events, err := f.Buffer.NewEvents(p.Hour)
	if err != nil {
		return nil, func() {}, err
	}
	addition := writer.Addition{Partition: p.Hour, Files: p.Files, Rows: events.Rows, FullOnly: !d.AllRows}
	if d.Open {
		addition.Fresh = b.New
	}
	last, err = f.Publisher.Prepare(ctx, addition, journal{events, ctx, f}, r.beside)
	return last, events.Close, err
}

// correct leaves the retries buffered if a file that they would change cannot be rewritten.
func (f *Flusher) correct(ctx context.Context, h schema.Hour) error {
	p, err := f.Buffer.Partition(h)
	task := "correct " + h.String()
	if err != nil || p.Blocked.Uncorrectable != "" && f.RanWithin(f.RetryAfter, task) {
		return err
	}
	corrections, err := f.Buffer.Corrections(h)
	if err != nil {
		return err
	}
	defer corrections.Close()
	frozen := ""
	for _, file := range p.Files {
		if err := f.Publisher.Correct(ctx, h, file.Name, corrections.Apply, journal{f.Buffer, ctx, f}); errors.Is(err, parquet.ErrFrozen) {
			frozen = "its corrections wait: " + err.Error()
			f.Ran(task)
		} else if err != nil {
			return err
		}
	}
	if frozen == "" {
		err = corrections.Finish()
	}
	if err != nil || frozen == p.Blocked.Uncorrectable {
		return err
	}
	if frozen != "" {
		f.Log.Error("a partition is held back", "partition", f.Buffer.Table().Layout().Dir(h), "cause", frozen)
	}
	return f.Buffer.Mark([]schema.Hour{h}, func(p *buffer.Partition) { p.Blocked.Uncorrectable = frozen })
}

// A journal has each publication planned in the table's record too, and tells of it.
type journal struct {
	writer.Journal
	ctx     context.Context
	flusher *Flusher
}

func (j journal) Intend(intent schema.Intent) error {
	plan, err := j.flusher.Buffer.Holdings().Plan(intent)
	if err == nil {
		err = j.Journal.Intend(intent)
	}
	if err != nil {
		return err
	}
	return j.flusher.Inventory.Write(j.ctx, intent.Partition.Day(), plan)
}

func (j journal) Done(intent schema.Intent) error {
	if err := j.Journal.Done(intent); err != nil {
		return err
	}
	j.flusher.Note(func(v *stage.Vitals) { v.LastPublished = j.flusher.Now() })
	if !intent.OnlyRemoves() {
		j.flusher.Published(intent)
	}
	return nil
}

// StoreRejects moves buffered rejects to the table's log, unless that was done within a period.
func (f *Flusher) StoreRejects(ctx context.Context, period time.Duration) error {
	if f.RanWithin(period, "store rejects") {
		return nil
	}
	return f.Buffer.DrainRejects(func(lines []byte) error {
		f.Ran("store rejects")
		erased, err := f.Inventory.Tombstones.ErasedRejects(f.Inventory.Table.Records(ctx))
		if err != nil {
			return err
		}
		return rejects.Append(ctx, f.Inventory.Table, rejects.Blank(lines, erased))
	})
}

// StoreRejectsIfFull comes before a flush, so that rejects neither keep the buffer over its budget
// nor force rows out into small files.
func (f *Flusher) StoreRejectsIfFull(ctx context.Context) error {
	if full, err := OverBudget(f.Buffer, f.Config); err != nil || !full {
		return err
	}
	return f.StoreRejects(ctx, 0)
}

// Rest returns the memory of routing and flushing to the system, which Go would leave for minutes.
func (f *Flusher) Rest() {
	if f.routed {
		f.routed = false
		f.Publisher.Rest()
		ReturnMemory()
	}
}

// ReturnMemory gives the system all memory that is not in use, even that of the pools of routing and flushing.
func ReturnMemory() {
	runtime.GC() // a sync.Pool outlives one collection
	debug.FreeOSMemory()
}
