package main

import (
	"github.com/spf13/cobra"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/feed"
)

func (a *app) statusCommand() *cobra.Command {
	return a.onFeeds(&cobra.Command{
		Use:     "status",
		Short:   "Show each feed's lag, buffer and counts",
		Example: "  baler status\n  baler status --json | jq .lag_seconds",
		RunE: func(command *cobra.Command, _ []string) error {
			return a.eachFeed(func(cfg *config.Config, f *config.Feed) error {
				result, err := a.call(command.Context(), cfg, f, control.Request{Op: control.Status})
				if err != nil {
					return err
				}
				return a.print(result.Status, func(r *report) { r.status(result.Status) })
			})
		},
	})
}

func (r *report) status(s *feed.Status) {
	sidecar := "no sidecar is running"
	if s.Running {
		sidecar = "running"
	}
	r.line("%s: %s, %s", s.Feed, s.Table, sidecar)
	if s.Error != "" {
		r.row("failing", "%s", s.Error)
	}
	if s.CompleteThrough != nil {
		r.row("complete", "through %s %s:59", s.CompleteThrough.Date(), s.CompleteThrough.Clock())
	}
	r.row("lag", "%s", seconds(s.LagSeconds))
	r.counts(s.Counts)
	r.row("corrections", "%s waiting", number(s.Corrections))
	r.row("state", "%s of rows, %s of ledger and index", size(s.BufferBytes), size(s.IndexBytes))
	r.row("partitions", "%s", number(s.Partitions))
	r.files(s.Files)
	if s.Unannounced > 0 {
		r.row("unannounced", "%s", count(s.Unannounced, "partition"))
	}
	if s.Lost > 0 {
		r.row("lost", "%s, in files that are gone or damaged; `baler replay` restores them", count(s.Lost, "event"))
	}
}
