//go:build linux

package soak

import (
	"context"
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/devstack"
)

// server is a PostgreSQL or a Temporal of the soak's own. Each start takes a new
// port, since the old one may be another program's by then. Clients come through dial.
type server struct {
	// busy is held by the fault that is at work on it.
	busy    sync.Mutex
	options devstack.Options
	stack   *devstack.Stack
	address atomic.Pointer[string]
}

func (s *server) start(ctx context.Context) (err error) {
	if s.stack, err = devstack.Start(ctx, s.options); err != nil {
		return err
	}
	address := s.stack.TemporalAddress
	if s.options.SkipTemporal {
		u, err := url.Parse(s.stack.DatabaseURL)
		if err != nil {
			return err
		}
		address = u.Host
	}
	s.address.Store(&address)
	return nil
}

// stop ends the server in one of the stack's ways, and adds its log to those of its earlier lives.
func (s *server) stop(how func(*devstack.Stack) error) error {
	if s.stack == nil {
		return nil
	}
	s.address.Store(nil)
	var errs []error
	if err := how(s.stack); s.options.SkipTemporal { // Temporal may have ended by itself; see reviveTemporal
		errs = append(errs, err)
	}
	s.stack = nil
	logs, _ := filepath.Glob(filepath.Join(s.options.Dir, "*.log")) // fails only on a bad pattern
	for _, path := range logs {
		text, err := os.ReadFile(path)
		errs = append(errs, err, appendTo(s.options.Dir+".log", text))
	}
	return errors.Join(errs...)
}

// reviveTemporal starts it again if it has ended by itself, as the development
// server does where a busy machine keeps it from finishing its start in time.
func (w *world) reviveTemporal() {
	for s := w.temporal; w.ctx.Err() == nil; sleep(w.ctx, time.Second) {
		if !s.busy.TryLock() {
			continue
		}
		if conn, err := s.dial(w.ctx, "", ""); err == nil {
			_ = conn.Close()
		} else if w.ctx.Err() == nil {
			w.note("Temporal has ended by itself")
			if err := errors.Join(s.stop((*devstack.Stack).Crash), s.startAgain(w.ctx)); err != nil {
				w.fail(err)
			}
		}
		s.busy.Unlock()
	}
}

// startAgain keeps trying, since the old server's last processes may not have gone yet.
func (s *server) startAgain(ctx context.Context) error {
	return persist(ctx, func() error { return s.start(ctx) })
}

func appendTo(path string, text []byte) error {
	file, err := openLog(path)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}

func openLog(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
}

func (s *server) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	address := s.address.Load()
	if address == nil {
		return nil, errors.New("the server is down")
	}
	return new(net.Dialer).DialContext(ctx, "tcp", *address)
}

func databaseURL(address string) string {
	return "postgres://postgres@" + address + "/postgres?sslmode=disable"
}

// pool is for the writers and the oracle, whose connections only a restart cuts.
func (s *server) pool(ctx context.Context) (*pgxpool.Pool, error) {
	c, err := pgxpool.ParseConfig(databaseURL(*s.address.Load()) + "&pool_max_conns=30&jit=off")
	if err != nil {
		return nil, err
	}
	c.ConnConfig.DialFunc = s.dial
	return pgxpool.NewWithConfig(ctx, c)
}

// tidyOften has autovacuum come round between restarts, which are less than its usual minute apart.
func tidyOften(ctx context.Context, db *pgxpool.Pool) error {
	for statement := range strings.SplitSeq("ALTER SYSTEM SET autovacuum_naptime = '10s'; SELECT pg_reload_conf()", ";") {
		if _, err := db.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
