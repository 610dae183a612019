package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/letters"
	"github.com/georefresh/georefresh/internal/pipeline"
)

func dlqExportCommand(a *app) *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "export NAME",
		Short: "Write a pipeline's dead letters as GeoJSON",
		Args:  onePipeline,
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := a.runtime()
			if err != nil {
				return err
			}
			defer r.Close()
			p, err := r.Find(cmd.Context(), args[0])
			if err != nil && !errors.Is(err, pipeline.ErrNoState) {
				return err
			}
			if output == "" || output == "-" {
				_, err = letters.Export(cmd.Context(), p, a.stdout)
				return err
			}
			count, err := exportToFile(cmd.Context(), p, output)
			if err != nil {
				return err
			}
			return a.report(map[string]any{"pipeline": args[0], "exported": count, "output": output}, func(w io.Writer) {
				fmt.Fprintf(w, "%s: %s written to %s\n", args[0], counted(count, "dead letter", "dead letters"), printable(output))
			})
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to this `file`, and not to stdout")
	return a.reports(cmd)
}

func exportToFile(ctx context.Context, p *pipeline.Pipeline, path string) (int64, error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	count, err := letters.Export(ctx, p, file)
	if err = errors.Join(err, file.Close()); err != nil {
		return 0, fmt.Errorf("%s is incomplete: %w", path, err)
	}
	return count, nil
}
