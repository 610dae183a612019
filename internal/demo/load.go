package demo

import (
	"context"
	"embed"
	"os"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/geojsonl"
	"github.com/georefresh/georefresh/internal/pg"
)

var (
	//go:embed data/*.gz
	data embed.FS
	//go:embed sources.sql
	createSources string
	//go:embed georefresh.yml
	configuration string
)

// load fills an empty database with the samples, and makes the source tables.
func load(ctx context.Context, db *pgxpool.Pool) error {
	if err := pg.ExecAll(ctx, db, "CREATE SCHEMA sample"); err != nil {
		return err
	}
	for table, name := range map[string]string{
		"sample.counties_a": "counties-2017a", "sample.counties_b": "counties-2017b", "sample.quakes": "quakes-2018-week",
	} {
		if err := loadSample(ctx, db, table, name); err != nil {
			return err
		}
	}
	return pg.ExecAll(ctx, db, createSources)
}

func loadSample(ctx context.Context, db *pgxpool.Pool, table, name string) error {
	file, err := data.Open("data/" + name + ".geojsonl.gz")
	if err != nil {
		return err
	}
	defer file.Close()
	return geojsonl.Load(ctx, db, table, file)
}

// configure writes the URL into the file, so that it works in any terminal. It has no password.
func configure(path, databaseURL string) error {
	return os.WriteFile(path, []byte(strings.Replace(configuration, "${DATABASE_URL}", databaseURL, 1)), 0o644)
}
