package demo

import (
	"context"
	"fmt"
	"net"

	"github.com/georefresh/georefresh/internal/console"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/server"
)

// overCounties is where the console's map starts, as zoom, latitude and longitude.
const overCounties = "#3.4/39/-98"

// serve runs the tile server and the console on loopback, until stop is called.
func (s Setting) serve(ctx context.Context, r *pipeline.Runtime, port int) (consoleURL string, stop func() error, err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		if listener, err = new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"); err != nil {
			return "", nil, err
		}
	}
	page := console.New(r, console.Options{TemporalUI: "http://" + s.UIAddress})
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan error, 1)
	go func() {
		stopped <- server.New(r, server.Options{Console: page, Module: console.Module()}).Serve(ctx, listener)
	}()
	return "http://" + listener.Addr().String() + "/" + overCounties, func() error {
		cancel()
		return <-stopped
	}, nil
}
