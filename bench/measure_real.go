package main

import (
	"context"
	"fmt"
	"os"

	"github.com/georefresh/georefresh/internal/geojsonl"
)

func init() {
	cities := release{from: "cities-v1", to: "cities-v2", key: "id::bigint", geometry: "geom::geometry(Point, 4326)"}
	counties := release{from: "counties-2017a", to: "counties-2017b", key: "id", geometry: "ST_Multi(geom)::geometry(MultiPolygon, 4326)"}
	register(measure{name: "cities", order: 14, about: "one release of the world's cities to the next", run: cities.measure})
	register(measure{name: "counties", order: 15, about: "one release of the US counties to the next", run: counties.measure})
}

// release is the step between two versions of a real data set.
type release struct {
	from, to      string
	key, geometry string // as SQL
}

func (r release) measure(ctx context.Context, t *trial) error {
	l, err := r.layer(ctx, t)
	if err != nil {
		return err
	}
	title, err := value[string](ctx, l.db, `
		SELECT format('real %s: %s changes in %s rows', $1::text, to_char((SELECT count(*) FROM changed), 'FM9,999,999'), to_char(count(*), 'FM9,999,999'))
		FROM source`, t.outcome.Measure)
	if err != nil {
		return err
	}
	k, err := t.keep(ctx, l)
	if err != nil {
		return err
	}
	if _, err := k.startWorker(ctx); err != nil {
		return err
	}
	_, err = t.race(ctx, race{
		title:      title,
		next:       func(ctx context.Context, _ int) error { return replay(ctx, t, l, k) },
		contenders: allSlow(l.floor(), l.logical(), k.refreshing(), l.textbook(), l.rebuild()),
	})
	return err
}

// replay starts every contender afresh on the older version, and then publishes the newer.
// To change the source back would not do, since our target would remember the rows that had come and gone.
func replay(ctx context.Context, t *trial, l *layer, k *keeper) error {
	if err := k.remove(ctx); err != nil {
		return err
	}
	l.outdate()
	if err := l.db.exec(ctx, "TRUNCATE source", "INSERT INTO source TABLE older", "VACUUM (ANALYZE) source"); err != nil {
		return err
	}
	if err := k.load(ctx); err != nil {
		return err
	}
	if err := t.copyFor(ctx, l, floor, logical, textbook); err != nil {
		return err
	}
	return l.change(ctx, `
		DELETE FROM source WHERE id IN (TABLE gone);
		INSERT INTO source SELECT * FROM newer WHERE id IN (TABLE changed)
		ON CONFLICT (id) DO UPDATE SET (name, rest, geom) = (excluded.name, excluded.rest, excluded.geom)`)
}

// layer also has the two versions, as the tables older and newer.
func (r release) layer(ctx context.Context, t *trial) (*layer, error) {
	db, err := t.newDatabase(ctx, t.outcome.Measure)
	if err != nil {
		return nil, err
	}
	for table, name := range map[string]string{"older": r.from, "newer": r.to} {
		if err := r.load(ctx, db, table, name); err != nil {
			return nil, err
		}
	}
	if err := db.exec(ctx, "CREATE TABLE source AS TABLE older", "ALTER TABLE source ADD PRIMARY KEY (id)"); err != nil {
		return nil, err
	}
	l, err := newLayer(ctx, db, &t.cleanups, "name", "rest")
	if err != nil {
		return nil, err
	}
	l.invalid, err = value[string](ctx, db, "SELECT ARRAY(SELECT id FROM (TABLE older UNION ALL TABLE newer) both_versions WHERE NOT ST_IsValid(geom, 0))::text")
	if err != nil {
		return nil, err
	}
	return l, db.exec(ctx,
		"INSERT INTO changed SELECT id FROM older o FULL JOIN newer n USING (id) WHERE o::text IS DISTINCT FROM n::text ORDER BY id",
		"INSERT INTO gone SELECT id FROM older EXCEPT SELECT id FROM newer")
}

func (r release) load(ctx context.Context, db *database, table, name string) error {
	path, err := corpus(name)
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := geojsonl.Load(ctx, db.Pool, "features", file); err != nil {
		return err
	}
	return db.exec(ctx, fmt.Sprintf(`
		CREATE TABLE %s AS SELECT %s AS id, properties ->> 'name' AS name, properties - 'name' AS rest, %s AS geom FROM features ORDER BY 1;
		DROP TABLE features`, table, r.key, r.geometry), "VACUUM (ANALYZE) "+table)
}
