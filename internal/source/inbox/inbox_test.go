package inbox_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/inbox"
)

const events = "contents: changes"

func TestSnapshots(t *testing.T) {
	shared(t, map[string]func(*fixture){
		"only the difference is passed on": func(f *fixture) {
			a := []string{"id=1 n=a @POINT(1 2)", "id=2 n=b", "id=3 n=c"}
			f.begin("", a...)
			f.expect(f.all(), "{1} 1, a @1", "{2} 2, b", "{3} 3, c")
			f.expect(f.take("N=b ID=2", "id=1 n=a @LINESTRING(1 2,3 4)", "id=4 n=d"), "{1} 1, a @2", "{4} 4, d", "{3} gone")
			f.expect(f.take(a...), "{1} 1, a @1", "{3} 3, c", "{4} gone")
			f.expect(f.take(a...))
			require.NoError(f, f.inbox.Release(f.Context(), f.at))
			require.EqualValues(f, 3, f.db.Int("SELECT count(*) FROM georefresh.inbox_row WHERE pipeline_id = $1", f.env.ID))
			require.NoError(f, inbox.Remove(f.Context(), f.env))
			require.Zero(f, f.db.Int("SELECT count(*) FROM georefresh.inbox_row WHERE pipeline_id = $1", f.env.ID))
		},
		"a file that fails is not taken in part": func(f *fixture) {
			f.begin("", "id=1 n=a", "id=2 n=b")
			require.Contains(f, f.refused(append(strings.Split(strings.Repeat("id=1 n=x,", 10_001), ","), "cut off")...), "cut off")
			f.expect(f.all(), "{1} 1, a", "{2} 2, b")
		},
		"a bad row costs one row": func(f *fixture) {
			f.begin("", "id=1 n=1", "id=2 n=2", "id=3 n=3", "id=4 n=4")
			f.expect(f.take("id=1 n=x", "id=2 n=2 @POINT(1)", "id=3 n=3", "id=3 n=4", "n=5", "id=4 n=4", "torn"),
				`{1} the value "x" of "n" is not of its type, bigint (tape, line 1)`,
				`{2} the geometry cannot be read: parse error - invalid geometry (tape, line 2)`,
				`{NULL,"tape, line 4"} an earlier row of the file has its key, 3 (tape, line 4)`,
				`{NULL,"tape, line 5"} it has no value for the key "id" (tape, line 5)`,
				`{NULL,"tape, line 7"} torn (tape, line 7)`)
			require.Len(f, f.take("id=1 n=1", "id=2 n=2", "id=3 n=3", "id=4 n=4"), 5)
			f.expect(f.all(), "{1} 1, 1", "{2} 2, 2", "{3} 3, 3", "{4} 4, 4")
		},
		"a column that goes or changes stops it": func(f *fixture) {
			f.begin("", "id=1 n=1 rare=x", "id=2 n=2", "id=3 n=3")
			require.Contains(f, f.refused("id=1 n=a", "id=2 n=b", "id=3 n=3"), `the column "n" of tape is no longer bigint: 2 of its 3 values`)
			require.Contains(f, f.refused("n=1"), `lacks the key column "id"`)
			require.Contains(f, f.refused("id=1", "id=2"), `tape lacks the column "n"`)
			require.Equal(f, "id bigint, rare text, geom geometry", f.columns(), "a backfill would go on without it")
			f.expect(f.take("id=1 n=1", "id=2 n=2", "id=3 n=3"), "{1} 1, 1, ")
			require.Equal(f, "id bigint, n bigint, rare text, geom geometry", f.columns())
		},
		"the first file fixes the types, and later ones widen them": func(f *fixture) {
			f.begin("columns: {seen: timestamptz}",
				"id=1 a=1 b=1 c=9007199254740993 d=2020-01-01 xmin=1 seen=1577836800000", "id=2 a=x b=2.5 c=1 d=2020-01-02 xmin=2 seen=")
			require.Equal(f, "id bigint, a text, b double precision, c bigint, d date, xmin_ bigint, seen timestamptz, geom geometry", f.columns())
			f.expect(f.all(), "{1} 1, 1, 1, 9007199254740993, 2020-01-01, 1, 2020-01-01 00:00:00+00", "{2} 2, x, 2.5, 1, 2020-01-02, 2, ")
			f.send("id=1 a=1 b=1 c=0.5 d=2020-01-01T10:00:00Z xmin=3.0 seen= e=1")
			_, _ = f.detect()
			require.Equal(f, "id bigint, a text, b double precision, c numeric, d timestamptz, xmin_ bigint, seen timestamptz, e bigint, geom geometry", f.columns())
		},
		"an export's own ids count only in the key": func(f *fixture) {
			f.begin("key: [a, b]", `#id=1 a=x b=1`, `#id=2 a=y,"z b=1`)
			f.expect(f.all(), `{"y,\"z",1} y,"z, 1`, "{x,1} x, 1")
			f.expect(f.take(`#id=1 a=y,"z b=1`, `#id=2 a=x b=1`))
			f.configure("key: [id]")
			f.tape.lost, f.tape.deliveries = 0, f.tape.deliveries[1:]
			require.NoError(f, f.define())
			f.expect(f.all(), `{1} 1, y,"z, 1`, "{2} 2, x, 1")
		},
		"without a usable id the content is the key": func(f *fixture) {
			f.begin("", "id=0 n=1.50", "id=0 n=2", "id=0 n=3")
			require.Len(f, f.all(), 3)
			changed := f.take("n=3 id=0", "id=0 n=1.50", "id=0 n=4")
			require.Len(f, changed, 2)
			require.Contains(f, changed[0], " 0, 4, ")
			require.Contains(f, changed[1], " gone")
		},
		"where narrows the layer": func(f *fixture) {
			f.begin("where: n > 9", "id=1 n=10", "id=2 n=2")
			f.expect(f.all(), "{1} 1, 10")
			f.expect(f.take("id=1 n=1", "id=2 n=20"), "{1} gone", "{2} 2, 20")
			missing, err := f.inbox.Missing(f.Context(), []string{"{1}", "{2}", "{3}"}, source.Filter{})
			require.NoError(f, err)
			f.expect(missing, "{1}", "{3}")
		},
		"a column that only where reads must not go either": func(f *fixture) {
			f.configure(`where: "N > 0 and 'a' <> ''"`)
			f.env.Pipeline.Transform.Exclude = []string{"n", "a"}
			f.send("id=1 n=1 a=1", "id=2 n=2 a=1")
			require.NoError(f, f.define())
			require.Contains(f, f.refused("id=1 n=x a=1", "id=2 n=y a=1"), "no longer bigint")
			require.Contains(f, f.refused("id=1 a=1", "id=2 a=1"), `lacks the column "n"`)
			f.expect(f.take("id=1 n=1", "id=2 n=2"), "{1} 1", "{2} 2")
		},
		"an inbox that was emptied is not an empty layer": func(f *fixture) {
			f.begin("", "id=1 n=2")
			before := *f
			f.configure("key: [n]")
			require.NoError(f, f.define())
			*f = before
			f.env.Layout.Survey = nil // as a stored layout is
			f.tape.deliveries = nil
			f.send("cut off")
			_, err := f.inbox.Start(f.Context())
			require.Error(f, err)
			_, err = f.inbox.Missing(f.Context(), []string{"{1}"}, source.Filter{})
			require.NotNil(f, source.AsGap(err))
		},
		"an attribute does not take the geometry's name": func(f *fixture) {
			f.configure("")
			f.env.Pipeline.Transform.Columns = []string{"id", "geom"}
			f.send("id=1 GEOM=a @POINT(1 2)")
			require.NoError(f, f.define())
			require.Equal(f, "id bigint, GEOM text, geom geometry", f.columns())
		},
		"fields that differ only in case are kept apart": func(f *fixture) {
			f.begin("key: [id]", "ID=1 name=a NAME=b", "ID=2 NAME=c")
			require.Equal(f, "id bigint, name text, NAME text, geom geometry", f.columns())
			f.expect(f.all(), "{1} 1, a, b", "{2} 2, , c")
		},
	})
}

