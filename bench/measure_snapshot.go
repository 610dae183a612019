package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/georefresh/georefresh/workflows"
)

const overwrite = "ogr2ogr -overwrite"

// snapshotFormat has ogr2ogr's arguments to write a format, and to read it.
type snapshotFormat struct {
	name, title, extension string
	writing, reading       []string
}

func init() {
	for i, f := range []snapshotFormat{
		{"geojson", "GeoJSON Lines", "geojsonl", []string{"-f", "GeoJSONSeq"}, nil},
		{"csv", "CSV", "csv", []string{"-f", "CSV", "-lco", "GEOMETRY=AS_WKT"},
			[]string{"-oo", "AUTODETECT_TYPE=YES", "-oo", "KEEP_GEOM_COLUMNS=NO", "-a_srs", "EPSG:4326"}},
		{"geopackage", "GeoPackage", "gpkg", []string{"-f", "GPKG", "-lco", "SPATIAL_INDEX=NO"}, nil},
		{"shapefile", "zipped Shapefile", "shp.zip", []string{"-f", "ESRI Shapefile"}, nil},
	} {
		register(measure{name: f.name, order: 30 + i, about: "a snapshot as " + f.title + ", of which 1% has changed", run: f.measure})
	}
}

// editions are two tables that differ in one row of each hundred. Their files take turns as the latest.
var editions = [2]string{"even", "odd"}

// createEditions rounds the coordinates to what every format keeps.
func createEditions(rows int) []string {
	const rounded = "ST_GeomFromText(ST_AsText(%s, 7), 4326)::geometry(Polygon, 4326) AS geom"
	return []string{
		createParcels("source", rows),
		"CREATE TABLE even AS SELECT id, name, value, " + fmt.Sprintf(rounded, "geom") + " FROM source",
		"CREATE TABLE odd AS SELECT id, name, value + moved AS value, " + fmt.Sprintf(rounded, "ST_Translate(geom, moved * 0.0001, 0)") +
			" FROM source, LATERAL (SELECT (id % 100 = abs(hashint8((id - 1) / 100) % 100))::integer AS moved) m",
		"DROP TABLE source",
	}
}

// features leaves out the winding, on which the formats differ.
func features(table string) string {
	return "SELECT id, name, value, ST_AsText(ST_ForcePolygonCW(geom), 7) FROM " + table
}

func (f snapshotFormat) measure(ctx context.Context, t *trial) error {
	if _, err := exec.LookPath("ogr2ogr"); err != nil {
		return leftOut("ogr2ogr is not installed")
	}
	db, err := t.newDatabase(ctx, "snapshot")
	if err != nil {
		return err
	}
	ogr2ogr := func(ctx context.Context, args ...[]string) error {
		_, err := output(ctx, exec.Command("ogr2ogr", slices.Concat(args...)...))
		return err
	}
	file := func(edition string) string { return filepath.Join(t.dir, edition+"."+f.extension) }
	if err := db.exec(ctx, createEditions(t.rows)...); err != nil {
		return err
	}
	for _, edition := range editions {
		t.logf("  writing %s", file(edition))
		if err := ogr2ogr(ctx, f.writing, []string{"-nln", "parcels", file(edition), db.forGDAL(), edition}); err != nil {
			return err
		}
	}
	changes, err := value[int64](ctx, db, "SELECT count(*) FROM even JOIN odd USING (id) WHERE even.value <> odd.value")
	if err != nil {
		return err
	}

	var latest string
	publish := func(_ context.Context, round int) error {
		latest = editions[(round+1)%2]
		return errors.Join(backdate(file(editions[round%2]), time.Hour), backdate(file(latest), time.Minute))
	}
	in, err := t.install(db, fmt.Sprintf("pipelines: {layer: {source: {files: %q}, target: {table: live.layer}}}", file("*")))
	if err != nil {
		return err
	}
	if _, err := in.startWorker(ctx); err != nil {
		return err
	}
	t.logf("  loading the target")
	if err := publish(ctx, 1); err != nil {
		return err
	}
	done, err := in.refresh(ctx, "layer")
	if err != nil {
		return err
	}
	if _, err := t.awaitLeftovers(ctx); err != nil {
		return err
	}

	found, err := t.race(ctx, race{
		title: fmt.Sprintf("a snapshot of %s features as %s, 1%% changed", number(t.rows), f.title),
		next:  publish,
		contenders: allSlow(contender{
			name: ours,
			run:  func(ctx context.Context) (err error) { done, err = in.refresh(ctx, "layer"); return err },
			check: func(ctx context.Context) error {
				return errors.Join(requireProcessed(done, changes), db.requireSame(ctx, features(latest), features("live.layer_active")))
			},
		}, contender{
			name: overwrite,
			run: func(ctx context.Context) error {
				return ogr2ogr(ctx, f.reading, []string{"-overwrite", "-f", "PostgreSQL", "-nln", "overwritten",
					"-lco", "GEOMETRY_NAME=geom", "-lco", "SPATIAL_INDEX=GIST", "--config", "PG_USE_COPY", "YES", db.forGDAL(), file(latest)})
			},
			check: func(ctx context.Context) error { return db.requireSame(ctx, features(latest), features("overwritten")) },
		}),
	})
	if err == nil {
		found.atMost(0.5, overwrite)
	}
	return err
}

func (db *database) forGDAL() string {
	c := db.Config().ConnConfig
	return fmt.Sprintf("PG:host=%s port=%d user=%s dbname=%s", c.Host, c.Port, c.User, c.Database)
}

// backdate makes a file old enough for a refresh to take it without waiting.
func backdate(path string, age time.Duration) error {
	return os.Chtimes(path, time.Time{}, time.Now().Add(-age))
}

func requireProcessed(r workflows.Result, rows int64) error {
	if r.RowsProcessed != rows || r.RowsFailed > 0 || r.CachePurgeCount == 0 {
		return fmt.Errorf("it reports %d rows, %d dead letters and %d dirty tiles for %d changes", r.RowsProcessed, r.RowsFailed, r.CachePurgeCount, rows)
	}
	return nil
}
