// Package verify reconciles a table with its drops. It reads both in full, brings each key's copies
// and rows together, and judges them by the promises alone: it shares no code with the routing or
// the seen-index, and changes nothing.
package verify

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/backend"
	"github.com/baler/baler/internal/table"
	"github.com/baler/baler/internal/table/formats"
	"github.com/baler/baler/internal/tombstones"
)

// defaultAround finds a batch that was sent again after a long weekend.
const defaultAround = 7 * 24 * time.Hour

// Options say what to verify. Only Range is required.
type Options struct {
	// Range is widened to whole partitions.
	Range schema.Range
	// Hourly reports each hour in place of each day.
	Hourly bool
	// Around is how far on each side of Range the table is searched for a second row of an event.
	// It is never less than the window.
	Around time.Duration
	// State is the state directory. Without it, rows that are still buffered count as missing.
	State string
	// TempDir takes what does not fit in memory, in files that have no name.
	TempDir string
	// Progress is called by one goroutine at a time.
	Progress func(Progress)
	Log      *slog.Logger
	// Open is backend.Open unless it is set.
	Open func(location string, options storage.Options) (storage.FS, error)

	// memory is the size of the largest share of the keys that is compared at once.
	memory int
}

// Progress is how far one stage of the work has come.
type Progress struct {
	Stage       string
	Done, Total int64
}

// A run is one verification.
type run struct {
	Options
	cfg            *config.Feed
	def            *schema.Table
	landing, table storage.FS
	// ahead opens the drops, once they have been listed.
	ahead    *storage.Ahead
	location table.Location
	// view is the table as queries see it.
	view       table.View
	tombstones *tombstones.Set
	// asked is the Range with its retired days.
	asked   schema.Range
	carried carried
	start   time.Time
	// manifest is empty if the state is not at hand.
	manifest   report.Manifest
	gone       goneDrops
	shortfalls []shortfall
	// shares are those that the table records for the range, by partition.
	shares map[schema.Hour][]*holdings.Share
	// beforeGone are those of them that were read before a drop that is gone.
	beforeGone map[schema.Hour][]*holdings.Share

	// mu guards what follows while drops and files are being read.
	mu      sync.Mutex
	origins []*origin
	spill   spilledRecords
	// filter has the range's keys. Once it is complete, it keeps most of what lies around the range off the disk.
	filter           schema.KeyFilter
	filterIsComplete bool
	window           time.Duration
	// fed are the partitions in which a row has landed.
	fed      map[schema.Hour]bool
	progress Progress
	books    *books
}

// Run compares a feed's table with its drops. A mismatch is no error: see Report.Mismatches.
func Run(ctx context.Context, cfg *config.Feed, options Options) (report *Report, err error) {
	err = panics.Catch(func() (err error) {
		if report, err = reconcile(ctx, cfg, options); errors.Is(err, errRetiredMeanwhile) {
			report, err = reconcile(ctx, cfg, options)
		}
		return err
	})
	return report, err
}

func reconcile(ctx context.Context, cfg *config.Feed, options Options) (*Report, error) {
	r := &run{Options: options, cfg: cfg, start: time.Now(), fed: map[schema.Hour]bool{}, shares: map[schema.Hour][]*holdings.Share{}}
	r.Log, r.Around, r.memory = cmp.Or(r.Log, slog.New(slog.DiscardHandler)), cmp.Or(r.Around, defaultAround), cmp.Or(r.memory, 64<<20)
	if r.Open == nil {
		r.Open = backend.Open
	}
	var err error
	if r.landing, err = r.Open(cfg.Landing, cfg.Storage.Options()); err != nil {
		return nil, err
	}
	defer r.landing.Close()
	if r.table, err = r.Open(cfg.Table, cfg.Storage.Options()); err != nil {
		return nil, err
	}
	defer r.table.Close()
	location := formats.Open(cfg, r.table, r.Log)
	defer location.Close()
	r.location = location
	if err := r.define(ctx); err != nil {
		return nil, err
	}
	if r.Range.From > r.Range.To {
		return r.books.report(cfg), nil
	}
	r.spill = newSpilledRecords(r.TempDir, r.memory)
	defer r.spill.Close()
	if err := r.gather(ctx); err != nil {
		return nil, err
	}
	if err := r.compare(ctx); err != nil {
		return nil, err
	}
	r.judgeShortfalls()
	report := r.books.report(cfg)
	report.Samples = r.describeSamples(ctx)
	report.Seconds = time.Since(r.start).Seconds()
	return report, ctx.Err()
}

func (r *run) define(ctx context.Context) error {
	stored, err := r.location.Definition(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.Join(err, errors.New("there is nothing to verify before `baler replay` or `baler run`"))
	}
	if err != nil {
		return err
	}
	if r.def, err = r.cfg.Define(stored, nil); err != nil {
		return err
	}
	r.cfg = r.cfg.For(r.def)
	r.Range, r.window = r.def.Layout().Whole(r.Range), max(stored.Window, r.def.Window)
	r.carried = carriedOf(r.def)
	r.books = newBooks(r.carried, r.Hourly)
	if err := r.leaveOutRetired(ctx); err != nil {
		return err
	}
	if r.Range != schema.Always {
		r.filter = make(schema.KeyFilter, r.memory/8)
	}
	return nil
}

func (r *run) widened(by time.Duration) schema.Range { return r.def.Layout().Widened(r.Range, by) }

// gather reads against the flow of the rows, so that a sidecar cannot move one out of sight: what
// has left the buffer is in the table by the time that is read, and whatever the table holds has
// landed by the time the drops are listed.
func (r *run) gather(ctx context.Context) error {
	if err := r.readBuffer(ctx); err != nil {
		return err
	}
	if err := r.openView(ctx); err != nil {
		return err
	}
	if err := r.readTable(ctx, "reading the table", r.Range, r.Range.Has); err != nil {
		return err
	}
	if err := r.findLosses(ctx); err != nil {
		return err
	}
	if err := r.findLostRejects(); err != nil {
		return err
	}
	if err := r.readDrops(ctx); err != nil {
		return err
	}
	if r.def.Iceberg == nil { // whose readers go by its metadata, and see no other files
		if err := r.findStrays(".", r.firstHour()); err != nil {
			return err
		}
	}
	if err := r.readRemoved(ctx, r.widened(r.window)); err != nil {
		return err
	}
	outside := func(p schema.Hour) bool { return !r.Range.Has(p) }
	return r.readTable(ctx, "reading the keys around the range", r.widened(max(r.Around, r.window)), outside)
}

// inParallel does a stage's work on a few cores.
func inParallel[T any](ctx context.Context, r *run, stage string, items []T, do func(context.Context, T) error) error {
	const mostWorkers = 4
	r.progress = Progress{Stage: stage, Total: int64(len(items))}
	return panics.Each(ctx, min(runtime.GOMAXPROCS(0), mostWorkers), len(items), func(ctx context.Context, _, i int) error {
		defer r.advance(1)
		return do(ctx, items[i])
	})
}

func (r *run) advance(by int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.progress.Done += by; r.Progress != nil {
		r.Progress(r.progress)
	}
}
