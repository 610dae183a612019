package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// page is a path, and the body that it must give.
type page struct{ path, body string }

// httpClient is one connection that stays open. The client of net/http costs more
// than nginx does, and would make any two servers on the same processors look alike.
type httpClient struct {
	net.Conn
	in     *bufio.Reader
	buffer []byte
}

func dialClient(ctx context.Context, address string) (*httpClient, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return &httpClient{Conn: conn, in: bufio.NewReaderSize(conn, 64<<10)}, conn.SetDeadline(time.Now().Add(5 * time.Minute))
}

// get returns a body, which is good until the next call.
func (c *httpClient) get(path string) ([]byte, error) {
	c.buffer = append(append(append(c.buffer[:0], "GET "...), path...), " HTTP/1.1\r\nHost: localhost\r\nAccept-Encoding: gzip\r\n\r\n"...)
	if _, err := c.Write(c.buffer); err != nil {
		return nil, err
	}
	line, err := c.in.ReadSlice('\n')
	if err == nil && !bytes.HasPrefix(line, []byte("HTTP/1.1 200")) {
		return nil, fmt.Errorf("%s gives %q", path, line)
	}
	size := 0
	for err == nil && len(line) > len("\r\n") {
		if digits, found := bytes.CutPrefix(line, []byte("Content-Length: ")); found {
			if size, err = strconv.Atoi(string(bytes.TrimSpace(digits))); err != nil {
				break
			}
		}
		line, err = c.in.ReadSlice('\n')
	}
	if err != nil {
		return nil, err
	}
	c.buffer = slices.Grow(c.buffer[:0], size)[:size]
	_, err = io.ReadFull(c.in, c.buffer)
	return c.buffer, err
}

// fetchFor asks for the pages in turn, on each of some connections, and counts the answers.
func fetchFor(ctx context.Context, length time.Duration, address string, connections int, pages []page) (int, error) {
	var answers atomic.Int64
	end := time.Now().Add(length)
	clients, ctx := errgroup.WithContext(ctx)
	for first := range connections {
		clients.Go(func() error {
			c, err := dialClient(ctx, address)
			if err != nil {
				return err
			}
			defer c.Close()
			for i := first; time.Now().Before(end); i++ {
				want := pages[i%len(pages)]
				if body, err := c.get(want.path); err != nil {
					return err
				} else if string(body) != want.body {
					return fmt.Errorf("%s gives other bytes than before", want.path)
				}
				answers.Add(1)
			}
			return ctx.Err()
		})
	}
	err := clients.Wait()
	return int(answers.Load()), err
}
