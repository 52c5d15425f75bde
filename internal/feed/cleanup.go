package feed

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/cleanup"
	"github.com/baler/baler/internal/schema"
)

// cleanUpAtOnce bounds what a sidecar cleans up in one pass, so that a backlog does not hold up new drops.
const cleanUpAtOnce = 500

// uncleaned is a failure to clean up. Like a drop that cannot be read, it stops nothing else.
type uncleaned struct{ cause error }

func (u uncleaned) Error() string {
	return fmt.Sprintf("some published drops stay in the landing area, and will be tried again: %v", u.cause)
}

func (u uncleaned) Unwrap() error { return skipped{first: u.cause} }

// cleanUpOnTime is the sidecar's clean-up, which is late by a tenth of input.retain or an hour at most.
func (f *Feed) cleanUpOnTime(ctx context.Context) error {
	in := f.cfg.Input
	// A rebuild that is under way is reading the drops.
	if f.held != nil || !f.every(max(min(in.Retain.Duration/10, time.Hour), in.Poll.Duration), "clean up") {
		return nil
	}
	return f.cleanUp(ctx, cleanUpAtOnce)
}

// cleanUpAll is a replay's clean-up. It also prunes the ledger, as only a sidecar otherwise does.
func (f *Feed) cleanUpAll(ctx context.Context) error {
	if f.cfg.Input.AfterPublish == "keep" {
		return nil
	}
	err := f.cleanUp(ctx, -1)
	return cmp.Or(f.prune(), err)
}

// cleanUp moves or deletes the drops that are spent, or the first limit of them. The table learns
// of it before they go, and the ledger after.
func (f *Feed) cleanUp(ctx context.Context, limit int) error {
	if f.cfg.Input.AfterPublish == "keep" {
		return nil
	}
	spent, err := f.newClearance().spent(ctx, limit)
	if err != nil {
		return err
	}
	if len(spent) == limit {
		delete(f.tasks, "clean up")
	}
	cleaner := cleanup.New(f.landingFS, f.cfg)
	var gone []string
	var failure error
	for _, drop := range slices.Sorted(maps.Keys(spent)) {
		if ctx.Err() != nil {
			break
		}
		removed, err := cleaner.Remove(drop, spent[drop].Describes)
		if removed {
			gone = append(gone, drop)
		} else if failure = cmp.Or(failure, err); err != nil && f.landingIsDown() {
			break
		}
	}
	if err := cleaner.Sync(); err != nil {
		return uncleaned{err}
	}
	if len(gone) > 0 {
		if err := f.buffer.Forget(gone); err != nil {
			return err
		}
		f.log.Info("cleaned up published drops", "after_publish", f.cfg.Input.AfterPublish, "drops", len(gone))
	}
	if failure = cmp.Or(failure, f.landing.RemoveEmptyFolders(cleaner.Emptied)); failure != nil {
		return uncleaned{failure}
	}
	return ctx.Err()
}

func (f *Feed) landingIsDown() bool {
	_, err := f.landingFS.Stat(".")
	return err != nil
}

// prune keeps the state from growing with drops that have gone.
func (f *Feed) prune() error {
	if err := f.buffer.Prune(f.landing.Remembers); err != nil || f.cfg.Input.AfterPublish == "keep" {
		return err
	}
	cleaned, err := cleanup.Read(f.tableFS)
	if err != nil {
		return err
	}
	return f.buffer.PruneSources(func(h schema.Hour) bool { return cleaned.Overlaps(schema.Range{From: h, To: h}) })
}

// cleanedUnknown reports whether drops were cleaned up from a partition in a range for which none
// of some sources has any.
func (f *Feed) cleanedUnknown(within schema.Range, sources ...buffer.Sources) (bool, error) {
	layout, known := f.def().Layout(), map[schema.Hour]bool{}
	for _, some := range sources {
		for hour := range some {
			known[layout.Partition(hour)] = true
		}
	}
	cleaned, err := cleanup.Read(f.tableFS)
	for _, landed := range cleaned.Landed {
		for hour := max(landed.From, within.From); hour <= min(landed.To, within.To); hour++ {
			if !known[layout.Partition(hour)] {
				return true, nil
			}
		}
	}
	return false, err
}
