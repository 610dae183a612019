package main

import (
	"context"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/letters"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
	"github.com/georefresh/georefresh/starter"
	"github.com/georefresh/georefresh/workflows"
)

// letterWork is done on one key's dead letter, or on [letters.All].
type letterWork func(ctx context.Context, r *pipeline.Runtime, p *pipeline.Pipeline, key string) error

func lettersCommand(a *app, verb, short string, work letterWork) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   verb + " NAME (KEY... | --all)",
		Short: short,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || all == (len(args) > 1) {
				return usagef("name a pipeline, and give either a key or --all")
			}
			return a.withDefined(cmd.Context(), args[0], func(r *pipeline.Runtime, p *pipeline.Pipeline) (err error) {
				key := letters.All
				if !all {
					if key, err = p.Layout.Key.Parse(args[1:]); err != nil {
						return usageError{err}
					}
				}
				return work(cmd.Context(), r, p, key)
			})
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, verb+" all dead letters")
	return a.reports(cmd)
}

func dlqDropCommand(a *app) *cobra.Command {
	var yes bool
	cmd := lettersCommand(a, "drop", "Forget a dead letter, or all, and leave the target as it is",
		func(ctx context.Context, _ *pipeline.Runtime, p *pipeline.Pipeline, key string) error {
			if key == letters.All && !yes && a.atTerminal() {
				count, err := sqlc.New(p.DB).CountLetters(ctx, p.State.ID)
				if err == nil && count > 0 {
					err = a.confirm(ctx, fmt.Sprintf("Drop %s of %s for good?", counted(count, "dead letter", "dead letters"), p.Config.Name))
				}
				if err != nil {
					return err
				}
			}
			dropped, err := letters.Drop(ctx, p, key)
			if err != nil {
				return err
			}
			return a.report(map[string]any{"pipeline": p.Config.Name, "dropped": dropped}, func(w io.Writer) {
				fmt.Fprintf(w, "%s: %s dropped\n", p.Config.Name, counted(dropped, "dead letter", "dead letters"))
			})
		})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first, as --all does at a terminal")
	return cmd
}

// retried is what came of a retry.
type retried struct {
	Pipeline string `json:"pipeline"`
	letters.Retry
	// Result is that of the refresh, unless there was nothing to retry.
	Result *workflows.Result `json:"result,omitempty"`
}

func dlqRetryCommand(a *app) *cobra.Command {
	return lettersCommand(a, "retry", "Read the row of a dead letter again, or those of all, in a refresh", a.retry)
}

func (a *app) retry(ctx context.Context, r *pipeline.Runtime, p *pipeline.Pipeline, key string) (err error) {
	done := retried{Pipeline: p.Config.Name}
	if done.Retry, err = letters.Queue(ctx, p, key); err != nil {
		return err
	}
	if done.Retried > 0 {
		result, err := a.await(ctx, r.Config(), "", func(s *starter.Starter, o starter.Options) (workflows.Result, error) {
			return s.Refresh(ctx, workflows.RefreshInput{Pipeline: done.Pipeline, Only: true}, o)
		})
		if err != nil {
			fmt.Fprintln(a.stderr, "The keys are queued, and the next refresh reads those that this one has not.")
			return err
		}
		done.Result = &result
	}
	if err := done.Count(ctx, p); err != nil {
		return err
	}
	return a.report(done, done.print)
}

func (r retried) print(w io.Writer) {
	fmt.Fprintf(w, "%s: %s retried: %s cleared, %s failed again, %s waiting\n", r.Pipeline, counted(r.Retried, "dead letter", "dead letters"),
		humanize.Comma(r.Cleared), humanize.Comma(r.Failed), humanize.Comma(r.Waiting))
	if r.Rejected > 0 {
		fmt.Fprintf(w, "  %s left alone; retry one by its key, or all with `georefresh backfill %s`\n",
			counted(r.Rejected, "rejected change", "rejected changes"), r.Pipeline)
	}
	if r.Result != nil {
		printRunResult(w, *r.Result)
	}
}
