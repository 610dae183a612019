package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/status"
)

func dlqCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "dlq", Short: "List, export, retry or drop dead letters"}
	cmd.AddCommand(dlqListCommand(a), dlqExportCommand(a), dlqRetryCommand(a), dlqDropCommand(a))
	return cmd
}

func dlqListCommand(a *app) *cobra.Command {
	const screenful = 50
	var limit uint32
	cmd := &cobra.Command{
		Use:   "list NAME",
		Short: "List a pipeline's dead letters, the oldest first",
		Args:  onePipeline,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !a.json && !cmd.Flags().Changed("limit") {
				limit = screenful
			}
			r, err := a.runtime()
			if err != nil {
				return err
			}
			defer r.Close()
			letters, total, err := status.Letters(cmd.Context(), r, args[0], int(limit))
			if err != nil {
				return err
			}
			return a.report(letters, func(w io.Writer) { printLetters(w, args[0], letters, total) })
		},
	}
	cmd.Flags().Uint32Var(&limit, "limit", 0, fmt.Sprintf("list at most `N` dead letters; 0 means all (default %d, and all with --json)", screenful))
	return a.reports(cmd)
}

func printLetters(w io.Writer, name string, letters []status.Letter, total int64) {
	if len(letters) == 0 {
		fmt.Fprintf(w, "%s has no dead letters.\n", name)
		return
	}
	rows := [][]string{{"KEY", "BATCH", "FAILED", "REASON"}}
	for _, l := range letters {
		rows = append(rows, []string{clipped(printable(keyText(l.Key)), 40), fmt.Sprint(l.Batch), localTime(l.FailedAt), clipped(l.Reason, 200)})
	}
	printColumns(w, rows)
	if more := total - int64(len(letters)); more > 0 {
		fmt.Fprintf(w, "and %s more; --limit 0 lists all\n", humanize.Comma(more))
	}
}

func keyText(key any) string {
	switch key := key.(type) {
	case nil:
		return "NULL"
	case []any:
		parts := make([]string, len(key))
		for i, part := range key {
			parts[i] = keyText(part)
		}
		return "(" + strings.Join(parts, ", ") + ")"
	}
	return fmt.Sprint(key)
}
