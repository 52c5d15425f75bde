package hive

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	hms "github.com/beltran/gohive/hive_metastore"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/schema"
)

const openCSVSerDe = "org.apache.hadoop.hive.serde2.OpenCSVSerde"

// Cutover plans to put the name of an old table on a view of the feed's, and to keep the old
// table under another name. With cast, the view's columns keep the old table's types.
// The partitions are those that the feed has published.
func (t *Table) Cutover(ctx context.Context, def *schema.Table, partitions []schema.Hour, name config.HiveName, cast bool) (plan *Plan, err error) {
	err = t.do(ctx, func(c *client) error {
		plan = newPlan()
		clean, err := t.checked(ctx, c, def)
		if err != nil {
			return err
		}
		s, err := t.survey(ctx, c, name)
		if err != nil {
			return err
		}
		published := partitionDirs(def, partitions)
		if def.Iceberg == nil { // each commit to an Iceberg table brings the metastore up to date
			err = t.planRegistration(ctx, c, plan, clean, def, published)
		}
		if err := cmp.Or(err, warnOfUnloaded(ctx, c, plan, s, published)); err != nil {
			return err
		}
		if !s.kept {
			if err := plan.rename(s.old, name, s.keptName); err != nil {
				return err
			}
		}
		return t.planView(c, plan, s, def, cast)
	})
	return plan, err
}

// planRegistration sees to it that the view hides no published partition, and no column.
func (t *Table) planRegistration(ctx context.Context, c *client, plan *Plan, clean *hms.Table, def *schema.Table, published []string) error {
	registered, err := c.partitionNames(ctx, t.name)
	if err != nil {
		return err
	}
	if missing := without(published, registered); len(missing) > 0 {
		plan.add(fmt.Sprintf("register in %s: %s", t, summarize(missing)), func(ctx context.Context, c *client) error {
			return t.register(ctx, c, def, missing)
		})
	}
	if len(clean.Sd.Cols) < len(def.Columns) {
		plan.add("add the feed's new columns to "+t.String(), func(ctx context.Context, c *client) error {
			return t.register(ctx, c, def, nil)
		})
	}
	return nil
}

// warnOfUnloaded names the old table's partitions that the feed has never loaded.
func warnOfUnloaded(ctx context.Context, c *client, plan *Plan, s *switchover, published []string) error {
	old, err := c.partitionNames(ctx, fullName(s.old))
	if unloaded := uncovered(old, published); len(unloaded) > 0 {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf(
			"the view will not show what the feed has not loaded of the old table: %s. Run baler replay first", summarize(unloaded)))
	}
	return err
}

// planView gives the view the old table's columns, in their order, so that SELECT * keeps its shape.
func (t *Table) planView(c *client, plan *Plan, s *switchover, def *schema.Table, cast bool) error {
	clean := columnsOf(slices.Concat(fields(def.Columns), partitionKeys(def)))
	var columns []*hms.FieldSchema
	var selected []string
	for _, old := range queriedColumns(s.old) {
		at := slices.IndexFunc(clean, func(c Column) bool { return c.Name == schema.ColumnName(old.Name) })
		if at < 0 {
			plan.Differences = append(plan.Differences, fmt.Sprintf("%s: not in %s, so not in the view", old.Name, t))
			continue
		}
		value, kind := quoteName(t.name.Table)+"."+quoteName(clean[at].Name), clean[at].Type
		switch {
		case kind == old.Type:
		case cast:
			plan.Differences = append(plan.Differences, fmt.Sprintf("%s: was %s, is %s, and the view casts it back", old.Name, old.Type, kind))
			value, kind = fmt.Sprintf("CAST(%s AS %s)", value, old.Type), old.Type
		default:
			plan.Differences = append(plan.Differences, fmt.Sprintf("%s: was %s, becomes %s (--cast keeps the old type)", old.Name, old.Type, kind))
		}
		columns = append(columns, &hms.FieldSchema{Name: old.Name, Type: kind})
		selected = append(selected, value+" AS "+quoteName(old.Name))
	}
	if !slices.ContainsFunc(s.old.Sd.Cols, func(f *hms.FieldSchema) bool { return def.Columns.Index(schema.ColumnName(f.Name)) >= 0 }) {
		return fmt.Errorf("%s and %s have no column in common", s.name, t)
	}
	query := "SELECT " + strings.Join(selected, ", ") + " FROM " + quoteTable(t.name)
	view := c.newTable(s.name, "VIRTUAL_VIEW", columns)
	view.ViewOriginalText, view.ViewExpandedText, view.Parameters[viewOf] = query, query, t.String()
	switch {
	case s.view == nil:
		plan.add(fmt.Sprintf("create the view %s as %s", s.name, query), func(ctx context.Context, c *client) error {
			return c.create(ctx, view)
		})
	case s.view.ViewExpandedText != query:
		view.CatName, view.CreateTime = s.view.CatName, s.view.CreateTime
		plan.add(fmt.Sprintf("change the view %s to %s", s.name, query), func(ctx context.Context, c *client) error {
			return c.alter(ctx, s.name, view)
		})
	}
	return nil
}

// queriedColumns are a table's columns as queries see them: OpenCSVSerde makes strings of all
// but the partition keys, whatever was declared.
func queriedColumns(table *hms.Table) []Column {
	columns := columnsOf(table.Sd.Cols)
	if table.Sd.SerdeInfo.SerializationLib == openCSVSerDe {
		for i := range columns {
			columns[i].Type = "string"
		}
	}
	return append(columns, columnsOf(table.PartitionKeys)...)
}
