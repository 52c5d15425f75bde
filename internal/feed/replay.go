package feed

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// ReplayOptions say what to replay.
type ReplayOptions struct {
	// Range selects landing folders.
	Range schema.Range `json:"range"`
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
}

// A replay reads a range of the landing area to its end.
type replay struct {
	*Feed
	ReplayOptions
	progress Progress
	show     func(Progress)
}

// Replay takes every unread drop in a range as it is, restores what the range's partitions have
// lost, and flushes. It can be interrupted and run again. show may be nil.
func (f *Feed) Replay(ctx context.Context, options ReplayOptions, show func(Progress)) (*Summary, error) {
	r := &replay{Feed: f, ReplayOptions: options, show: show}
	return f.summarize(func() error { return r.run(ctx) })
}

func (r *replay) run(ctx context.Context) error {
	if _, err := r.landingFS.Stat("."); err != nil {
		return fmt.Errorf("open the landing area: %w", err)
	}
	if err := r.attach(ctx, r.landing.Walk(r.Range, allDrops)); err != nil || r.table == nil {
		return err
	}
	unread := r.landing.Walk(r.Range, r.buffer.Unread)
	r.measure(unread)
	lost, err := r.restore(ctx)
	if err != nil {
		return err
	}
	in := &intake{Feed: r.Feed, committed: func(group []ingest.Drop) error { return r.advance(ctx, group) }}
	if err := in.take(ctx, unread); err != nil {
		return err
	}
	r.progress.Flushing = true
	r.report()
	if err := r.flushAll(ctx); err != nil {
		return err
	}
	if err := r.buffer.Mark(lost, func(p *buffer.Partition) { p.Lost = 0 }); err != nil {
		return err
	}
	complete := r.Range
	if complete.To, err = r.completeThrough(); err != nil {
		return err
	}
	for _, hour := range in.open {
		complete.To = min(complete.To, r.def().Layout().Partition(hour)-1)
	}
	if in.err() != nil {
		complete.To = complete.From - 1
	} else if r.Range == schema.Always {
		err = r.buffer.SetComplete(complete.To)
	}
	complete.To = min(complete.To, r.Range.To)
	if err = cmp.Or(err, r.announce(ctx, complete)); err != nil {
		return err
	}
	return cmp.Or(r.cleanUpAll(ctx), in.err())
}

func allDrops(_ string, drops []storage.Entry) ([]storage.Entry, error) { return drops, nil }

// measure costs a second listing of each folder, so it is done only for someone who watches.
func (r *replay) measure(unread drops) {
	if r.progress = (Progress{}); r.show == nil {
		return
	}
	for drop, err := range unread {
		if err == nil {
			r.progress.TotalDrops++
			r.progress.TotalBytes += drop.Size
		}
	}
	r.report()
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
	return r.flushPassed(ctx, group)
}

// flushPassed flushes the partitions that no later drop can reach, so that each is written once.
func (r *replay) flushPassed(ctx context.Context, group []ingest.Drop) error {
	reach := schema.Always.From
	if last := group[len(group)-1]; last.Dated {
		reach = r.def().Around(r.def().Layout().Partition(last.Period.From)).From
	}
	err := r.flush(ctx, func(b buffer.Backlog) due {
		passed := b.Partition < reach && r.Range.Overlaps(r.def().Around(b.Partition))
		return due{allRows: passed, corrections: passed}
	})
	if err == nil {
		err = r.storeRejects(time.Minute)
	}
	if err == nil && r.health.running && r.every(time.Second, "live") {
		err = r.passBetween(ctx)
	}
	return err
}
