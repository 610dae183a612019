// Package geojsonl loads sample data, as GeoJSON Lines, into a PostGIS table.
package geojsonl

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// statementBytes bounds the input that one INSERT carries.
const statementBytes = 2 << 20

// Load creates table(id text, properties jsonb, geom geometry) and fills it with
// the features in r, which may be gzipped. The name is written as in SQL.
//
// Geometry is stored as it is, valid or not, with SRID 4326. If Load fails, it
// leaves no table.
func Load(ctx context.Context, pool *pgxpool.Pool, table string, r io.Reader) error {
	err := pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		text, err := decompress(r)
		if err != nil {
			return err
		}
		var parts []string
		if err := tx.QueryRow(ctx, "SELECT parse_ident($1)", table).Scan(&parts); err != nil {
			return err
		}
		name := pgx.Identifier(parts).Sanitize()
		if _, err := tx.Exec(ctx, "CREATE TABLE "+name+" (id text, properties jsonb, geom geometry)"); err != nil {
			return err
		}
		return insertAll(ctx, tx, name, bufio.NewReader(text))
	})
	if err != nil {
		return fmt.Errorf("load %s: %w", table, err)
	}
	return nil
}

func decompress(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	head, err := buffered.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if bytes.Equal(head, []byte{0x1f, 0x8b}) {
		return gzip.NewReader(buffered)
	}
	return buffered, nil
}

func insertAll(ctx context.Context, tx pgx.Tx, name string, lines *bufio.Reader) error {
	// json, unlike jsonb, hands each number to PostGIS as it was written.
	insert := "INSERT INTO " + name + `
		SELECT f->>'id', (f->>'properties')::jsonb, ST_SetSRID(ST_GeomFromGeoJSON(f->>'geometry'), 4326)
		FROM unnest($1::json[]) f`
	var features []string
	size, first := 0, 1
	for number := 1; ; number++ {
		line, err := lines.ReadBytes('\n')
		last := errors.Is(err, io.EOF)
		if err != nil && !last {
			return fmt.Errorf("line %d: %w", number, err)
		}
		if line = bytes.TrimSpace(line); len(line) > 0 {
			if line[0] != '{' || !json.Valid(line) {
				return fmt.Errorf("line %d is not a JSON object", number)
			}
			features = append(features, string(line))
			size += len(line)
		}
		if last || size >= statementBytes {
			if _, err := tx.Exec(ctx, insert, features); err != nil {
				return fmt.Errorf("lines %d to %d: %w", first, number, err)
			}
			features, size, first = features[:0], 0, number+1
		}
		if last {
			return nil
		}
	}
}
