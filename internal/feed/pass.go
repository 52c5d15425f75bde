package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/hive"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/versioned"
	"github.com/baler/baler/writer"
)

const (
	warnAgain = time.Hour
	// upkeepEvery is how often the whole table is compared with the state, and the ledger pruned.
	upkeepEvery = 24 * time.Hour
)

// errBufferFull means that no drop is taken until rows can be published.
var errBufferFull = errors.New("the buffer has reached flush.max_buffer, so drops wait in the landing area")

// Refusal reports whether an error needs a person: another writer, or settings that do not fit the table.
func Refusal(err error) bool {
	_, locked := errors.AsType[*writer.LockedError](err)
	_, wrong := errors.AsType[*config.Error](err)
	_, mismatch := errors.AsType[*hive.MismatchError](err)
	return locked || wrong || mismatch || errors.Is(err, versioned.ErrNewer)
}

// Attach takes the table now, where Pass would when it first needs to.
func (f *Feed) Attach(ctx context.Context) error {
	return f.attempt(func() error { return f.attach(ctx, noDrops) })
}

// Pass takes in the drops that are complete, and flushes what is due. While the table cannot be
// reached it still takes drops, and while the landing area cannot it still flushes.
func (f *Feed) Pass(ctx context.Context) error {
	err := f.attempt(func() error { return f.pass(ctx) })
	f.change(func() { f.health.passed(f.env.Now(), err) })
	return err
}

func (f *Feed) pass(ctx context.Context) error {
	f.unsettled = 0
	counted := func(ask ingest.Unread) ingest.Unread {
		return func(folder string, drops []storage.Entry) ([]storage.Entry, error) {
			unread, err := ask(folder, drops)
			f.unsettled += len(unread)
			return unread, err
		}
	}
	found := f.landing.ScanSparingly(counted(f.buffer.Unread), counted(f.buffer.UnreadAmong))
	tableErr := f.attach(ctx, found)
	if tableErr != nil {
		f.detach()
	}
	if f.table == nil && (tableErr == nil || f.def() == nil || Refusal(tableErr) || errors.Is(tableErr, ErrOtherState) || errors.Is(tableErr, errTableChanged)) {
		return tableErr
	}
	// flushDue returns only what must end the intake.
	flushDue := func(taken []ingest.Drop) error {
		f.unsettled -= len(taken)
		if f.table != nil {
			if tableErr = f.flush(ctx, f.onTime); tableErr != nil {
				f.detach()
			}
		}
		if errors.Is(tableErr, buffer.ErrDamaged) || errors.Is(tableErr, buffer.ErrCommit) || errors.Is(tableErr, errTableChanged) || isA[*partitionError](tableErr) {
			return tableErr
		}
		if full, err := f.overBudget(); err != nil || !full {
			return err
		}
		if f.table != nil && len(f.setbacks.causes) == 0 {
			return f.storeRejects(0)
		}
		return fmt.Errorf("%w: %w", errBufferFull, cmp.Or(tableErr, f.setbacks.err()))
	}
	if full, err := f.overBudget(); err != nil || full {
		if err = cmp.Or(err, flushDue(nil)); err != nil {
			return err
		}
	}
	in := &intake{Feed: f, live: true, committed: flushDue}
	intakeErr := in.take(ctx, found)
	if errors.Is(intakeErr, buffer.ErrDamaged) || errors.Is(intakeErr, buffer.ErrCommit) {
		return intakeErr
	}
	if err := flushDue(nil); err != nil || tableErr != nil {
		return cmp.Or(err, tableErr)
	}
	if err := f.finishPass(ctx, intakeErr == nil); err != nil {
		return err
	}
	return cmp.Or(intakeErr, in.err())
}

// finishPass does what follows a flush. Only after a whole scan can it say what is complete.
func (f *Feed) finishPass(ctx context.Context, scanned bool) error {
	if err := f.storeRejects(f.cfg.Flush.Grace.Duration); err != nil {
		return err
	}
	complete := nothing
	if scanned {
		through, sealable, err := f.completeThrough()
		if err = cmp.Or(err, f.buffer.SetComplete(through)); err != nil {
			return err
		}
		complete = schema.Range{From: schema.Always.From, To: sealable}
	}
	if err := f.lookAgain(ctx, scanned); err != nil {
		return err
	}
	if err := f.announce(ctx, complete); err != nil || !scanned {
		return err
	}
	return f.cleanUpOnTime(ctx)
}

// lookAgain compares the partitions that are blocked, and once a day the whole table and its log of rejects.
func (f *Feed) lookAgain(ctx context.Context, scanned bool) error {
	if scanned && f.every(upkeepEvery, "upkeep") {
		_, err := f.stock.compare(schema.Always)
		if err == nil {
			err = cmp.Or(f.mender().tryAgain(schema.Always, false), f.makeRoom(ctx))
		}
		if err == nil {
			err = f.checkRejects(ctx)
		}
		if err != nil {
			delete(f.tasks, "upkeep")
			return err
		}
		return f.prune()
	}
	partitions, err := f.buffer.Partitions(schema.Always)
	for _, p := range partitions {
		if err == nil && (p.Blocked.Foreign != "" || p.Blocked.Unreadable != "") {
			_, err = f.stock.compare(schema.Range{From: p.Hour, To: p.Hour})
		}
	}
	return err
}

// passBetween is a pass in the middle of a job, which keeps the sidecar's own drops ahead of it.
func (f *Feed) passBetween(ctx context.Context) error {
	err := f.pass(ctx)
	f.change(func() { f.health.passed(f.env.Now(), err) })
	if isSkipped(err) {
		return nil
	}
	return err
}
