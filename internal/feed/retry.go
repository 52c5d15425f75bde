package feed

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/rejects"
	"github.com/baler/baler/writer"
)

// Retried is what a retry of the rejects did.
type Retried struct {
	// Summary has the change to the accounts: a row that is now read moves out of Rejects.
	*Summary
	// Before and Left count the open rejects.
	Before int `json:"rejects_before"`
	Left   int `json:"rejects_left"`
	// Damage says what is wrong with the log, if some of it could not be read.
	Damage string `json:"damage,omitempty"`
}

// RetryRejects reads every open reject again under the settings in force, and flushes. Rows come
// from the log, so their drops may be gone. It can be interrupted and run again.
func (f *Feed) RetryRejects(ctx context.Context) (*Retried, error) {
	retried := new(Retried)
	summary, err := f.summarize(func() error { return f.retry(ctx, retried) })
	if retried.Summary = summary; summary == nil {
		return nil, err
	}
	return retried, err
}

func (f *Feed) retry(ctx context.Context, retried *Retried) error {
	if err := f.attach(ctx, noDrops); err != nil || f.table == nil {
		return err
	}
	// The log must have what an interrupted retry resolved, or those rows would be read twice.
	if err := f.checkRejects(ctx); err != nil {
		return err
	}
	var whole []string
	retried.Before = 0
	err := rejects.Open(f.tableFS, func(e *rejects.Entry) error {
		if retried.Before++; e.Line == 0 {
			whole = append(whole, e.Drop)
		}
		return ctx.Err()
	})
	retried.Damage, err = splitDamage(err)
	if err != nil {
		return err
	}
	in := &intake{Feed: f, retries: true, committed: func([]ingest.Drop) error { return f.makeRoom(ctx) }}
	if err := in.take(ctx, f.existing(whole)); err != nil {
		return err
	}
	if err := f.storeRejects(0); err != nil {
		return err
	}
	if retried.Left, err = f.retryRows(ctx); err != nil {
		return err
	}
	if err := f.flushAll(ctx); err != nil {
		return err
	}
	// The state learns what is resolved, so that it never takes those rejects for lost.
	if err := f.checkRejects(ctx); err != nil {
		return err
	}
	return cmp.Or(f.announce(ctx, nothing), in.err())
}

// makeRoom stores and flushes only what it takes to keep the buffer within its budget.
func (f *Feed) makeRoom(ctx context.Context) error {
	if err := f.storeRejectsIfFull(); err != nil {
		return err
	}
	return f.flush(ctx, func(buffer.Backlog) due { return due{} })
}

// existing yields those of some drops that are still in the landing area.
func (f *Feed) existing(names []string) drops {
	return func(yield func(ingest.Drop, error) bool) {
		for _, name := range names {
			drop, err := f.landing.Find(name)
			if !errors.Is(err, fs.ErrNotExist) && !yield(drop, err) {
				return
			}
		}
	}
}

// A RejectList is a feed's open rejects.
type RejectList struct {
	Feed string `json:"feed"`
	*rejects.Summary
	// Damage says what is wrong with the log, if some of it could not be read.
	Damage string `json:"damage,omitempty"`
}

// ListRejects reads the table alone, and takes no lock.
func ListRejects(cfg *config.Feed, env Env, examples int) (*RejectList, error) {
	table, err := env.Open(cfg.Table, cfg.Storage.Options())
	if err != nil {
		return nil, err
	}
	defer table.Close()
	if _, err := writer.Definition(table); err != nil {
		return nil, err
	}
	summary, err := rejects.Summarize(table, examples)
	damage, err := splitDamage(err)
	return &RejectList{cfg.Name, summary, damage}, err
}
