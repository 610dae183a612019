//go:build linux

package soak

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
)

// cuttable is a listener that can cut the connections which it has accepted.
type cuttable struct {
	net.Listener
	open sync.Map
}

type trackedConn struct {
	net.Conn
	of *cuttable
}

func listen() (*cuttable, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	return &cuttable{Listener: l}, err
}

func (l *cuttable) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.open.Store(conn, nil)
	return trackedConn{conn, l}, nil
}

func (c trackedConn) Close() error {
	c.of.open.Delete(c.Conn)
	return c.Conn.Close()
}

func (l *cuttable) cut() {
	for conn := range l.open.Range {
		_ = conn.(net.Conn).Close()
	}
}

// link carries one program's connections to a server.
type link struct {
	*cuttable
	to   *server
	trap atomic.Pointer[trap]
}

// trap springs in the next transaction that mentions a table. Workers are mostly
// idle, so a fault at a random time would seldom find one in the middle of its work.
type trap struct {
	table  string
	moment moment
	spring func()
	sprung chan struct{}
}

type moment int

const (
	midway       moment = iota // the transaction is open, and has its locks
	beforeCommit               // the worker has sent COMMIT, and the server has yet to get it
	afterCommit                // the server has COMMIT, and the worker has no answer
	moments
)

func (l *link) serve(ctx context.Context) {
	for {
		client, err := l.Accept()
		if err != nil {
			return
		}
		go func() {
			defer client.Close()
			server, err := l.to.dial(ctx, "", "")
			if err != nil {
				return
			}
			defer server.Close()
			answers := &heldWriter{Writer: client}
			go func() {
				_, _ = io.Copy(answers, struct{ io.Reader }{server})
				_ = client.Close()
			}()
			l.forward(client, server, answers)
		}()
	}
}

// heldWriter writes nothing while it is locked.
type heldWriter struct {
	sync.Mutex
	io.Writer
}

func (w *heldWriter) Write(p []byte) (int, error) {
	w.Lock()
	defer w.Unlock()
	return w.Writer.Write(p)
}

func (l *link) forward(client, server net.Conn, answers sync.Locker) {
	var primed *trap
	for buffer := make([]byte, 32<<10); ; {
		n, err := client.Read(buffer)
		if err != nil {
			return
		}
		sent := buffer[:n]
		if t := l.trap.Load(); t != nil && bytes.Contains(sent, []byte(t.table)) {
			primed = t
		}
		if primed == nil || primed.moment != midway && !bytes.HasSuffix(sent, []byte("commit\x00")) || !l.trap.CompareAndSwap(primed, nil) {
			_, _ = server.Write(sent) // a server that has gone ends the other direction
			continue
		}

		answers.Lock()
		if primed.moment != beforeCommit {
			_, _ = server.Write(sent)
			sent = nil
		}
		primed.spring()
		close(primed.sprung)
		answers.Unlock()
		// A COMMIT that was held back is lost with its connection, and otherwise only late.
		if _, err := client.Write(nil); err != nil {
			return
		}
		_, _ = server.Write(sent)
	}
}
