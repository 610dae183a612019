package sources

import "slices"

func init() {
	// The attributes are in a table that does not have the layer's key, so each edit of one is found by a join.
	drivers["view"] = func(f *fixture) driver {
		f.Exec("CREATE TABLE places (id bigint PRIMARY KEY, label_id bigint UNIQUE, geom geometry(Point, 4326))")
		var shown []column
		return driver{
			source: "table: v, key: [id], watch: [{table: places}, {table: labels, match: {id: label_id}}]",
			publish: func() {
				reshaped := !slices.Equal(shown, f.columns())
				if reshaped {
					f.Exec("DROP VIEW IF EXISTS v")
				}
				f.mirror("labels")
				// A place outlives its label, and leaves the view only through the join.
				f.Exec(`INSERT INTO places SELECT id, id, geom FROM truth t WHERE NOT EXISTS (SELECT FROM places p WHERE p.id = t.id AND p.geom = t.geom)
					ON CONFLICT (id) DO UPDATE SET geom = excluded.geom`)
				if shown = f.columns(); reshaped {
					var attributes string
					for _, c := range shown[1:] {
						attributes += "l." + c.name + ", "
					}
					f.Exec("CREATE VIEW v AS SELECT p.id, " + attributes + "p.geom FROM places p JOIN labels l ON l.id = p.label_id")
				}
			},
		}
	}
	drivers["query"] = func(f *fixture) driver {
		return driver{
			source: "query: 'SELECT * FROM t', key: [id], geometry: 'ST_Point(ST_X(geom), ST_Y(geom), 4326)', " +
				"watch: [{table: t, columns: [id], query: TABLE changed}]",
			publish: func() { f.mirror("t") },
		}
	}
}
