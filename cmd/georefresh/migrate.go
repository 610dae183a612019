package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/sqlc"
)

func migrateCommand(a *app) *cobra.Command {
	return a.reports(&cobra.Command{
		Use:   "migrate",
		Short: "Bring the state schema up to date, as a worker does when it starts",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := a.runtime()
			if err != nil {
				return err
			}
			defer r.Close()
			from, err := sqlc.Version(cmd.Context(), r.DB)
			if err != nil {
				return err
			}
			if err := r.Migrate(cmd.Context()); err != nil {
				return err
			}
			to := max(from, sqlc.SchemaVersion)
			return a.report(map[string]int64{"from": from, "to": to}, func(w io.Writer) {
				if from == to {
					fmt.Fprintf(w, "The state schema has version %d, and needs no migration.\n", to)
				} else {
					fmt.Fprintf(w, "The state schema is migrated from version %d to %d.\n", from, to)
				}
			})
		},
	})
}
