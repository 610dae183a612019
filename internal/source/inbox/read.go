package inbox

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/record"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// view is the SQL over a row r of the inbox. It holds the configuration's SQL, and so cannot go through sqlc.
type view struct {
	*Inbox
	shape *shape
}

// byKeys joins the keys k.key in $2 to their rows r in the inbox $1.
const byKeys = `unnest($2::text[]) k(key) LEFT JOIN LATERAL (
	SELECT * FROM georefresh.inbox_row r WHERE r.pipeline_id = $1 AND r.key = k.key LIMIT 1) r ON true`

func (i *Inbox) view(ctx context.Context, tx pgx.Tx) (view, error) {
	s, err := i.current(ctx, tx)
	if err != nil {
		return view{}, err
	}
	if s.Turn == 0 && !i.Layout.Provisional && i.Pipeline.Source.Contents == config.ContentsSnapshot { // or every row would look deleted
		return view{}, &source.GapError{Routine: true, Cause: "its inbox was emptied, and has not been filled again"}
	}
	return view{i, s.shape}, nil
}

func (i *Inbox) viewed(ctx context.Context, fn func(pgx.Tx, view) error) error {
	return i.read(ctx, func(tx pgx.Tx) error {
		v, err := i.view(ctx, tx)
		if err != nil {
			return err
		}
		return i.explain(fn(tx, v))
	})
}

func (i *Inbox) explain(err error) error {
	if fault.Code(err) == "" {
		return err
	}
	return fault.WithRemedy(fmt.Errorf("reading the rows of %s: %w", i.Pipeline.Source, err),
		"see that source.where, and a backfill's --where, are valid SQL for every row")
}

func (v view) text(name string) string {
	if name == record.GeometryColumn {
		return "encode(r.geom, 'hex')"
	}
	if at := v.shape.find(name); at >= 0 {
		return fmt.Sprintf("r.vals[%d]", at+1)
	}
	return "NULL"
}

// holds is the SQL for "r belongs to the layer and meets the conditions". A dead letter does, whatever its values.
func (v view) holds(f source.Filter, more ...string) string {
	var conditions []string
	for _, where := range append(more, v.Pipeline.Source.Where, f.Where) {
		if where != "" {
			conditions = append(conditions, pg.Expression(where))
		}
	}
	if f.BBox != nil {
		conditions = append(conditions, pg.Overlaps(v.Layout.SourceGeometry, v.Pipeline.Source.SRID, f.BBox))
	}
	if len(conditions) == 0 || v.Layout.Provisional {
		return "(r.gone IS FALSE)"
	}
	return fmt.Sprintf("CASE WHEN r.gone IS NOT FALSE THEN false WHEN r.problem IS NOT NULL THEN true ELSE (SELECT (%s) IS TRUE FROM %s) END",
		strings.Join(conditions, " AND "), v.typedRow())
}

// typedRow is r as a relation with the source's columns.
func (v view) typedRow() string {
	return "(SELECT " + pg.List(v.shape.relation(v.Pipeline).Columns, func(_ int, c pg.Column) string {
		return v.text(c.Name) + "::" + c.Type + " AS " + pg.Name(c.Name)
	}) + ") " + pg.Name(v.Pipeline.Name)
}

// Probe implements [source.Reader]. It needs no state schema.
func (i *Inbox) Probe(ctx context.Context, f source.Filter) error {
	s, err := i.load(ctx, i.db())
	if err != nil {
		return err
	}
	v := view{i, i.firstShape()}
	if s != nil && s.shape.serves(i.Pipeline.Source) {
		v.shape = s.shape
	}
	return i.read(ctx, func(tx pgx.Tx) error {
		return i.explain(pg.ExecAll(ctx, tx, "SELECT "+v.holds(f)+
			" FROM (SELECT true AS gone, '' AS problem, NULL::text[] AS vals, NULL::bytea AS geom) r LIMIT 0"))
	})
}

// Read implements [source.Reader].
func (i *Inbox) Read(ctx context.Context, s source.Selection, order func(func() error) error, each func(source.Row) error) error {
	return i.read(ctx, func(tx pgx.Tx) error {
		if err := order(func() error { return pg.ExecAll(ctx, tx, "SELECT") }); err != nil {
			return err
		}
		return i.ReadIn(ctx, tx, s, each)
	})
}

// reading is the parts of a query of rows r: the key, whether the layer has it, and where it comes from.
type reading struct {
	key, found, from string
	args             []any
}

func (v view) selected(s source.Selection) reading {
	if s.Keys != nil {
		return reading{key: "k.key", found: v.holds(source.Filter{}), from: byKeys, args: []any{v.ID, s.Keys}}
	}
	return reading{
		key: "r.key", found: "true", args: []any{v.ID, s.After, s.Last},
		from: "georefresh.inbox_row r WHERE r.pipeline_id = $1 AND r.key > coalesce($2, '') AND r.key <= $3 AND " + v.holds(s.Filter),
	}
}

