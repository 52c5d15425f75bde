package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/baler/baler/internal/backfill"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/stage"
)

func (a *app) replayCommand() *cobra.Command {
	var options backfill.Options
	command := a.onFeeds(&cobra.Command{
		Use:   "replay",
		Short: "Load what is in the landing area, flush, and exit",
		Long: `Replay reads every drop that has not been read, restores what the table has lost, and flushes.
It only adds and corrects, so it can be interrupted and run again at will. If a sidecar is
running, that does the work. It exits 3 if there were rejects, or a loss that no drop can
restore. Such a loss stays in status, health and verify until --accept-loss writes it off.

With --rebuild it makes the partitions from --from to --to again, from the drops as they now
are, and so can take rows away. It refuses if drops that fed them are gone.`,
		Example: `  baler replay /data/events /warehouse/events_clean
  baler replay --feed events --from 2026-03-01 --to 2026-03-31 --throttle 50
  baler replay --rebuild --from 2026-03-06 --to 2026-03-09 --window 96h --dry-run`,
	})
	flags := command.Flags()
	flags.BoolVar(&options.DryRun, "dry-run", false, "report what would be written, and change nothing")
	flags.Float64Var(&options.Throttle, "throttle", 0, "at most this many `calls` a second to the NameNode or disk (default no limit)")
	flags.BoolVar(&options.Rebuild, "rebuild", false, "make the range's partitions again from the drops as they now are")
	flags.BoolVar(&options.Force, "force", false, "rebuild although drops that fed the partitions are gone")
	flags.BoolVar(&options.AcceptLoss, "accept-loss", false, "write off what the range's partitions have lost, and no drop can restore")
	parseRange, driver := addRangeFlags(command), a.addDriverFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		if options.Range, err = parseRange(); err != nil {
			return err
		}
		switch {
		case options.Rebuild && (options.Range.From == schema.Always.From || options.Range.To == schema.Always.To):
			return usageError("--rebuild needs both --from and --to")
		case options.Force && !options.Rebuild:
			return usageError("--force is for --rebuild")
		case options.AcceptLoss && options.Rebuild:
			return usageError("--accept-loss is not for --rebuild, which takes --force")
		case options.Throttle != 0 && !(1 <= options.Throttle && options.Throttle <= math.MaxInt32):
			return usageError("--throttle must be at least 1 call a second, or 0 for no limit")
		case driver.check() != nil:
			return driver.check()
		case driver.isThere():
			return a.spread(command.Context(), driver, options)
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

// call has a feed carry out a request, and shows its progress.
func (a *app) call(ctx context.Context, cfg *config.Config, f *config.Feed, r control.Request) (control.Result, error) {
	line := a.progress()
	defer line.clear()
	show := func(p backfill.Progress) {
		if s := p.Swapping; s != nil {
			a.log.Info("about to replace the partitions", "partitions", s.Partitions, "rows", s.Before, "rows_going", s.Going, "rows_coming", s.Coming)
			return
		}
		if p.TotalPartitions > 0 {
			line.counting("partitions")(p.Partitions, p.TotalPartitions)
			return
		}
		if p.Drops == 0 {
			line.start = time.Now() // the drops are counted
		}
		text := fmt.Sprintf("%s of %s drops, %s read, %s written", number(p.Drops), number(p.TotalDrops), size(p.Bytes), count(p.Files, "file"))
		if p.Flushing {
			text += ", flushing"
		}
		line.show(p.Bytes, p.TotalBytes, text)
	}
	r.Settings = a.overrides.Settings
	return control.Call(ctx, cfg.State, f, stage.System(a.log), r, show)
}

// summarize has each feed carry out a request, and prints what it did.
func (a *app) summarize(ctx context.Context, request control.Request) error {
	return a.eachFeed(func(cfg *config.Config, f *config.Feed) error { return a.summarizeFeed(ctx, cfg, f, request) })
}

func (a *app) summarizeFeed(ctx context.Context, cfg *config.Config, f *config.Feed, request control.Request) error {
	result, err := a.call(ctx, cfg, f, request)
	s := result.Summary
	if s == nil {
		return err
	}
	err = cmp.Or(err, a.print(s, func(r *sheet) { r.summary(s, f) }))
	if err == nil && (s.Rejects > 0 || s.Unannounced > 0 || s.Unrestored > 0 || len(s.RejectLosses) > 0 || len(s.Blocked) > 0) {
		return errFound
	}
	return err
}

func (r *sheet) summary(s *report.Summary, f *config.Feed) {
	r.line("%s: %s, in %s", s.Feed, s.Table, seconds(s.Seconds))
	if s.Rebuilt != nil {
		r.rebuilt(s.Rebuilt)
	} else {
		r.counts(s.Counts)
	}
	if s.ClosedRejects > 0 {
		r.row("closed", "%s, corrected or dismissed", count(int(s.ClosedRejects), "reject"))
	}
	if s.NotDrops > 0 {
		r.row("not drops", "%s, such as %q", number(s.NotDrops), s.NotDrop)
	}
	r.files(s.Files)
	r.retirement(map[bool]string{false: "has removed", true: "would remove"}[s.DryRun], s.Retirement)
	if s.DryRun {
		r.dryRun(s)
	} else if s.Rejects > 0 {
		r.line("The rejects are kept with the table: see `baler rejects list`.")
	}
	if s.Accepted > 0 {
		r.row("written off", "%s", count(s.Accepted, "event"))
	}
	if s.AcceptedRejects > 0 {
		r.row("written off", "%s", count(s.AcceptedRejects, "reject"))
	}
	r.losses(s.Losses, f)
	r.rejectLosses(s.RejectLosses, f)
	r.blocked(s.Blocked)
	if s.Unannounced > 0 {
		r.line("The metastore or on_publish has yet to hear of %s. The next run tries again.", count(s.Unannounced, "partition"))
	}
	if s.Thin {
		r.line("An hour of this feed has far too little data to fill a file of %s. `partition_by: [dt]`\n(--partition-by dt) would fix that, in a new table.", f.Flush.Size)
	}
}

func (r *sheet) rebuilt(b *report.Rebuilt) {
	r.row("partitions", "%s, from %s to %s", number(b.Partitions), b.Range.From, b.Range.To)
	r.row("rows", "%s before, %s after: %s go and %s come", number(b.Before), number(b.After), number(b.Going), number(b.Coming))
	if b.NeedsForce() {
		r.row("missing", "%s", b.Lack())
	}
}

func (r *sheet) dryRun(s *report.Summary) {
	const listed = 24
	for _, file := range s.Planned[:min(len(s.Planned), listed)] {
		r.row("", "%s  %s, %s", file.Partition, size(file.Bytes), count(file.Rows, "row"))
	}
	if len(s.Planned) > listed {
		r.row("", "and %s more, which --json lists", number(len(s.Planned)-listed))
	}
	r.line("This was a dry run: nothing has changed.")
	if s.Rebuilt != nil && s.Rebuilt.NeedsForce() {
		r.line("The rebuild needs the missing drops back, or --force.")
	}
}
