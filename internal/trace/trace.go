// Package trace says where the events of some keys stand, which copies came, and why the winners
// won. It goes by the buffer, the table's files, the drops and the log of rejects as they now are,
// and changes nothing.
package trace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/backend"
	"github.com/baler/baler/internal/table"
	"github.com/baler/baler/internal/table/formats"
)

const (
	mostWorkers  = 4
	mostWarnings = 20
)

// Options say what to trace. Keys and Range are required.
type Options struct {
	// Keys are written as in a drop. A key of several columns is a line of CSV, in the order of dedup.key.
	Keys []string
	// Range is widened by the window, since a copy that lands in it may have its home that far away.
	Range schema.Range
	// State is the state directory. Without it, the buffer is not searched.
	State string
	// Progress is called by one goroutine at a time.
	Progress func(stage string, done, total int64)
	Log      *slog.Logger
	// Open is backend.Open unless it is set.
	Open func(location string, options storage.Options) (storage.FS, error)
}

// A search is one run of trace.
type search struct {
	Options
	cfg    *config.Feed
	def    *schema.Table
	window time.Duration
	// reach is the hours whose events are reported, and landed those in which their copies can land.
	reach, landed schema.Range
	// rejectedDrops has the reason of each drop that the log has as a reject as a whole.
	rejectedDrops map[string]string

	// mu guards the report and the findings while files and drops are being read. The map itself never changes.
	mu     sync.Mutex
	wanted map[schema.Key]*findings
	report Report
}

// Run traces keys in a feed. What cannot be read is no error: see Report.Incomplete.
func Run(ctx context.Context, cfg *config.Feed, options Options) (*Report, error) {
	s := &search{Options: options, cfg: cfg, wanted: map[schema.Key]*findings{}, rejectedDrops: map[string]string{}}
	if s.Log = cmp.Or(s.Log, slog.New(slog.DiscardHandler)); s.Open == nil {
		s.Open = backend.Open
	}
	store, err := s.Open(cfg.Table, cfg.Storage.Options())
	if err != nil {
		return nil, err
	}
	defer store.Close()
	location := formats.Open(cfg, store, s.Log)
	defer location.Close()
	if err := s.define(ctx, location); err != nil {
		return nil, err
	}
	keys, err := s.parseKeys()
	if err != nil {
		return nil, err
	}
	if err := s.gather(ctx, location); err != nil {
		return nil, err
	}
	for _, key := range keys {
		s.report.Traces = append(s.report.Traces, s.judge(key.fields, s.wanted[key.hash]))
	}
	return &s.report, nil
}

func (s *search) define(ctx context.Context, location table.Location) error {
	stored, err := location.Definition(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.Join(err, errors.New("there is nothing to trace before `baler replay` or `baler run`"))
	}
	if err != nil {
		return err
	}
	s.cfg = s.cfg.For(stored)
	if s.def, err = s.cfg.Define(stored, nil); err != nil {
		return err
	}
	s.window = max(stored.Window, s.def.Window)
	s.Range, s.reach = s.def.Layout().Whole(s.Range), s.def.Layout().Widened(s.Range, s.window)
	s.report = Report{
		Feed: s.cfg.Name, Table: s.cfg.Table, Columns: s.def.Columns.Names(), KeyColumns: s.def.Key, OrderBy: s.def.OrderBy, Warnings: []string{},
	}
	return nil
}

// gather reads in an order in which a sidecar cannot move a row out of sight: what has left the buffer
// is in the table by the time that is read, and the log has a drop's rejects before the drop may go.
func (s *search) gather(ctx context.Context, location table.Location) error {
	if err := s.searchBuffer(ctx); err != nil {
		return err
	}
	if err := s.searchTable(ctx, location.View(s.def)); err != nil {
		return err
	}
	if err := s.searchDrops(ctx); err != nil {
		return err
	}
	return cmp.Or(s.searchRejects(ctx, location.Records(ctx)), ctx.Err())
}

// inParallel does a stage's work on a few cores.
func (s *search) inParallel(ctx context.Context, stage string, items int, do func(ctx context.Context, worker, item int) error) error {
	var done int64
	return panics.Each(ctx, min(runtime.GOMAXPROCS(0), mostWorkers), items, func(ctx context.Context, worker, item int) error {
		err := do(ctx, worker, item)
		s.mu.Lock()
		defer s.mu.Unlock()
		if done++; s.Progress != nil {
			s.Progress(stage, done, int64(items))
		}
		return cmp.Or(err, ctx.Err())
	})
}

// skip notes something that could not be searched, and so may have any of the keys.
func (s *search) skip(what string, cause any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.report.Incomplete = true
	const more = "more could not be searched than is named here"
	if len(s.report.Warnings) < mostWarnings {
		s.report.Warnings = append(s.report.Warnings, fmt.Sprintf("%s could not be searched: %v", what, cause))
	} else if !slices.Contains(s.report.Warnings, more) {
		s.report.Warnings = append(s.report.Warnings, more)
	}
}
