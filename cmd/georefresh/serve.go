package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/console"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/server"
)

func serveCommand(a *app) *cobra.Command {
	var address, temporalUI string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve each pipeline's tiles, live updates and the console until SIGTERM",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("listen") && !config.IsListenAddress(address) {
				return usagef("--listen must be a host and a port, such as 127.0.0.1:8080, not %q", address)
			}
			if u, err := url.Parse(temporalUI); temporalUI != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
				return usagef("--temporal-ui must be an http or https URL, such as %s, or empty", console.DefaultTemporalUI)
			}
			log, err := a.chosenLogger()
			if err != nil {
				return err
			}
			c, err := a.config()
			if err != nil {
				return err
			}
			r, err := pipeline.Open(c, log)
			if err != nil {
				return err
			}
			defer r.Close()
			listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", cmp.Or(address, c.Serve.Listen))
			if err != nil {
				return fmt.Errorf("%w; choose another address with --listen", err)
			}
			fmt.Fprintf(a.stdout, "Serving on http://%s\n", listener.Addr())
			page := console.New(r, console.Options{TemporalUI: temporalUI, Namespace: os.Getenv("TEMPORAL_NAMESPACE")})
			s := server.New(r, server.Options{Console: page, Module: console.Module()})
			return r.WhileUsable(cmd.Context(), func(ctx context.Context) error { return s.Serve(ctx, listener) })
		},
	}
	cmd.Flags().StringVar(&address, "listen", "", "the `address` to listen on (default serve.listen, or 127.0.0.1:8080)")
	cmd.Flags().StringVar(&temporalUI, "temporal-ui", console.DefaultTemporalUI, "the `URL` of Temporal's UI, to which the console links; empty for no links")
	return a.logs(cmd)
}
