package partitions

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/apply"
	"github.com/georefresh/georefresh/internal/backlog"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/smoke"
	"github.com/georefresh/georefresh/internal/transform"
	"github.com/georefresh/georefresh/sqlc"
)

// explainer runs EXPLAIN (ANALYZE) on each statement that reads the target, just before the statement itself.
type explainer struct {
	t      *testing.T
	plans  []string
	locked []string // the partitions that any transaction had locked at its end
	busy   bool
}

func (e *explainer) TraceQueryStart(ctx context.Context, conn *pgx.Conn, data pgx.TraceQueryStartData) context.Context {
	if e.busy {
		return ctx
	}
	e.busy = true
	defer func() { e.busy = false }()
	if data.SQL == "commit" {
		locked, err := pg.Values[string](ctx, conn, "SELECT relation::regclass::text FROM pg_locks WHERE pid = pg_backend_pid() AND relation IS NOT NULL")
		assert.NoError(e.t, err)
		e.locked = append(e.locked, locked...)
	} else if strings.Contains(data.SQL, `"live"."t" t`) {
		assert.NoError(e.t, pg.ExecAll(ctx, conn, "SAVEPOINT explained"))
		lines, err := pg.Values[string](ctx, conn, "EXPLAIN (ANALYZE) "+data.SQL, data.Args...)
		assert.NoError(e.t, cmp.Or(err, pg.ExecAll(ctx, conn, "ROLLBACK TO explained")))
		e.plans = append(e.plans, strings.Join(lines, "\n"))
	}
	return ctx
}

func (*explainer) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

// named lists the partitions in a text. One that is pruned only as a statement runs is still in its plan.
func named(text string) []string {
	return slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`t_p\d{8}`).FindAllString(text, -1))))
}

// takeSteps takes the pending change through the steps of a refresh, with Apply and the smoke test on a pool.
func takeSteps(t *testing.T, p *pipeline.Pipeline, db *pgxpool.Pool) {
	ctx := t.Context()
	next, err := backlog.Detect(ctx, p, pipeline.Run{}, time.Now().Add(time.Hour), 0)
	require.NoError(t, err)
	change, err := backlog.LoadChange(ctx, p, next.Change)
	require.NoError(t, err)
	stage, err := transform.Job{
		DB: p.DB, Config: p.Config, Reader: p.Source, Target: p.Target, Selected: change.Selected,
		Stage: sqlc.OpenStageParams{PipelineID: p.State.ID, BacklogID: change.Backlog, ChangeID: next.Change, Definition: p.Hash},
	}.Run(ctx)
	require.NoError(t, err)
	_, err = apply.Job{DB: db, Config: p.Config, Target: p.Target, Pipeline: p.State, Definition: p.Hash, Key: apply.Key("by-hand", stage)}.Run(ctx)
	require.NoError(t, err)
	p.DB = db
	_, err = smoke.Test(ctx, p, "")
	require.NoError(t, err)
}

func TestARefreshAndADashboardPrune(t *testing.T) {
	count := cmp.Or(os.Getenv("GEOREFRESH_TEST_PARTITIONS"), "12")
	f := open(t, reports+fmt.Sprintf(`INSERT INTO t (id, at, geom)
		SELECT bus, '2024-01-12 12:00Z'::timestamptz - day * interval '24 hours', ST_Point(bus / 10.0, 10, 4326)
		FROM generate_series(1, 200) bus, generate_series(0, %s - 1) day`, count), "{every: day, lateness: 36000d}", "")
	f.Refresh("p")

	dashboard := strings.Join(f.Texts(`EXPLAIN (ANALYZE) SELECT count(*) FROM live.t_active
		WHERE at >= '2024-01-10Z' AND at < '2024-01-12Z' AND geom && ST_MakeEnvelope(0, 9, 1, 11, 4326)`), "\n")
	require.Equal(t, []string{"t_p20240110", "t_p20240111"}, named(dashboard))
	require.Empty(t, named(strings.Join(f.Texts("EXPLAIN (ANALYZE) SELECT count(*) FROM live.t WHERE at > now() - interval '1 hour'"), "\n")))

	const edit = `
		UPDATE t SET speed = speed + 1 WHERE at IN ('2024-01-02 12:00Z', '2024-01-12 12:00Z');
		DELETE FROM t WHERE (id, at) = (SELECT max(id), at FROM t WHERE at = '2024-01-12 12:00Z' GROUP BY at);
		INSERT INTO t (id, at) SELECT min(id) - 1, '2024-01-12 13:00Z' FROM t`
	if os.Getenv("GEOREFRESH_TEST_PARTITIONS") != "" {
		var took []int64
		for range 9 {
			took = append(took, f.Int("SELECT duration_ms FROM georefresh.batch WHERE number = $1", f.change(edit).LastBatch))
		}
		t.Logf("with %s partitions, Apply took these ms: %v", count, slices.Sorted(slices.Values(took)))
	}

	f.Exec(edit)
	_, p := f.pipeline()
	p.Target.Settings.Deletes, p.Config.Target.Deletes = "hard", "hard" // so that the batch has all three statements
	e, settings := &explainer{t: t}, p.DB.Config()
	settings.ConnConfig.Tracer = e
	traced, err := pgxpool.NewWithConfig(t.Context(), settings)
	require.NoError(t, err)
	defer traced.Close()
	takeSteps(t, p, traced)

	touched := []string{"t_p20240102", "t_p20240112"}
	require.Len(t, e.plans, 4)
	for i, start := range []string{"Insert on georefresh_delta", "Delete on t", "Update on t", "Subquery Scan on r"} {
		require.True(t, strings.HasPrefix(e.plans[i], start), e.plans[i])
		require.Equal(t, touched, named(e.plans[i]), e.plans[i])
	}
	require.Contains(t, e.plans[2], "Index Scan using t_p20240112_pkey")
	require.Equal(t, touched, named(strings.Join(e.locked, " ")))
}
