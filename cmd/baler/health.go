package main

import (
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/monitor"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/internal/state"
)

func (a *app) healthCommand() *cobra.Command {
	return a.onFeeds(&cobra.Command{
		Use:   "health",
		Short: "Check each feed's alerts once",
		Long: `Health sets each feed against the limits under its key alerts, with or without a running
sidecar, and exits 3 if any is passed. It reads the state and the NameNode's JMX page. The
daily verify and the probe query count as a sidecar last ran them.`,
		Example: "  baler health\n  baler health --json | jq '.alerts[].name'",
		RunE: func(command *cobra.Command, _ []string) error {
			return a.eachFeed(func(cfg *config.Config, f *config.Feed) error {
				result, err := a.call(command.Context(), cfg, f, control.Request{Op: control.Overview})
				if err != nil {
					return err
				}
				health, err := monitor.Check(command.Context(), f, state.Dir(cfg.State, f, stage.System(nil)), result.Overview, time.Now())
				if err == nil {
					err = a.print(health, func(r *sheet) { r.health(health) })
				}
				if err == nil && len(health.Alerts)+len(health.Stranded) > 0 {
					return errFound
				}
				return err
			})
		},
	})
}

func (r *sheet) health(h *monitor.Health) {
	verdict := "no alerts"
	if len(h.Alerts) > 0 {
		verdict = count(len(h.Alerts), "alert")
	}
	if len(h.Stranded) > 0 {
		verdict += "; rows are stranded in " + strings.Join(h.Stranded, " and ")
	}
	if !h.Running {
		verdict += "; no sidecar is running"
	}
	r.line("%s: %s", h.Feed, verdict)
	for _, alert := range h.Alerts {
		name := alert.Name
		for line := range strings.Lines(alert.Message + "\n" + alert.Detail + "\n" + alert.Advice) {
			if line = strings.TrimSpace(line); line != "" {
				r.line("  %-20s%s", name, line)
				name = ""
			}
		}
	}
	var passed []string
	for _, reading := range h.Passed {
		if !slices.ContainsFunc(h.Alerts, func(alert monitor.Reading) bool { return alert.Name == reading.Name }) {
			passed = append(passed, reading.Name)
		}
	}
	r.line("Within limits: %s.", strings.Join(slices.Compact(passed), ", "))
}
