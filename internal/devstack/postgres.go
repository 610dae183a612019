package devstack

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5"
)

var postgresSettings = []string{
	"listen_addresses=" + loopback,
	"unix_socket_directories=", // the default folder is often not writable
	"max_connections=300",
	"max_prepared_transactions=50",
	"wal_level=logical",
	"max_replication_slots=50",
	"max_wal_senders=50",
	"timezone=UTC",
}

func (s *Stack) startPostgres(ctx context.Context, opts Options, bin string, user *account) error {
	home, err := reachableDir(filepath.Join(s.dir, "postgres"), user, opts.Log)
	if err != nil {
		return err
	}
	if err := user.own(home); err != nil {
		return err
	}
	data := filepath.Join(home, "data")
	if err := initCluster(ctx, bin, data, user, opts.NoSync); err != nil {
		return err
	}

	return withPorts([]int{opts.PostgresPort}, func(ports []int) error {
		args := []string{"-D", data, "-p", strconv.Itoa(ports[0])}
		for _, setting := range slices.Concat(postgresSettings, opts.PostgresSettings) {
			args = append(args, "-c", setting)
		}
		if opts.NoSync {
			args = append(args, "-c", "fsync=off", "-c", "full_page_writes=off")
		}
		// SIGINT is the fast shutdown; SIGTERM would wait for every client.
		s.postgres, err = startServer(ctx, server{
			name: "PostgreSQL", cmd: postgresCommand(bin, "postgres", home, args...), user: user,
			logPath: filepath.Join(s.dir, "postgres.log"), stopSignal: syscall.SIGINT,
			ready: func(_ context.Context, pid int) error { return postgresReady(data, pid) },
		})
		if err != nil {
			return err
		}
		s.DatabaseURL = "postgres://postgres@" + address(ports[0]) + "/postgres?sslmode=disable"
		s.DatabaseVersion, err = enablePostGIS(ctx, s.DatabaseURL)
		return err
	})
}

// initCluster creates the cluster unless it is there. The rename makes sure that
// an interrupted initdb is never taken for a finished one.
func initCluster(ctx context.Context, bin, data string, user *account, noSync bool) error {
	if _, err := os.Stat(data); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	draft := data + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	args := []string{"-D", draft, "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C"}
	if noSync {
		args = append(args, "--no-sync")
	}
	var output strings.Builder
	cmd := postgresCommand(bin, "initdb", filepath.Dir(data), args...)
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := runAs(ctx, cmd, user); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd.Path, err, output.String())
	}
	return os.Rename(draft, data)
}

func postgresCommand(bin, program, dir string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(bin, program), args...)
	cmd.Dir = dir
	// On macOS, PostgreSQL does not start without a locale.
	cmd.Env = append(environWithout("PG"), "LC_ALL=C", "HOME="+dir, "TMPDIR="+dir)
	// conda tells PROJ where its data is only when an environment is activated.
	if prefix := filepath.Dir(bin); exists(filepath.Join(prefix, "conda-meta")) {
		proj := filepath.Join(prefix, "share", "proj")
		cmd.Env = append(cmd.Env, "PROJ_DATA="+proj, "PROJ_LIB="+proj)
	}
	return cmd
}

// postgresReady reads the server's own status, as pg_ctl does. A connection
// could have reached some other server that took the port.
func postgresReady(data string, pid int) error {
	const pidLine, statusLine = 0, 7
	content, err := os.ReadFile(filepath.Join(data, "postmaster.pid"))
	if err != nil {
		return err
	}
	lines := strings.Split(string(content), "\n")
	if len(lines) <= statusLine || lines[pidLine] != strconv.Itoa(pid) || strings.TrimSpace(lines[statusLine]) != "ready" {
		return errors.New("still starting")
	}
	return nil
}

func enablePostGIS(ctx context.Context, url string) (version string, err error) {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close(ctx) }()
	if _, err := conn.Exec(ctx, "CREATE EXTENSION IF NOT EXISTS postgis"); err != nil {
		return "", fmt.Errorf("enable PostGIS: %w", err)
	}
	err = conn.QueryRow(ctx, `SELECT format('PostgreSQL %s, PostGIS %s',
		split_part(current_setting('server_version'), ' ', 1), postgis_lib_version())`).Scan(&version)
	return version, err
}
