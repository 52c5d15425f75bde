package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/hive"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/backend"
	"github.com/baler/baler/writer"
)

func (a *app) hiveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "hive",
		Short:   "Create the Hive table, register partitions, and switch dashboards over",
		Example: "  baler hive ddl --apply\n  baler hive cutover analytics.events",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(a.hiveDDLCommand(), a.hiveSyncCommand(), a.hiveCutoverCommand(), a.hiveRollbackCommand())
	return command
}

func (a *app) hiveDDLCommand() *cobra.Command {
	command := a.onFeeds(&cobra.Command{
		Use:   "ddl",
		Short: "Print the CREATE EXTERNAL TABLE, or apply it",
		Long: `Ddl prints the statement that creates each feed's table in Hive, Spark or Impala. With --apply
it creates the table through the metastore, and registers the partitions that exist. A table
that is there already is only checked.`,
		Example: "  baler hive ddl\n  baler hive ddl --feed events --apply",
	})
	apply := command.Flags().Bool("apply", false, "create the table in the metastore")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *apply {
			return a.syncHive(command.Context(), true)
		}
		return a.eachFeed(func(_ *config.Config, f *config.Feed) error {
			return withDefinition(f, func(_ storage.FS, def *schema.Table) error {
				ddl := hive.DDL(f, def)
				return a.print(map[string]string{"feed": f.Name, "ddl": ddl}, func(r *sheet) { r.WriteString(ddl) })
			})
		})
	}
	return command
}

func (a *app) hiveSyncCommand() *cobra.Command {
	return a.onFeeds(&cobra.Command{
		Use:   "sync",
		Short: "Register the partitions and columns that the Hive table lacks",
		Long: `Sync compares each feed's table with the metastore, and adds what is missing there. It removes
nothing, and can run beside a sidecar.`,
		Example: "  baler hive sync",
		RunE:    func(command *cobra.Command, _ []string) error { return a.syncHive(command.Context(), false) },
	})
}

func (a *app) syncHive(ctx context.Context, create bool) error {
	return a.eachFeed(func(cfg *config.Config, f *config.Feed) error {
		if f.Hive.Metastore == "" && len(cfg.Feeds) > 1 {
			a.log.Warn("skipped, since it has no hive.metastore", "feed", f.Name)
			return nil
		}
		return withHive(f, func(table *hive.Table) error {
			return withPartitions(f, func(fsys storage.FS, def *schema.Table, partitions []schema.Hour) error {
				if create {
					if err := createHive(ctx, table, fsys, def); err != nil {
						return err
					}
				}
				added, err := table.Sync(ctx, def, partitions)
				if err != nil {
					return adviseDDL(err)
				}
				result := map[string]any{"feed": f.Name, "table": table.String(), "partitions": len(partitions), "added": append([]string{}, added...)}
				return a.print(result, func(r *sheet) {
					r.line("%s: %s has %s, %s of them new", f.Name, table, count(len(partitions), "partition"), number(len(added)))
				})
			})
		})
	})
}

// createHive makes the table's folder first, since the metastore would ignore storage.mode and
// storage.group.
func createHive(ctx context.Context, table *hive.Table, fsys storage.FS, def *schema.Table) error {
	if err := table.Check(ctx, def); !errors.Is(err, hive.ErrNoTable) {
		return err
	}
	if err := fsys.MkdirAll("."); err != nil {
		return err
	}
	return table.Create(ctx, def)
}

func adviseDDL(err error) error {
	if errors.Is(err, hive.ErrNoTable) {
		return fmt.Errorf("%w; create it with `baler hive ddl --apply`", err)
	}
	return err
}

func withHive(f *config.Feed, do func(*hive.Table) error) error {
	table := hive.New(f)
	if table == nil {
		return f.Wrong("hive.metastore", "is required for this command")
	}
	defer table.Close()
	return do(table)
}

// withDefinition gives the definition that the feed's next flush would write by.
func withDefinition(f *config.Feed, do func(storage.FS, *schema.Table) error) error {
	fsys, err := backend.Open(f.Table, f.Storage.Options())
	if err != nil {
		return err
	}
	defer fsys.Close()
	stored, err := writer.Definition(fsys)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if stored == nil && len(f.Columns) == 0 {
		return f.Wrong("columns", "are not known yet: name them, or run `baler replay` first")
	}
	def, err := f.Define(stored, nil)
	if err != nil {
		return err
	}
	return do(fsys, def)
}

func withPartitions(f *config.Feed, do func(storage.FS, *schema.Table, []schema.Hour) error) error {
	return withDefinition(f, func(fsys storage.FS, def *schema.Table) error {
		partitions, err := writer.Partitions(fsys, def.Layout(), schema.Always)
		if err != nil {
			return err
		}
		return do(fsys, def, partitions)
	})
}
