package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/dial"
	"github.com/georefresh/georefresh/starter"
	"github.com/georefresh/georefresh/workflows"
)

// starter connects to Temporal. The caller calls hangUp.
func (a *app) starter(ctx context.Context, c *config.Config) (s *starter.Starter, hangUp func(), err error) {
	client, err := dial.Temporal(ctx, a.logger(slog.LevelError))
	if err != nil {
		return nil, nil, err
	}
	return starter.New(client, c.TaskQueue), client.Close, nil
}

// runFunc starts a run and waits for it.
type runFunc func(*starter.Starter, starter.Options) (workflows.Result, error)

// await runs a workflow to its end, with its progress and warnings on stderr.
func (a *app) await(ctx context.Context, c *config.Config, workflowID string, run runFunc) (workflows.Result, error) {
	s, hangUp, err := a.starter(ctx, c)
	if err != nil {
		return workflows.Result{}, err
	}
	defer hangUp()
	meter := newRunMeter(a.stderr)
	result, err := run(s, starter.Options{WorkflowID: workflowID, Progress: meter.show})
	meter.clear()

	for _, warning := range result.Warnings {
		a.warnf("%s", warning)
	}
	for _, other := range result.Chain {
		for _, warning := range other.Warnings {
			a.warnf("%s: %s", other.Pipeline, warning)
		}
	}
	if result.Paused {
		fmt.Fprintf(a.stderr, "%[1]s is paused, so its changes wait; run `georefresh resume %[1]s`.\n", result.Pipeline)
	}
	return result, err
}

func workflowIDFlag(cmd *cobra.Command, id *string) {
	cmd.Flags().StringVar(id, "workflow-id", "", "the run's `ID` in Temporal; if it is running already, wait for that run (default: a new one)")
}

func printRunResult(w io.Writer, r workflows.Result) {
	took := roughly(time.Duration(r.ProcessingDurationMS) * time.Millisecond)
	if r.Batches == 0 {
		fmt.Fprintf(w, "%s: nothing applied (%s)\n", r.Pipeline, took)
	} else {
		parts := []string{humanize.Comma(r.Inserted) + " inserted", humanize.Comma(r.Updated) + " updated", humanize.Comma(r.Deleted) + " deleted"}
		if r.Unchanged > 0 {
			parts = append(parts, humanize.Comma(r.Unchanged)+" unchanged")
		}
		fmt.Fprintf(w, "%s: %s in %s (%s)\n", r.Pipeline, strings.Join(parts, ", "), counted(r.Batches, "batch", "batches"), took)
	}
	if r.Repaired > 0 {
		fmt.Fprintf(w, "  %s repaired\n", counted(r.Repaired, "shape", "shapes"))
	}
	if r.Shed > 0 {
		fmt.Fprintf(w, "  %s shed\n", counted(r.Shed, "report", "reports"))
	}
	if r.CachePurgeCount > 0 {
		fmt.Fprintf(w, "  %s\n", counted(r.CachePurgeCount, "dirty tile", "dirty tiles"))
	}
	if r.RowsFailed > 0 {
		fmt.Fprintf(w, "  %s; see `georefresh dlq list %s`\n", counted(r.RowsFailed, "dead letter", "dead letters"), r.Pipeline)
	}
	printLateness(w, r.Pipeline, r.RowsLate, r.RowsPastKeep)
	if r.PartitionsDropped > 0 {
		fmt.Fprintf(w, "  %s dropped, as past target.partition.keep\n", counted(r.PartitionsDropped, "partition", "partitions"))
	}
	if r.PurgesPending > 0 {
		fmt.Fprintf(w, "  %s pending; see `georefresh status %s`\n", counted(r.PurgesPending, "purge", "purges"), r.Pipeline)
	}
}
