package inbox_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/record"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/inbox"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/sqlc"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// tape is an origin whose position is the number of its deliveries.
type tape struct {
	deliveries []inbox.Delivery
	// lost is how many of the first deliveries it has no more.
	lost int
}

func (t *tape) Deliver(_ context.Context, ask inbox.Ask, each func(inbox.Delivery) error) error {
	at, _ := strconv.Atoi(string(ask.At))
	if at < t.lost && !ask.SkipLost {
		return &source.GapError{Cause: "deliveries are lost"}
	}
	for _, d := range t.deliveries[max(at, t.lost):] {
		if err := each(d); err != nil {
			return err
		}
	}
	return nil
}

func (t *tape) Await(context.Context, inbox.Position) error   { return nil }
func (t *tape) Release(context.Context, inbox.Position) error { return nil }
func (t *tape) Lag(context.Context, inbox.Position) (source.Lag, error) {
	return source.Lag{}, nil
}

// parse reads a record such as "id=1 name=a @POINT(1 2)". A value is NULL where it is
// empty and unchanged where it is ?. A lone - makes a delete, and ! a whole row.
func parse(line string, number int) record.Record {
	r := record.Record{Place: record.Place{Source: "tape", Unit: "line", Number: int64(number)}, Raw: []byte(line)}
	line, r.Geometry, _ = strings.Cut(line, "@")
	if r.KeepGeometry = r.Geometry == "?"; r.KeepGeometry {
		r.Geometry = ""
	}
	for word := range strings.FieldsSeq(line) {
		name, text, isField := strings.Cut(word, "=")
		f := record.Field{Name: name, Text: text, Null: text == "", Keep: text == "?"}
		if f.Type = record.NumberType(text); f.Type == "" && !f.Null {
			f.Type = record.StringType(text)
		}
		switch {
		case strings.HasPrefix(name, "#"):
			f.Name, r.ID = name[1:], record.Field{Name: name[1:], Text: text, Type: f.Type}
		case isField:
			r.Fields = append(r.Fields, f)
		case word == "-":
			r.Delete = true
		case word == "!":
			r.Whole = true
		default:
			r.Problem = word
		}
	}
	return r
}

type fixture struct {
	*testing.T
	db       *testenv.DB
	env      source.Env
	tape     *tape
	inbox    *inbox.Inbox
	at       source.Checkpoint
	snapshot bool
}

// shared runs scenarios on one database, each with a pipeline of its own.
func shared(t *testing.T, scenarios map[string]func(*fixture)) {
	db := testenv.NewDB(t)
	require.NoError(t, sqlc.Migrate(t.Context(), db.Pool))
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			id := db.Int("INSERT INTO georefresh.pipeline (name, baseline) VALUES ($1, 'done') RETURNING id", name)
			scenario(&fixture{T: t, db: db, tape: &tape{}, env: source.Env{DB: db.Pool, State: db.Pool, ID: int32(id), Log: slog.New(slog.DiscardHandler)}})
		})
	}
}

func (f *fixture) configure(keys string) {
	c, err := config.Parse("georefresh.yml", fmt.Appendf(nil,
		"{database: 'postgres://db', pipelines: {p: {source: {files: x, %s}, target: {table: t}}}}", keys))
	require.NoError(f, err)
	f.env.Pipeline, f.snapshot = c.Pipelines["p"], c.Pipelines["p"].Source.Contents == config.ContentsSnapshot
}

// send adds a delivery: a snapshot or else events, as the settings say.
func (f *fixture) send(lines ...string) {
	f.tape.deliveries = append(f.tape.deliveries, inbox.Delivery{
		Name: "tape", Snapshot: f.snapshot, Tabular: f.snapshot, Next: []byte(strconv.Itoa(len(f.tape.deliveries) + 1)),
		Records: func(each func(record.Record) error) error {
			for i, line := range lines {
				if line == "cut off" {
					return fmt.Errorf("the tape is %s", line)
				} else if err := each(parse(line, i+1)); err != nil {
					return err
				}
			}
			return nil
		},
	})
}

// define lays the inbox out as it describes itself, and starts it.
func (f *fixture) define() error {
	f.env.Layout = nil
	relation, err := inbox.New(f.env, f.tape).Describe(f.Context())
	if err != nil {
		return err
	}
	require.NoError(f, pg.Read(f.Context(), f.db.Pool, func(tx pgx.Tx) (err error) {
		f.env.Layout, err = layout.Resolve(f.Context(), tx, relation, f.env.Pipeline.Definition(), nil)
		return err
	}))
	f.inbox = inbox.New(f.env, f.tape)
	require.NoError(f, f.inbox.Probe(f.Context(), source.Filter{}))
	at, err := f.inbox.Start(f.Context())
	if err == nil {
		f.store(at)
	}
	return err
}