func (v view) stream(ctx context.Context, tx pgx.Tx, s source.Selection, each func(source.Row) error) error {
	r := v.selected(s)
	sql := fmt.Sprintf("SELECT %s, %s, r.problem, r.raw, r.vertices, %s FROM %s",
		r.key, r.found, pg.List(v.Layout.Inputs, func(_ int, c layout.Input) string { return v.text(c.Name) }), r.from)
	rows, err := tx.Query(ctx, sql, append([]any{pgx.QueryResultFormats{pgx.TextFormatCode}}, r.args...)...)
	if err != nil {
		return err
	}
	defer rows.Close()
	refit := v.refitter()
	for rows.Next() {
		raw := rows.RawValues()
		row := source.Row{Key: string(raw[0])}
		if raw[1][0] == 't' {
			row.Problem, row.Raw, row.Vertices, row.Values = string(raw[2]), raw[3], raw[4], raw[5:]
			refit(&row)
		}
		if err := each(row); err != nil {
			return err
		}
	}
	return rows.Err()
}

// edited returns the inputs whose stored values may be of an earlier type: their places, and their columns.
func (v view) edited() (places []int, columns []*column) {
	for n, input := range v.Layout.Inputs {
		if at := v.shape.find(input.Name); at >= 0 && v.shape.Columns[at].Edited && input.Name != record.GeometryColumn {
			places, columns = append(places, n), append(columns, v.shape.Columns[at])
		}
	}
	return places, columns
}

// refitter returns a function that brings a row's values to the types which their columns were given later.
func (v view) refitter() func(*source.Row) {
	places, edited := v.edited()
	return func(row *source.Row) {
		for k, n := range places {
			if row.Values[n] == nil || row.Problem != "" {
				continue
			}
			switch f, fits := edited[k].refit(string(row.Values[n])); {
			case !fits:
				row.Problem = edited[k].misfit(string(row.Values[n]))
			case f.Null:
				row.Values[n] = nil
			default:
				row.Values[n] = []byte(f.Text)
			}
		}
	}
}

// Missing implements [source.Reader]. Only a snapshot speaks for the keys that it
// does not mention, so under changes the target keeps the rows that it had before.
func (i *Inbox) Missing(ctx context.Context, keys []string, f source.Filter) (missing []string, err error) {
	var active []string
	if name := i.Layout.ActiveInput; name != "" {
		active = append(active, pg.Name(name)+" IS NOT FALSE")
	}
	err = i.viewed(ctx, func(tx pgx.Tx, v view) error {
		missing, err = pg.Values[string](ctx, tx, "SELECT k.key FROM "+byKeys+" WHERE ($3 OR r.key IS NOT NULL) AND NOT "+v.holds(f, active...),
			i.ID, keys, i.Pipeline.Source.Contents == config.ContentsSnapshot)
		return err
	})
	return missing, err
}

// Ranges implements [source.Reader]. Before the first run, it only counts the origin's records.
// Its limit is a subquery for the reason that [sqlc.Queries.InboxPage] gives.
func (i *Inbox) Ranges(ctx context.Context, f source.Filter, limit config.Batch, each func(source.Selection, int) error) error {
	if i.ID == 0 {
		var rows int
		err := i.origin.Deliver(ctx, Ask{Known: i.firstShape().known}, func(d Delivery) error {
			return d.Records(func(record.Record) error { rows++; return nil })
		})
		if err != nil {
			return err
		}
		return each(source.Selection{Keys: []string{}}, rows)
	}
	type end struct {
		Key  string
		Rows int
	}
	for s := (source.Selection{Filter: f}); ; s.After = s.Last {
		var ends []end
		err := i.viewed(ctx, func(tx pgx.Tx, v view) (err error) {
			ends, err = pg.Structs[end](ctx, tx, `
				SELECT key, n FROM (
					SELECT key, row_number() OVER w AS n, sum(size) OVER w AS total
					FROM (SELECT r.key, r.size FROM georefresh.inbox_row r
						WHERE r.pipeline_id = $1 AND r.key > coalesce($2, '') AND `+v.holds(f)+` ORDER BY r.key LIMIT (SELECT $3::bigint)) r
					WINDOW w AS (ORDER BY key ROWS UNBOUNDED PRECEDING)) r
				WHERE n = 1 OR total <= $4::bigint ORDER BY n DESC LIMIT 1`, i.ID, s.After, limit.Rows, int64(limit.Bytes))
			return err
		})
		if err != nil || len(ends) == 0 {
			return err
		}
		s.Last = &ends[0].Key
		if err := each(s, ends[0].Rows); err != nil {
			return err
		}
	}
}

// Fit implements [source.Reader].
func (i *Inbox) Fit(ctx context.Context, keys []string, bytes config.Bytes) (int, error) {
	sizes, err := sqlc.New(i.db()).InboxSizes(ctx, i.ID, keys)
	for n, size := range sizes {
		if bytes -= config.Bytes(size); bytes < 0 {
			return max(n, 1), nil
		}
	}
	return len(sizes), err
}
