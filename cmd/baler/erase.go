package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/erase"
	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/stage"
)

func (a *app) eraseCommand() *cobra.Command {
	var options erase.Options
	command := a.onFeeds(&cobra.Command{
		Use:   "erase",
		Short: "Remove the events that have given values in a column, for good",
		Long: `Erase removes those events from the table, the buffer, the rejects and all that was set aside. It
keeps the hashes of their keys, so that no replay brings them back, and no retry within the window.
It prints its plan, and acts only with --apply. It names the drops and whatever else still holds a
value, and then exits 3.`,
		Example: "  baler erase --column user_id --value u-4711\n  baler erase --column user_id --values-from leavers.txt --apply",
	})
	flags := command.Flags()
	flags.StringVar(&options.Column, "column", "", "the `column` that has the values")
	flags.StringArrayVar(&options.Values, "value", nil, "a `value`, spelled as in a drop; can be repeated")
	valuesFrom := flags.String("values-from", "", "a `file` with a value on each line")
	apply := flags.Bool("apply", false, "carry the plan out")
	flags.BoolVar(&options.ExpireSnapshots, "expire-snapshots", false, "on Iceberg, expire all earlier snapshots at once, which fails the queries that use them")
	_ = command.MarkFlagRequired("column") // it exists
	command.MarkFlagsOneRequired("value", "values-from")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *valuesFrom != "" {
			more, err := readValues(*valuesFrom, options.Column)
			if options.Values = append(options.Values, more...); err != nil {
				return usageError("--values-from: %v", err)
			}
		}
		if len(options.Values) == 0 || slices.ContainsFunc(options.Values, func(v string) bool { return strings.ContainsRune(v, utf8.RuneError) }) {
			return usageError("give at least one value, and all of them in UTF-8")
		}
		return a.eachFeed(func(cfg *config.Config, f *config.Feed) error {
			return a.erase(command.Context(), cfg, f, options, *apply)
		})
	}
	return command
}

// readValues takes a file for CSV of one column, which may have that column's name for a header.
func readValues(name, column string) (values []string, err error) {
	stored, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(stored))
	for _, line := range strings.FieldsFunc(text, func(c rune) bool { return c == '\n' || c == '\r' }) {
		value := strings.TrimSpace(line)
		if quoted := quotedValue.FindStringSubmatch(value); quoted != nil {
			value = strings.ReplaceAll(quoted[1], `""`, `"`)
		} else if strings.ContainsAny(value, ",;\t\"") {
			return nil, fmt.Errorf("%s has the line %.80q; it needs one value on each line, in double quotes if that has a comma, semicolon, tab or quote", name, line)
		}
		if value != "" && (values != nil || schema.ColumnName(value) != schema.ColumnName(column)) {
			values = append(values, value)
		}
	}
	return values, err
}

var quotedValue = regexp.MustCompile(`^"((?:[^"]|"")*)"$`)

func (a *app) erase(ctx context.Context, cfg *config.Config, f *config.Feed, options erase.Options, apply bool) (err error) {
	line, env := a.progress(), stage.System(a.log)
	defer line.clear()
	var result control.Result
	if apply {
		result, err = a.call(ctx, cfg, f, control.Request{Op: control.Erase, Erase: options})
	} else {
		result.Erasure, err = erase.Plan(ctx, f, cfg.State, env, options, line.counting("partitions"))
	}
	if err != nil {
		return err
	}
	e := result.Erasure
	line.start = time.Now()
	drops, err := erase.FindInDrops(ctx, f, env, options, line.counting("drops"))
	e.Holders = append(e.Holders, drops...)
	line.clear()
	if err = cmp.Or(a.print(e, func(r *sheet) { r.erasure(e) }), err); err == nil && apply && len(e.Holders) > 0 {
		return errFound
	}
	return err
}

func (r *sheet) erasure(e *report.Erasure) {
	r.line("%s: %s, by %s", e.Feed, e.Table, e.Column)
	if e.Unmatched > 0 {
		r.row("values", "%s (%s in no event)", number(e.Values), number(e.Unmatched))
	} else {
		r.row("values", "%s", number(e.Values))
	}
	r.row("events", "%s, in %s", number(e.Events), count(e.Files, "file"))
	r.row("rejects", "%s", number(e.Rejects))
	for _, reject := range e.Guessed {
		r.row("", "%q has a value, but its columns cannot be told apart", reject)
	}
	for _, name := range e.SetAside {
		r.row("set aside", "%q", name)
	}
	if e.Snapshots > 0 {
		r.row("snapshots", "%s may have the rows; they expire when baler next runs after %s, or with --expire-snapshots",
			count(e.Snapshots, "earlier one"), e.ExpireAt.UTC().Format("2006-01-02 15:04:05 MST"))
	}
	if len(e.Holders) > 0 {
		r.line("These hold a value, or may, and are left to you:")
	}
	for _, h := range e.Holders {
		r.row(h.Kind, "%q: %s", h.Place, cmp.Or(h.Why, count(h.Rows, "row")))
	}
	switch {
	case !e.Applied:
		r.line("Nothing was changed. Add --apply to erase these events, and any matching rows that are not yet published.")
	case e.Events+e.Rejects == 0:
		r.line("No event and no reject has any of the values.")
	default:
		r.line("Erased.")
	}
}
