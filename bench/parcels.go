package main

import "fmt"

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