func TestEvents(t *testing.T) {
	shared(t, map[string]func(*fixture){
		"the last event of a key counts, and a repeated one does not": func(f *fixture) {
			f.begin(events, "id=1 n=a", "id=2 n=b", "id=1 n=c", "id=9 -")
			f.expect(f.all(), "{1} 1, c", "{2} 2, b")
			f.expect(f.take("id=1 n=c", "id=2 -", "id=3 n=d", "id=8 -"), "{2} gone", "{3} 3, d", "{8} gone")
			f.expect(f.take("id=2 -", "id=3 n=d"))
			require.Contains(f, string(f.at), `"position": 3`)
		},
		"a backlog does not end without a row that a backfill has replaced meanwhile": func(f *fixture) {
			f.begin(events, "id=9 n=z")
			f.send("id=1 n=a", "id=2 n=b", "id=3 n=c")
			page, err := f.inbox.Detect(f.Context(), f.at, config.Batch{Rows: 2, Bytes: 1e6})
			require.NoError(f, err)
			f.store(page.Next)
			f.send("id=3 n=d")
			require.NoError(f, f.inbox.Mend(f.Context()))
			f.expect(f.take(), "{3} 3, d")
		},
		"a key that no event has mentioned is not missing": func(f *fixture) {
			f.begin(events, "id=1", "id=2 -")
			missing, err := f.inbox.Missing(f.Context(), []string{"{1}", "{2}", "{3}"}, source.Filter{})
			require.NoError(f, err)
			f.expect(missing, "{2}")
		},
		"an unchanged value stays": func(f *fixture) {
			f.begin(events, "id=1 n=a big=x @LINESTRING(1 2,3 4)")
			f.expect(f.take("id=1 n=b big=? @?", "id=2 n=c big=y", "id=2 n=d big=?"), "{1} 1, b, x @2", "{2} 2, d, y")
			require.Contains(f, f.take("id=3 n=a big=?")[0], "no earlier event with its key had that value")
		},
		"a dead letter passes on only the values that are sound": func(f *fixture) {
			f.begin(events, "id=1 n=1 big=1 @POINT(1 2)", "id=2 n=1 big=1", "id=3 n=1 big=1 @POINT(1 2)")
			f.take("id=1 n=2 big=1 @POINT(1)", "id=2 n=2 big=x", "id=3 n=x big=? @?", "id=4 n=1 big=?")
			rows := f.take("id=1 n=3 big=1 @?", "id=2 n=3 big=?", "id=4 n=3 big=?", "id=3 n=3 big=? @?")
			for _, row := range rows[:3] {
				require.Contains(f, row, "no earlier event with its key had that value")
			}
			f.expect(rows[3:], "{3} 3, 3, 1 @1")
		},
		"small events keep values that fill many chunks": func(f *fixture) {
			big := " big=" + strings.Repeat("x", 1<<20)
			f.begin(events, "id=1 n=1"+big, "id=2 n=1"+big, "id=3 n=1"+big)
			rows := f.take("id=1 n=2 big=?", "id=2 n=2 big=?", "id=3 n=2 big=?", "id=1 n=3 big=?")
			require.Len(f, rows, 3)
			require.True(f, slices.Contains(rows, "{1} 1, 3, "+big[5:]))
		},
		"an edited type applies to the records that are stored": func(f *fixture) {
			f.begin(events+", version: v", "id=1 v=1577836800000000000 n=a", "id=2 v=1577836800000000000 n=2")
			f.configure(events + ", version: v, columns: {v: timestamptz, n: bigint}")
			require.NoError(f, f.define())
			f.expect(f.all(), `{1} the value "a" of "n" is not of its type, bigint`, "{2} 2, 2020-01-01 00:00:00+00, 2")
			f.expect(f.take("id=1 v=1577836801000000000 n=1"), "{1} 1, 2020-01-01 00:00:01+00, 1")
		},
		"an edit that is not adopted leaves the columns as they were": func(f *fixture) {
			f.begin(events, "id=1 n=07 m=1")
			before := *f
			f.configure(events + ", columns: {N: bigint, m: text}")
			f.send("id=2 n=2 m=2")
			require.NoError(f, f.define())
			*f = before
			f.expect(f.take("id=3 n=x m=3"), "{2} 2, 2, 2", "{3} 3, x, 3")
			require.NoError(f, f.define())
			require.Equal(f, "id bigint, n text, m bigint, geom geometry", f.columns())
			f.expect(f.all(), "{1} 1, 07, 1", "{2} 2, 2, 2", "{3} 3, x, 3")
		},
		"an older event neither overwrites nor revives": func(f *fixture) {
			f.begin(events+", version: v", "id=1 v=5", "id=1 v=4", "id=2 v=5", "id=3 v=5")
			f.expect(f.take("id=1 v=3", "id=1 v=4 -", "id=2 v=6 -", "id=3 -", "id=4 v=9 -"), "{2} gone", "{3} gone", "{4} gone")
			require.NoError(f, f.inbox.Release(f.Context(), f.at))
			f.expect(f.take("id=2 v=5", "id=2 v=6", "id=3 v=4", "id=3 v=5", "id=4 v=8"))
			f.expect(f.take("id=2 v=7", "id=1"), "{2} 2, 7", `{1} it has no number or time for source.version, "v" (tape, line 2)`)
		},
		"a replay with tombstones ends where it did": func(f *fixture) {
			history := []string{"id=1 v=1", "id=1 v=2 -", "id=1 -", "id=1 v=3"}
			f.begin(events+", version: v", history...)
			for _, event := range history[1:] {
				f.take(event)
			}
			f.expect(f.all(), "{1} 1, 3")
		},
		"a whole row must not erase a value by lacking its column": func(f *fixture) {
			f.begin(events, "! id=1 a=1 b=1", "! id=2 a=2")
			f.expect(f.take("! id=2 a=3", "id=3 a=1"), "{2} 2, 3, ", "{3} 3, 1, ")
			require.Contains(f, f.refused("! id=2 a=4", "! id=1 a=4"), `lacks the column "b"`)
			f.expect(f.all(), "{1} 1, 1, 1", "{2} 2, 3, ", "{3} 3, 1, ")
		},
		"what is lost is an error until it is mended": func(f *fixture) {
			f.begin(events, "id=1")
			f.send("id=2")
			f.send("id=3")
			f.tape.lost = 2
			_, err := f.detect()
			require.NotNil(f, source.AsGap(err))
			require.NoError(f, f.define())
			require.NotNil(f, source.AsGap(f.inbox.Verify(f.Context(), f.at)), "a new definition is no word to go on")
			require.NoError(f, f.inbox.Mend(f.Context()))
			require.NoError(f, f.inbox.Verify(f.Context(), f.at))
			f.expect(f.all(), "{1} 1", "{3} 3")
		},
		"the key cannot change under rows that would be lost": func(f *fixture) {
			f.begin(events, "id=1 n=2")
			f.configure(events + ", key: [n]")
			require.ErrorContains(f, f.define(), "georefresh remove p")
		},
		"an origin may begin empty": func(f *fixture) {
			f.configure(events)
			require.NoError(f, f.define())
			require.True(f, f.env.Layout.Provisional)
			f.send("id=1 n=a")
			_, err := f.detect()
			require.NoError(f, err)
			require.NoError(f, f.define())
			require.Equal(f, "id bigint, n text, geom geometry", f.columns())
			f.expect(f.all(), "{1} 1, a")
		},
		"a rehearsal leaves no trace": func(f *fixture) {
			f.begin(events, "id=1")
			f.send("id=2")
			require.NoError(f, f.inbox.Rehearse(f.Context(), false, func() error {
				f.expect(f.all(), "{1} 1", "{2} 2")
				return nil
			}))
			f.expect(f.all(), "{1} 1")
		},
		"a dead letter without a key goes after the retention": func(f *fixture) {
			f.begin(events, "id=1", "torn")
			f.db.Exec("INSERT INTO georefresh.dead_letter SELECT pipeline_id, key, problem, false, NULL, NULL, 1 FROM georefresh.inbox_row WHERE keyless AND pipeline_id = $1", f.env.ID)
			require.NoError(f, f.inbox.Release(f.Context(), f.at))
			require.Len(f, f.all(), 2)
			f.env.Pipeline.Retention = time.Microsecond
			require.NoError(f, f.inbox.Release(f.Context(), f.at))
			f.expect(f.all(), "{1} 1")
			require.Zero(f, f.db.Int("SELECT count(*) FROM georefresh.dead_letter"))
		},
	})
}
