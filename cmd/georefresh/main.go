// Command georefresh keeps the PostGIS tables behind maps in step with their sources.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/secret"
)

// The exit statuses, besides 0.
const (
	statusFailed = 1
	statusUsage  = 2
)

// commands lists the commands, each made in a file of its own.
var commands = []func(*app) *cobra.Command{
	demoCommand,
	devCommand,
	initCommand,
	checkCommand,
	workerCommand,
	serveCommand,
	migrateCommand,
	refreshCommand,
	backfillCommand,
	verifyCommand,
	maintainCommand,
	purgeCommand,
	scheduleCommand,
	statusCommand,
	batchesCommand,
	historyCommand,
	rollbackCommand,
	dlqCommand,
	lateCommand,
	pauseCommand,
	resumeCommand,
	approveCommand,
	rejectCommand,
	removeCommand,
	versionCommand,
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once, but not the echo of the first: some
	// programs signal both a child and its group.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
	os.Exit(run(ctx, os.Args[1:]))
}

func run(ctx context.Context, args []string) int {
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	started := false
	root := &cobra.Command{
		Use:           "georefresh",
		Short:         "Keep the PostGIS tables behind a map in step with their sources",
		SilenceErrors: true,
		SilenceUsage:  true,
		// Cobra looks for flags that exclude each other only after this, and that too is bad usage.
		PersistentPreRun: func(cmd *cobra.Command, _ []string) { started = cmd.ValidateFlagGroups() == nil },
	}
	root.PersistentFlags().StringVarP(&a.configFile, "config", "c", "", "the configuration `file` (default $GEOREFRESH_CONFIG, or georefresh.yml)")
	for _, command := range commands {
		root.AddCommand(command(a))
	}
	root.InitDefaultCompletionCmd()
	demandSubcommands(root)
	root.SetArgs(args)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	_, _ = fmt.Fprintln(a.stderr, "georefresh:", printableLines(secret.Scrub(fault.Explain(err).Error())))
	_, badUsage := errors.AsType[usageError](err)
	_, badConfig := errors.AsType[*config.Error](err)
	switch {
	case badUsage, !started:
		_, _ = fmt.Fprintf(a.stderr, "See `%s --help`.\n", cmd.CommandPath())
		return statusUsage
	case badConfig:
		return statusUsage
	}
	return statusFailed
}

// usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }
