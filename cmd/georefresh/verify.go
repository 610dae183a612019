package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/rollup"
	"github.com/georefresh/georefresh/internal/verify"
	"github.com/georefresh/georefresh/starter"
	"github.com/georefresh/georefresh/workflows"
)

func verifyCommand(a *app) *cobra.Command {
	const screenful, forPrograms = 20, 100_000
	var id string
	var limit uint32
	var in workflows.VerifyInput
	cmd := &cobra.Command{
		Use:   "verify NAME",
		Short: "Compare a pipeline's target with its source, and name the keys that have drifted",
		Args:  onePipeline,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("limit") {
				if limit = screenful; a.json {
					limit = forPrograms
				}
			}
			r, err := a.runtime()
			if err != nil {
				return err
			}
			defer r.Close()
			in.Pipeline = args[0]
			result, err := a.verify(cmd.Context(), r, in, id)
			if err != nil {
				return err
			}
			a.nameKeys(cmd.Context(), r, &result, int64(limit))
			if err := a.report(result, func(w io.Writer) { printVerification(w, result) }); err != nil || !result.Drifting {
				return err
			}
			if result.Repair != nil && result.Repair.Paused {
				return fmt.Errorf("%[1]s is paused, so its drift is not repaired; run `georefresh resume %[1]s` first", in.Pipeline)
			}
			return fmt.Errorf("%[1]s has drifted; `georefresh verify %[1]s --repair` mends that", in.Pipeline)
		},
	}
	cmd.Flags().BoolVar(&in.Repair, "repair", false, "mend the drift through ordinary batches")
	cmd.Flags().Uint32Var(&limit, "limit", 0, fmt.Sprintf("name at most `N` keys; 0 means all (default %d, and %d with --json)", screenful, forPrograms))
	workflowIDFlag(cmd, &id)
	return a.reports(cmd)
}

func (a *app) verify(ctx context.Context, r *pipeline.Runtime, in workflows.VerifyInput, id string) (result workflows.VerifyResult, err error) {
	if _, err := r.Config().Pipeline(in.Pipeline); err != nil {
		return result, err
	}
	_, err = a.await(ctx, r.Config(), id, func(s *starter.Starter, o starter.Options) (workflows.Result, error) {
		result, err = s.Verify(ctx, in, o)
		warnings := result.Warnings
		if result.Repair != nil {
			warnings = append(warnings, result.Repair.Warnings...)
		}
		return workflows.Result{Warnings: warnings}, err
	})
	return result, err
}

// nameKeys cuts the result's sample of keys to a limit, or fills it up from the state schema.
func (a *app) nameKeys(ctx context.Context, r *pipeline.Runtime, result *workflows.VerifyResult, limit int64) {
	if limit == 0 {
		limit = math.MaxInt64
	}
	if limit = min(limit, drifted(*result)); limit <= int64(len(result.Keys)) {
		result.Keys = result.Keys[:limit]
		return
	}
	found, err := verify.Findings(ctx, r.DB, result.Verification, limit)
	if err != nil {
		a.warnf("only the first keys are named, as the others cannot be read: %v", err)
		return
	}
	for _, key := range found[min(len(found), len(result.Keys)):] {
		result.Keys = append(result.Keys, workflows.DriftedKey(key))
	}
}

func drifted(r workflows.VerifyResult) int64 { return r.Missing + r.Extra + r.Different }

func printVerification(w io.Writer, r workflows.VerifyResult) {
	rollupDrifted := slices.ContainsFunc(r.Rollups, func(v workflows.VerifiedRollup) bool { return rollup.Drift(v).Drifting() })
	found := "no drift"
	switch {
	case drifted(r) > 0:
		found = driftText(r.Missing, r.Extra, r.Different)
	case r.Unexplained:
		found = "the checksum is off"
	case rollupDrifted:
		found = "a rollup has drifted"
	}
	fmt.Fprintf(w, "%s: %s (%s compared in %s)\n", r.Pipeline, found, counted(r.RowsCompared, "row", "rows"),
		roughly(time.Duration(r.ProcessingDurationMS)*time.Millisecond))
	var rows [][]string
	for _, k := range r.Keys {
		rows = append(rows, []string{"  " + k.Drift, clipped(printable(keyText(k.Key)), 100)})
	}
	printColumns(w, rows)
	if more := drifted(r) - int64(len(r.Keys)); more > 0 {
		fmt.Fprintf(w, "  and %s more; --limit 0 names all\n", humanize.Comma(more))
	}

	for _, v := range r.Rollups {
		fmt.Fprintf(w, "  rollup %s: %s\n", printable(v.Table), rollupText(v))
	}

	var excused []string
	if r.InFlight > 0 {
		excused = append(excused, counted(r.InFlight, "change", "changes")+" in flight")
	}
	if r.Shed > 0 {
		excused = append(excused, counted(r.Shed, "shed report", "shed reports"))
	}
	if r.DeadLetters > 0 {
		excused = append(excused, counted(r.DeadLetters, "dead letter", "dead letters"))
	}
	if excused != nil {
		fmt.Fprintf(w, "  not counted: %s\n", strings.Join(excused, ", "))
	}
	if r.Unexplained {
		fmt.Fprintln(w, "  somebody else has written to the target, perhaps to rows that the source has never sent;")
		fmt.Fprintln(w, "  a repair cannot bring those back, and takes them as they are")
	} else if r.ChecksumOff {
		fmt.Fprintln(w, "  somebody else has written to the target")
	}
	if r.Repair != nil && !r.Drifting {
		if r.Repair.Batches == 0 && rollupDrifted {
			// Counting a rollup anew takes no batch, so the run's own line would say "nothing applied".
			fmt.Fprintf(w, "repaired %s: the rollups that had drifted are counted anew\n", r.Pipeline)
			return
		}
		fmt.Fprint(w, "repaired ")
		printRunResult(w, *r.Repair)
	}
}

func rollupText(v workflows.VerifiedRollup) string {
	switch groups := counted(v.Groups, "group", "groups"); {
	case v.Missing+v.Extra+v.Different > 0:
		return driftText(v.Missing, v.Extra, v.Different) + " (" + groups + ")"
	case v.Unsound:
		return "its table is incomplete, or its working state is wrong"
	default:
		return "no drift (" + groups + ")"
	}
}

func driftText(missing, extra, different int64) string {
	return fmt.Sprintf("%s missing, %s extra, %s different", humanize.Comma(missing), humanize.Comma(extra), humanize.Comma(different))
}
