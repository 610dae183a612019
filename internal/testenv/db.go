package testenv

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/geojsonl"
)

// DB is one test's database. Its methods fail that test on an error.
type DB struct {
	Name string
	URL  string // a superuser's
	Pool *pgxpool.Pool

	t       testing.TB
	cluster *cluster
	mu      sync.Mutex
	roles   []string
}

// NewDB creates an empty database with PostGIS, which is dropped on cleanup.
func NewDB(t testing.TB) *DB {
	t.Helper()
	c, err := sharedCluster()
	must(t, err)
	name := uniqueName("test_")
	must(t, execute(c.admin, "CREATE DATABASE "+name+" TEMPLATE "+template))
	db := &DB{Name: name, URL: c.url(name).String(), t: t, cluster: c}
	t.Cleanup(func() { must(t, errors.Join(c.dropDatabase(name), c.retireRoles(db.roles))) })

	config, err := pgxpool.ParseConfig(db.URL)
	must(t, err)
	config.MaxConns = 16 // the default follows the number of cores, and so would deadlocks
	db.Pool, err = pgxpool.NewWithConfig(context.Background(), config)
	must(t, err)
	t.Cleanup(db.closePool)
	return db
}

// closePool turns a leaked connection into a failure, where Close would hang.
func (db *DB) closePool() {
	closed := make(chan struct{})
	go func() {
		db.Pool.Close()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(30 * time.Second):
		db.t.Errorf("testenv: the test ended with %d of the pool's connections in use", db.Pool.Stat().AcquiredConns())
	}
}

// Begin starts a transaction on a connection of its own. Unless the test ends it,
// it is rolled back on cleanup.
func (db *DB) Begin() pgx.Tx {
	db.t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, db.URL)
	must(db.t, err)
	tx, err := conn.Begin(ctx)
	must(db.t, err)
	own := &ownTx{Tx: tx}
	db.t.Cleanup(func() { _ = own.Rollback(ctx) })
	return own
}

// ownTx closes its connection when it ends, so that a test can begin thousands.
type ownTx struct{ pgx.Tx }

func (tx *ownTx) Commit(ctx context.Context) error {
	defer tx.close(ctx)
	return tx.Tx.Commit(ctx)
}

func (tx *ownTx) Rollback(ctx context.Context) error {
	defer tx.close(ctx)
	return tx.Tx.Rollback(ctx)
}

func (tx *ownTx) close(ctx context.Context) { _ = tx.Conn().Close(ctx) }

// NewRole creates a login role with no rights beyond PUBLIC's, which is dropped
// on cleanup. It returns the name, which needs no quoting, and the role's URL for
// this database.
func (db *DB) NewRole() (name, roleURL string) {
	db.t.Helper()
	name, password := uniqueName("role_"), rand.Text()
	db.Exec("CREATE ROLE " + name + " LOGIN PASSWORD '" + password + "'")
	db.mu.Lock()
	defer db.mu.Unlock()
	db.roles = append(db.roles, name)
	u := db.cluster.url(db.Name)
	u.User = url.UserPassword(name, password)
	return name, u.String()
}

// LoadGeoJSONL creates table(id text, properties jsonb, geom geometry) and loads a
// GeoJSON Lines file, gzipped or not, without repairing anything.
func (db *DB) LoadGeoJSONL(table, path string) {
	db.t.Helper()
	file, err := os.Open(path)
	must(db.t, err)
	defer func() { _ = file.Close() }()
	must(db.t, geojsonl.Load(context.Background(), db.Pool, table, file))
}