func (f *fixture) begin(keys string, lines ...string) {
	f.configure(keys)
	f.send(lines...)
	require.NoError(f, f.define())
}

// store keeps a checkpoint as the state schema would.
func (f *fixture) store(at source.Checkpoint) {
	f.at = []byte(f.db.Text("SELECT $1::text::jsonb", string(at)))
	require.True(f, json.Valid(f.at))
}

func (f *fixture) columns() string {
	relation, err := f.inbox.Describe(f.Context())
	require.NoError(f, err)
	return pg.List(relation.Columns, func(_ int, c pg.Column) string { return c.Name + " " + record.Type(c.Type).Name() })
}

// read shows each selected row as its key, and its values, its problem or "gone".
func (f *fixture) read(s source.Selection) (rows []string) {
	err := f.inbox.Read(f.Context(), s, func(snapshot func() error) error { return snapshot() }, func(row source.Row) error {
		text := "gone"
		if row.Problem != "" {
			text = row.Problem
		} else if row.Values != nil {
			text = pg.List(row.Values[:len(row.Values)-1], func(_ int, v []byte) string { return string(v) })
			if row.Vertices != nil {
				text += " @" + string(row.Vertices)
			}
		}
		rows = append(rows, row.Key+" "+text)
		return nil
	})
	require.NoError(f, err)
	f.compareSelect(s)
	return rows
}

// compareSelect holds each row that Select answers for to be the one that ReadIn gives.
func (f *fixture) compareSelect(s source.Selection) {
	if !f.inbox.IsLocal() {
		return
	}
	require.NoError(f, f.inbox.Within(f.Context(), func(tx pgx.Tx) error {
		query, err := f.inbox.Select(f.Context(), tx, s)
		if query == nil {
			return err
		}
		read, selected := map[string]string{}, map[string]string{}
		require.NoError(f, f.inbox.ReadIn(f.Context(), tx, s, func(row source.Row) error {
			switch {
			case row.Problem != "", row.Raw != nil:
				read[row.Key] = "left"
			case row.Values == nil:
				read[row.Key] = "gone"
			default:
				read[row.Key] = describe(append([][]byte{row.Vertices}, row.Values...))
			}
			return nil
		}))
		rows, _ := tx.Query(f.Context(), query.SQL, append([]any{pgx.QueryResultFormats{pgx.TextFormatCode}}, query.Args...)...)
		for rows.Next() {
			raw := rows.RawValues()
			raw[len(raw)-1] = append(raw[len(raw)-1][:0:0], bytes.ToLower(raw[len(raw)-1])...) // the geometry's hex
			selected[string(raw[0])] = map[string]string{"": "left", "f": "gone", "t": describe(raw[2:])}[string(raw[1])]
		}
		require.Equal(f, read, selected)
		return rows.Err()
	}))
}

func describe(values [][]byte) string {
	return pg.List(values, func(_ int, v []byte) string { return fmt.Sprintf("%t %q", v == nil, v) })
}

func (f *fixture) all() (rows []string) {
	require.NoError(f, f.inbox.Ranges(f.Context(), source.Filter{}, config.Batch{Rows: 2, Bytes: 1e6}, func(s source.Selection, _ int) error {
		rows = append(rows, f.read(s)...)
		return nil
	}))
	return rows
}

// detect goes through a backlog, and returns its rows.
func (f *fixture) detect() (rows []string, err error) {
	for more := true; more; {
		page, err := f.inbox.Detect(f.Context(), f.at, config.Batch{Rows: 2, Bytes: 1e6})
		if err != nil {
			return nil, err
		}
		if more = page.More; page.Next != nil {
			f.store(page.Next)
		}
		if len(page.Keys) > 0 {
			rows = append(rows, f.read(source.Selection{Keys: page.Keys})...)
		}
	}
	return rows, nil
}

// take sends a delivery, and returns the rows that it has changed.
func (f *fixture) take(lines ...string) []string {
	f.Helper()
	f.send(lines...)
	rows, err := f.detect()
	require.NoError(f, err)
	return rows
}

// refused sends a delivery that must fail, takes it back, and returns the message.
func (f *fixture) refused(lines ...string) string {
	f.Helper()
	f.send(lines...)
	_, err := f.detect()
	require.Error(f, err)
	f.tape.deliveries = f.tape.deliveries[:len(f.tape.deliveries)-1]
	return err.Error()
}

func (f *fixture) expect(got []string, want ...string) {
	f.Helper()
	require.Equal(f, want, got)
}
