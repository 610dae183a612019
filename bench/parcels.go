package main

import (
	"context"
	"fmt"
)

// createParcels makes a table of polygons with 13 points, about 60 m across, scattered over Europe.
func createParcels(table string, rows int) string {
	return fmt.Sprintf(`
		CREATE TABLE %[1]s (id bigint NOT NULL, name text NOT NULL, value integer NOT NULL, geom geometry(Polygon, 4326));
		SELECT setseed(0.7);
		INSERT INTO %[1]s
		SELECT i, 'parcel ' || i, i %% 1000, ST_Translate(ST_Buffer(ST_Point(0, 0, 4326), 0.0004, 3), random() * 20, 40 + random() * 15)
		FROM generate_series(1, %[2]d) i;
		ALTER TABLE %[1]s ADD PRIMARY KEY (id)`, table, rows)
}

// parcels is a layer of those polygons.
type parcels struct {
	*layer
	rows int
}

func (l *lab) newParcels(ctx context.Context, name string, rows int, owner *cleanups) (*parcels, error) {
	l.logf("  making %s polygons", number(rows))
	db, err := l.createDatabase(ctx, name, owner)
	if err != nil {
		return nil, err
	}
	if err := db.exec(ctx, createParcels("source", rows)); err != nil {
		return nil, err
	}
	made, err := newLayer(ctx, db, owner, "name", "value")
	return &parcels{layer: made, rows: rows}, err
}

// sharedParcels has as many rows as -rows says, and outlasts the trial, to spare the next its set-up.
func (l *lab) sharedParcels(ctx context.Context) (*parcels, error) {
	if l.shared == nil {
		made, err := l.newParcels(ctx, "shared", l.rows, &l.closing)
		if err != nil {
			return nil, err
		}
		l.shared = made
	}
	return l.shared, nil
}

// edit moves that many polygons by about 10 m and changes their value. Each commit's rows lie all over the table.
func (p *parcels) edit(ctx context.Context, rows, commits int) error {
	stride := p.rows / rows
	err := p.db.exec(ctx, fmt.Sprintf(`
		TRUNCATE changed;
		SELECT setseed(1.0 / %d);
		INSERT INTO changed SELECT i * %[2]d + 1 + floor(random() * %[2]d) FROM generate_series(0, %[3]d) i;
		ANALYZE changed`, p.version, stride, rows-1))
	if err != nil {
		return err
	}
	updates := make([]string, commits)
	for i := range updates {
		updates[i] = fmt.Sprintf(`UPDATE source SET value = value + 1, geom = ST_Translate(geom, 0.0001, 0.00005)
			WHERE id = ANY (ARRAY(SELECT id FROM changed WHERE (id - 1) / %d %% %d = %d))`, stride, commits, i)
	}
	return p.change(ctx, updates...)
}

// keptParcels returns the shared parcels with a worker, and with our target and those rivals' copies up to date.
func (t *trial) keptParcels(ctx context.Context, rivals ...string) (*parcels, *keeper, error) {
	p, err := t.sharedParcels(ctx)
	if err != nil {
		return nil, nil, err
	}
	k, err := t.keepLoaded(ctx, p.layer)
	if err != nil {
		return nil, nil, err
	}
	return p, k, t.copyFor(ctx, p.layer, rivals...)
}
