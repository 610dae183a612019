package scaffold

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/check"
	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
)

// inspect works out the file's contents from the source table.
func inspect(ctx context.Context, o Options) (*file, error) {
	db, err := connect(ctx, o.sourceURL())
	if err != nil {
		return nil, err
	}
	defer db.Close()
	table, err := pg.Inspect(ctx, db, o.Table)
	switch {
	case fault.Code(err) == pgerrcode.InsufficientPrivilege:
		return nil, refusef("the role may not look at %s; have a DBA grant it USAGE on the schema %s", o.Table, pg.Name(o.Table.Schema))
	case err != nil:
		return nil, fmt.Errorf("reading the source %s: %w", o.Table, err)
	case table == nil:
		return nil, refusef("the table %s does not exist; `georefresh init` with no table lists the spatial ones", o.Table)
	case !table.IsTable() && layout.KindNames[table.Kind] == "":
		return nil, refusef("%s is neither a table nor a view", table.Table)
	}

	f := &file{
		Database: address{url: o.Database}, Name: cmp.Or(o.Name, pipelineName(table.Table.Name)),
		Source: config.Source{Table: table.Table, Geometry: o.Geometry, Capture: o.Capture, UpdatedAt: o.UpdatedAt, SRID: o.SRID},
		Target: targetFor(table, o.Target),
	}
	if o.sourceURL() != o.Database {
		f.SourceDatabase = &address{url: o.SourceDatabase}
	}
	if err := settleGeometry(ctx, db, &f.Source, table); err != nil {
		return nil, err
	}
	key, err := layout.SourceKey(table, o.Key)
	if err != nil {
		return nil, refusef("%w (here, with --key)", err)
	}
	f.Source.Key = key.Names()
	return f, settleCapture(&f.Source, table)
}

// settleGeometry fills in the geometry column and its SRID. An expression is left to the check.
func settleGeometry(ctx context.Context, db *pgxpool.Pool, s *config.Source, table *pg.Relation) error {
	if _, isColumn := table.Column(s.Geometry); !isColumn && layout.LooksComputed(*s) {
		return nil
	}
	geometry, err := layout.SourceGeometry(table, s.Geometry)
	if err != nil {
		return refusef("%w (here, with --geometry)", err)
	}
	if s.Geometry = geometry.Name; s.SRID == 0 {
		s.SRID, err = soleSRID(ctx, db, table, geometry)
	}
	return err
}

func connect(ctx context.Context, url string) (*pgxpool.Pool, error) {
	db, err := pg.Open(url, 1)
	if err != nil {
		return nil, refusef("the database's URL cannot be read; write it as postgres://user@host:5432/name, " +
			"and percent-encode special characters in the password")
	}
	if err := db.Ping(ctx); err != nil {
		db.Close()
		return nil, fault.WithRemedy(fmt.Errorf("the database cannot be reached: %w", err), "correct its URL")
	}
	return db, nil
}

// soleSRID returns 0 unless the shapes agree on one. Rows that the role may not
// read are no reason to write no file, since `check --sql` needs one.
func soleSRID(ctx context.Context, db *pgxpool.Pool, table *pg.Relation, geometry pg.Column) (int, error) {
	var srids []int
	err := pg.Read(ctx, db, func(tx pgx.Tx) (err error) {
		srids, err = check.SRIDs(ctx, tx, config.Source{Table: table.Table}, table.IsTable(), geometry)
		return err
	})
	if err != nil && fault.Code(err) != pgerrcode.InsufficientPrivilege {
		return 0, fmt.Errorf("reading the source %s: %w", table.Table, err)
	}
	if len(srids) != 1 {
		return 0, nil
	}
	return srids[0], nil
}

var soundsUpdated = regexp.MustCompile(`(?i)updat|modif|chang|edit|mtime`)

// settleCapture fills in the capture, and guesses a watermark's column by its name.
func settleCapture(s *config.Source, table *pg.Relation) error {
	if s.Capture == "" && s.UpdatedAt != "" {
		s.Capture = config.CaptureWatermark
	}
	if s.Capture == "" && !table.IsTable() { // the only one that misses nothing and needs no more words
		s.Capture = config.CaptureSnapshot
	}
	if s.Capture = cmp.Or(s.Capture, config.CaptureTrigger); s.Capture != config.CaptureWatermark {
		return nil
	}
	if s.UpdatedAt != "" {
		if _, found := table.Column(s.UpdatedAt); !found {
			return refusef("%s has no column %q; correct --updated-at", table.Table, s.UpdatedAt)
		}
		return nil
	}
	var likely []string
	for _, c := range table.Columns {
		if (c.Bare == "timestamp with time zone" || c.Bare == "timestamp without time zone") && soundsUpdated.MatchString(c.Name) {
			likely = append(likely, c.Name)
		}
	}
	switch {
	case len(likely) == 1:
		s.UpdatedAt = likely[0]
	case slices.Contains(likely, "updated_at"):
		s.UpdatedAt = "updated_at"
	case len(likely) == 0:
		return refusef("no column of %s looks like the time of a row's last write; name one with --updated-at", table.Table)
	default:
		return refusef("the columns %s of %s all look like the time of a row's last write; name one with --updated-at", pg.Quoted(likely), table.Table)
	}
	return nil
}
