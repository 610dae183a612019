package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// database is one database on the lab's server.
type database struct {
	*pgxpool.Pool
	name, url string
}

func (l *lab) connect(ctx context.Context, name string) (*database, error) {
	address, err := url.Parse(l.stack.DatabaseURL)
	if err != nil {
		return nil, err
	}
	address.Path = name
	db := &database{name: name, url: address.String()}
	// Tables come and go between statements, so none is kept prepared.
	db.Pool, err = pgxpool.New(ctx, db.url+"&application_name=bench&default_query_exec_mode=describe_exec")
	return db, err
}

// newDatabase makes a database with PostGIS, which lasts as long as the trial.
func (t *trial) newDatabase(ctx context.Context, name string) (*database, error) {
	return t.createDatabase(ctx, name, &t.cleanups)
}

func (l *lab) createDatabase(ctx context.Context, name string, owner *cleanups) (*database, error) {
	quoted := pgx.Identifier{name}.Sanitize()
	if err := l.admin.exec(ctx, "CREATE DATABASE "+quoted); err != nil {
		return nil, err
	}
	db, err := l.connect(ctx, name)
	if err != nil {
		return nil, err
	}
	l.databases = append(l.databases, db)
	owner.atEnd(func(ctx context.Context) error {
		l.databases = slices.DeleteFunc(l.databases, func(other *database) bool { return other == db })
		db.Close()
		return l.admin.exec(ctx, "DROP DATABASE "+quoted+" WITH (FORCE)")
	})
	return db, db.exec(ctx, "CREATE EXTENSION postgis")
}

// exec runs statements one after another, each in a transaction of its own.
func (db *database) exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := db.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%w, in: %s", err, statement)
		}
	}
	return nil
}

// value returns the one value that a query gives.
func value[T any](ctx context.Context, db *database, query string, args ...any) (v T, err error) {
	if err = db.QueryRow(ctx, query, args...).Scan(&v); err != nil {
		err = fmt.Errorf("%w, in: %s", err, query)
	}
	return v, err
}

// digest stands for a query's rows, in any order, so that they can be compared with those of another database.
func (db *database) digest(ctx context.Context, query string) (string, error) {
	return value[string](ctx, db, "SELECT format('%s rows with the hash %s', count(*), sum(hashtextextended(q::text, 0))) FROM ("+query+") q")
}

// requireSame fails unless two queries give the same rows.
func (db *database) requireSame(ctx context.Context, want, got string) error {
	a, errA := db.digest(ctx, want)
	b, errB := db.digest(ctx, got)
	if err := errors.Join(errA, errB); err != nil || a == b {
		return err
	}
	return fmt.Errorf("%s gives %s, but %s gives %s", want, a, got, b)
}
