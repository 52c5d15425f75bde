// Baler turns the small CSV files that an application drops into a Hive table of right-sized
// Parquet files, in which each event stands once.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	_ "golang.org/x/crypto/x509roots/fallback" // so that HTTPS works in an image that has no certificates

	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/panics"
)

// stopWithin leaves time to spare of the 30 s that Kubernetes gives a pod.
const stopWithin = 20 * time.Second

func main() {
	if os.Getenv("GOGC") == "" {
		paceCollector()
	}
	ctx, restoreSignals := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		restoreSignals() // a second signal kills
		time.Sleep(stopWithin)
		fmt.Fprintln(os.Stderr, "baler: gave up on a clean stop; nothing is lost, and the next start recovers")
		os.Exit(control.ExitFailed)
	})
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// execute runs a command line and returns its exit code.
func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{args: args, stdin: os.Stdin, stdout: stdout, stderr: stderr}
	root := a.root()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	command := root
	err := panics.Catch(func() (err error) {
		command, err = root.ExecuteContextC(ctx)
		return err
	})
	switch {
	case err != nil && a.log == nil && !panics.In(err): // no command got as far as to run
		fmt.Fprintf(stderr, "baler: %v\nSee `%s --help`.\n", err, command.CommandPath())
		return control.ExitUsage
	case errors.Is(err, context.Canceled) && ctx.Err() != nil:
		fmt.Fprintln(stderr, "baler: interrupted; the same command goes on from here")
	case err != nil && err.Error() != "":
		fmt.Fprintf(stderr, "baler: %v\n", err)
	}
	return control.ExitCode(err)
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "baler",
		Short: "Turn small CSV drops into right-sized Parquet files, each event once",
		Long: `Baler watches a landing area of small CSV, JSON or Parquet files, removes the retries, and keeps a
Hive or Iceberg table of right-sized Parquet files, on local disk, HDFS or S3.

Exit codes: 0 done; 1 failed; 2 wrong usage or configuration; 3 finished, but found
something; 4 another baler holds the lock.`,
		Example:           "  baler replay landing table    # load what has landed\n  baler run landing table       # keep watching",
		Version:           version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: a.start,
	}
	a.addGlobalFlags(root)
	root.AddCommand(
		a.replayCommand(),
		a.runCommand(),
		a.flushCommand(),
		a.waitCommand(),
		a.statusCommand(),
		a.healthCommand(),
		a.initCommand(),
		a.validateCommand(),
		a.rejectsCommand(),
		a.verifyCommand(),
		a.eraseCommand(),
		a.migrateCommand(),
		a.traceCommand(),
		a.hiveCommand(),
		a.inspectCommand(),
		a.compactCommand(),
		a.lzoIndexCommand(),
		a.versionCommand(),
	)
	return root
}
