package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/hive"
)

// addHiveTableFlags lets a command with no configuration name a Hive table. Without one, describe returns nil.
func addHiveTableFlags(command *cobra.Command, usage string) (describe func(context.Context) (*hive.Description, error)) {
	f := config.NewFeed()
	bindHiveFlags(command, &f.Hive, usage)
	return func(ctx context.Context) (*hive.Description, error) {
		if f.Hive.Table == "" {
			return nil, nil
		}
		if _, err := f.Hive.Addresses(); err != nil {
			return nil, usageError("--metastore: %v", err)
		}
		if _, err := config.ParseHiveName(f.Hive.Table); err != nil {
			return nil, usageError("--hive-table: %v", err)
		}
		table, err := hive.Describe(ctx, f, f.Hive.Table)
		return &table, err
	}
}

func bindHiveFlags(command *cobra.Command, h *config.Hive, usage string) {
	flags := command.Flags()
	flags.StringVar(&h.Table, "hive-table", "", usage)
	flags.StringVar(&h.Metastore, "metastore", "", "the metastore's `URI`, such as thrift://metastore:9083")
	flags.StringVar(&h.ServicePrincipal, "service-principal", "", "the metastore's Kerberos `principal`, such as hive/_HOST")
	command.MarkFlagsRequiredTogether("hive-table", "metastore")
}
