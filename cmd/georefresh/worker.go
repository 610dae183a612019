package main

import (
	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/worker"
)

func workerCommand(a *app) *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Run a worker until SIGTERM",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if address != "" && !config.IsListenAddress(address) {
				return usagef("--listen must be a host and a port, such as 127.0.0.1:9090, not %q", address)
			}
			log, err := a.chosenLogger()
			if err != nil {
				return err
			}
			return worker.Run(cmd.Context(), worker.Options{ConfigFile: a.configFile, Logger: log, Listen: address})
		},
	}
	cmd.Flags().StringVar(&address, "listen", "", "the `address` of the worker's HTTP routes, such as /readyz (default worker.listen, or none)")
	return a.logs(cmd)
}
