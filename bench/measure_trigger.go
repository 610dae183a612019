package main

import (
	"context"
	"fmt"
)

func init() {
	register(measure{name: "trigger", order: 52, about: "what trigger capture costs the application's writes", run: measureTrigger})
}

const uncaptured = "no capture"

// writes are the application's, given a table and a condition on the key.
var writes = []struct{ name, sql string }{
	{"insert", "INSERT INTO %[1]s SELECT * FROM arrivals WHERE id %[2]s"},
	{"update", "UPDATE %[1]s SET value = value + 1 WHERE id %[2]s"},
	{"delete", "DELETE FROM %[1]s WHERE id %[2]s"},
}

func measureTrigger(ctx context.Context, t *trial) error {
	rows := max(t.rows/10, 1000)
	db, err := t.newDatabase(ctx, "written")
	if err != nil {
		return err
	}
	if err := db.exec(ctx, createParcels("arrivals", 2*rows), "ANALYZE arrivals"); err != nil {
		return err
	}
	for _, table := range []string{"plain", "captured"} {
		err := db.exec(ctx, "CREATE TABLE "+table+" (LIKE arrivals INCLUDING ALL)", "CREATE INDEX ON "+table+" USING gist (geom)")
		if err != nil {
			return err
		}
	}
	in, err := t.install(db, "pipelines: {parcels: {source: {table: captured}, target: {table: live.parcels}}}")
	if err != nil {
		return err
	}
	setup, err := output(ctx, in.command("check", "--sql"))
	if err != nil {
		return err
	}
	if err := db.exec(ctx, setup); err != nil {
		return err
	}
	if err := t.raceWrites(ctx, db, rows, max(rows/50, 100), 1); err != nil {
		return err
	}
	return t.raceWrites(ctx, db, rows, 1, rows)
}

// raceWrites times each kind of write, in so many transactions of so many rows, beside the rows that a table starts with.
func (t *trial) raceWrites(ctx context.Context, db *database, start, transactions, each int) error {
	audit, err := value[string](ctx, db, "SELECT tgfoid::regproc::text FROM pg_trigger WHERE tgrelid = 'captured'::regclass LIMIT 1")
	if err != nil {
		return err
	}
	for _, write := range writes {
		first, where := 1, "BETWEEN $1 AND $1 + "+fmt.Sprint(each-1)
		if write.name == "insert" {
			first += start
		}
		if each == 1 {
			where = "= $1"
		}
		writer := func(name, table string, audited int) contender {
			return contender{
				name: name,
				prepare: func(ctx context.Context) error {
					return db.exec(ctx, "TRUNCATE "+table, fmt.Sprintf("INSERT INTO %s SELECT * FROM arrivals WHERE id <= %d", table, start),
						"TRUNCATE "+audit, "VACUUM (ANALYZE) "+table)
				},
				run: func(ctx context.Context) error {
					return repeat(ctx, db, fmt.Sprintf(write.sql, table, where), first, transactions)
				},
				check: func(ctx context.Context) error {
					return db.requireSame(ctx, fmt.Sprintf("SELECT %d::bigint", audited), "SELECT count(DISTINCT key) FROM "+audit)
				},
			}
		}
		title := fmt.Sprintf("one %s of %s rows", write.name, number(each))
		if each == 1 {
			title = fmt.Sprintf("%s transactions that %s one row each", number(transactions), write.name)
		}
		found, err := t.race(ctx, race{title: title, contenders: []contender{writer(uncaptured, "plain", 0), writer(ours, "captured", transactions*each)}})
		if err != nil {
			return err
		}
		found.atMost(1.2, uncaptured)
		found.notef("The capture adds %s µs a row.", figure((found.median(ours)-found.median(uncaptured))*1e6/float64(transactions*each)))
	}
	return nil
}

// repeat prepares a statement, as an application would, and commits it for each of some keys in turn.
func repeat(ctx context.Context, db *database, sql string, first, times int) error {
	conn, err := db.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	if _, err := conn.Conn().Prepare(ctx, "write", sql); err != nil {
		return err
	}
	for id := first; id < first+times; id++ {
		if _, err := conn.Exec(ctx, "write", id); err != nil {
			return err
		}
	}
	return conn.Conn().Deallocate(ctx, "write")
}
