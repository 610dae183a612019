package devstack

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
)

const loopback = "127.0.0.1"

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

// withPorts calls start with the wanted ports, each 0 replaced by a free one.
// Another process can take such a port before the server binds it, so a server
// that exits at once gets a second set.
func withPorts(wanted []int, start func(ports []int) error) error {
	try := func() error {
		ports, err := freePorts(wanted)
		if err != nil {
			return err
		}
		return start(ports)
	}
	err := try()
	if errors.Is(err, errExited) && slices.Contains(wanted, 0) {
		return try()
	}
	return err
}

func freePorts(wanted []int) ([]int, error) {
	ports := make([]int, 0, len(wanted))
	// All stay open until the end, so that no port is given out twice.
	var listeners []net.Listener
	defer func() {
		for _, l := range listeners {
			_ = l.Close()
		}
	}()
	for _, port := range wanted {
		l, err := net.Listen("tcp", address(port))
		if err != nil {
			return nil, fmt.Errorf("port %d is not free; stop what uses it, or choose another: %w", port, err)
		}
		listeners = append(listeners, l)
		ports = append(ports, l.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}

func dial(ctx context.Context, address string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return conn.Close()
}
