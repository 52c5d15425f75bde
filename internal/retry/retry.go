// Package retry reads rejects again, under the settings in force.
package retry

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/intake"
	"github.com/baler/baler/internal/pipeline"
	"github.com/baler/baler/internal/rejects"
	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/schema"
)

// Rejects reads every open reject again, and flushes. Rows come from the log, so their drops may be
// gone. It can be interrupted and run again.
func Rejects(ctx context.Context, job *pipeline.Job) (*report.Retried, error) {
	retried := new(report.Retried)
	summary, err := job.Summarize(ctx, func() error { return retry(ctx, job, retried) })
	if retried.Summary = summary; summary == nil {
		return nil, err
	}
	return retried, err
}

func retry(ctx context.Context, job *pipeline.Job, retried *report.Retried) error {
	s, err := job.Attach(ctx, nil)
	if s == nil {
		return err
	}
	// A drop that was replaced or has grown meanwhile could be overruled by its own old rejects.
	var left intake.Left
	if err := job.Exclusive(func() (err error) { left, err = readAgain(ctx, s, retried); return err }); err != nil {
		return err
	}
	if err := s.FlushAll(ctx); err != nil {
		return err
	}
	// The state learns what is resolved, so that it never takes those rejects for lost.
	if err := s.CheckRejects(ctx); err != nil {
		return err
	}
	return cmp.Or(s.Announce(ctx, schema.Never, job.Pause), left.Skipped)
}

// readAgain takes into the buffer the rejects that can now be read.
func readAgain(ctx context.Context, s *pipeline.Stages, retried *report.Retried) (left intake.Left, err error) {
	// The log must have what an interrupted retry resolved, or those rows would be read twice.
	if err := s.CheckRejects(ctx); err != nil {
		return left, err
	}
	var whole []string
	retried.Before = 0
	err = rejects.Open(s.Inventory.Table.Records(ctx), func(e *rejects.Entry) error {
		if retried.Before++; e.Line == 0 {
			whole = append(whole, e.Drop)
		}
		return ctx.Err()
	})
	if retried.Damage, err = rejects.SplitDamage(err); err == nil {
		left, err = s.Intake.Take(ctx, existing(s, whole), intake.Options{Retries: true, Committed: func([]ingest.Drop) error { return s.MakeRoom(ctx) }})
	}
	if err == nil {
		err = s.Flusher.StoreRejects(ctx, 0)
	}
	if err == nil {
		retried.Left, err = retryRows(ctx, s)
	}
	return left, err
}

// existing yields those of some drops that are still in the landing area.
func existing(s *pipeline.Stages, names []string) intake.Drops {
	landing := ingest.NewLanding(s.Intake.Landing, s.Config, s.Config.Zone(), s.Now, s.Log)
	return func(yield func(ingest.Drop, error) bool) {
		for _, name := range names {
			drop, err := landing.Find(name)
			if !errors.Is(err, fs.ErrNotExist) && !yield(drop, err) {
				return
			}
		}
	}
}
