package testenv

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/georefresh/georefresh/internal/devstack"
)

// template is cloned for each test, which is far quicker than CREATE EXTENSION.
const template = "georefresh_test_template"

// cluster is the PostgreSQL server that holds the tests' databases.
type cluster struct {
	admin *url.URL

	mu           sync.Mutex
	retiredRoles []string
}

var sharedCluster = sync.OnceValues(func() (*cluster, error) {
	address := os.Getenv(EnvDatabase)
	if address == "" {
		stack, err := start(devstack.Options{SkipTemporal: true})
		if err != nil {
			return nil, err
		}
		address = stack.DatabaseURL
	}
	admin, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(admin.Scheme, "postgres") {
		return nil, fmt.Errorf("%s is not a postgres:// URL", EnvDatabase)
	}
	c := &cluster{admin: admin}
	return c, c.ensureTemplate()
})

func (c *cluster) url(database string) *url.URL {
	u := *c.admin
	u.Path = "/" + database
	return &u
}

// ensureTemplate builds the template once for all processes. It is marked as a
// template last, so one that a killed process left unfinished is built again.
func (c *cluster) ensureTemplate() error {
	return connect(c.admin, func(ctx context.Context, conn *pgx.Conn) error {
		if _, err := conn.Exec(ctx, "SELECT pg_advisory_lock(hashtext($1))", template); err != nil {
			return err
		}
		var finished bool
		err := conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1 AND datistemplate)", template).Scan(&finished)
		if err != nil || finished {
			return err
		}
		err = execute(c.admin,
			"DROP DATABASE IF EXISTS "+template+" WITH (FORCE)",
			"CREATE DATABASE "+template+" TEMPLATE template0 ENCODING 'UTF8'")
		if err != nil {
			return err
		}
		if err := execute(c.url(template), "CREATE EXTENSION postgis", "VACUUM (FREEZE, ANALYZE)"); err != nil {
			return err
		}
		// A connection to a template makes cloning fail.
		return execute(c.admin, "ALTER DATABASE "+template+" IS_TEMPLATE true ALLOW_CONNECTIONS false")
	})
}

// dropDatabase also clears what FORCE does not: prepared transactions, and
// replication slots that are in use.
func (c *cluster) dropDatabase(name string) error {
	drop := "DROP DATABASE " + name + " WITH (FORCE)"
	err := execute(c.admin, drop)
	for attempt := 0; hasCode(err, pgerrcode.ObjectInUse) && attempt < 20; attempt++ {
		if err := connect(c.url(name), release); err != nil {
			return err
		}
		err = execute(c.admin, drop)
	}
	return err
}

func release(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, `SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
		WHERE datname = current_database() AND pid <> pg_backend_pid()`)
	if err != nil {
		return err
	}
	rows, _ := conn.Query(ctx, `SELECT format('ROLLBACK PREPARED %L', gid) FROM pg_prepared_xacts
		WHERE database = current_database()`)
	rollbacks, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for _, rollback := range rollbacks {
		if _, err := conn.Exec(ctx, rollback); err != nil {
			return err
		}
	}
	return err
}

// retireRoles drops roles. One that has rights in another database of the same
// test cannot go before that database does, and is kept for the next call.
func (c *cluster) retireRoles(roles []string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var kept []string
	var errs []error
	for _, role := range append(c.retiredRoles, roles...) {
		if err := execute(c.admin, "DROP ROLE IF EXISTS "+role); hasCode(err, pgerrcode.DependentObjectsStillExist) {
			kept = append(kept, role)
		} else {
			errs = append(errs, err)
		}
	}
	c.retiredRoles = kept
	return errors.Join(errs...)
}

// connect does not use a test's context, which has ended by the time of cleanup.
func connect(database *url.URL, use func(context.Context, *pgx.Conn) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, database.String())
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	return use(ctx, conn)
}

func execute(database *url.URL, statements ...string) error {
	return connect(database, func(ctx context.Context, conn *pgx.Conn) error {
		for _, statement := range statements {
			if _, err := conn.Exec(ctx, statement); err != nil {
				return fmt.Errorf("%s: %w", statement, err)
			}
		}
		return nil
	})
}

func hasCode(err error, code string) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.Code == code
}

// uniqueName returns a name that needs no quoting.
func uniqueName(prefix string) string { return prefix + strings.ToLower(rand.Text()[:12]) }
