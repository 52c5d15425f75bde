package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/feed"
	"github.com/baler/baler/internal/schema"
)

func (a *app) replayCommand() *cobra.Command {
	var options feed.ReplayOptions
	command := a.onFeeds(&cobra.Command{
		Use:   "replay",
		Short: "Load what is in the landing area, flush, and exit",
		Long: `Replay reads every drop that has not been read, restores files that the table has lost, and
flushes. It only adds and corrects, so it can be interrupted and run again at will. If a
sidecar is running, that does the work. It exits 3 if there were rejects.`,
		Example: "  baler replay /data/events /warehouse/events_clean\n  baler replay --feed events --from 2026-03-01 --to 2026-03-31",
	})
	parseRange := addRangeFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		if options.Range, err = parseRange(); err != nil {
			return err
		}
		return a.summarize(command.Context(), control.Request{Op: control.Replay, Replay: options})
	}
	return command
}

func (a *app) flushCommand() *cobra.Command {
	return a.onFeeds(&cobra.Command{
		Use:   "flush",
		Short: "Publish all that is buffered, corrections included",
		Long: `Flush publishes every buffered row now, and applies the corrections that wait. A running
sidecar first takes in what has landed.`,
		Example: "  baler flush --feed events",
		RunE: func(command *cobra.Command, _ []string) error {
			return a.summarize(command.Context(), control.Request{Op: control.Flush})
		},
	})
}

func addRangeFlags(command *cobra.Command) (parse func() (schema.Range, error)) {
	from := command.Flags().String("from", "", "the first `day` (2026-03-01) or hour (2026-03-01T07)")
	to := command.Flags().String("to", "", "the last `day` or hour, itself included")
	return func() (schema.Range, error) {
		within, err := schema.ParseRange(*from, *to)
		if err != nil {
			return within, usageError("--from, --to: %v", err)
		}
		return within, nil
	}
}

// call has a feed carry out a request, with progress on a terminal.
func (a *app) call(ctx context.Context, cfg *config.Config, f *config.Feed, r control.Request) (control.Result, error) {
	var show func(feed.Progress)
	if line := a.progress(); line != nil {
		defer line.clear()
		show = func(p feed.Progress) {
			text := fmt.Sprintf("%s of %s drops, %s read, %s written", number(p.Drops), number(p.TotalDrops), size(p.Bytes), count(p.Files, "file"))
			if p.Flushing {
				text += ", flushing"
			}
			line.show(p.Bytes, p.TotalBytes, text)
		}
	}
	r.Settings = a.overrides.Settings
	return control.Call(ctx, cfg.State, f, feed.System(a.log), r, show)
}

// summarize has each feed carry out a request, and prints what it did.
func (a *app) summarize(ctx context.Context, request control.Request) error {
	return a.eachFeed(func(cfg *config.Config, f *config.Feed) error {
		result, err := a.call(ctx, cfg, f, request)
		s := result.Summary
		if s == nil {
			return err
		}
		err = cmp.Or(err, a.print(s, func(r *report) { r.summary(s, f) }))
		if err == nil && (s.Rejects > 0 || s.Unannounced > 0) {
			return errFound
		}
		return err
	})
}

func (r *report) summary(s *feed.Summary, f *config.Feed) {
	r.line("%s: %s, in %s", s.Feed, s.Table, seconds(s.Seconds))
	r.counts(s.Counts)
	r.files(s.Files)
	if s.Rejects > 0 {
		r.line("The rejects are kept with the table: see `baler rejects list`.")
	}
	if s.Unannounced > 0 {
		r.line("The metastore or on_publish has yet to hear of %s. The next run tries again.", count(s.Unannounced, "partition"))
	}
	if s.Thin {
		r.line("An hour of this feed is far too thin to fill a file of %s. `partition_by: [dt]`\n(--partition-by dt) would fix that, in a new table.", f.Flush.Size)
	}
}
