package workflows_test

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/workflows"
)

var record = flag.String("record", "", "keep the histories of TestFreshHistoriesReplay in this new folder of testdata")

// scenes take the workflows down each of their paths, on a source of four rows.
var scenes = map[string]func(recorder){
	"baseline": func(r recorder) {
		r.configure("batch: {rows: 2}")
		baseline := r.child(r.save("refresh-with-baseline", r.refresh()), "Backfill")
		r.save("baseline", baseline)
		r.save("range", r.child(baseline, "BackfillRange"))
		r.save("refresh-idle", r.refresh())

		r.Exec("DELETE FROM t WHERE id = 1; UPDATE t SET name = 'new'")
		r.save("backfill", r.run(workflows.Backfill, workflows.BackfillInput{Pipeline: "p"}))
	},
	"continued": func(r recorder) {
		r.configure("batch: {rows: 1}")
		r.Refresh("p")
		r.insert(5, 64)
		r.save("refresh-continuation", r.continuation(r.save("refresh-continued-as-new", r.refresh())))
	},
	"ahead": func(r recorder) {
		r.configure("batch: {rows: 5000}")
		r.Refresh("p")
		r.Exec("INSERT INTO t (id) SELECT generate_series(5, 5005)")
		r.save("refresh-reads-ahead", r.refresh())
	},
	"verify": func(r recorder) {
		r.configure("batch: {rows: 2}")
		r.Refresh("p")
		r.save("verify", r.run(workflows.Verify, workflows.VerifyInput{Pipeline: "p"}))
		r.Exec("DELETE FROM live.t WHERE id = 1")
		r.save("verify-repairs", r.run(workflows.Verify, workflows.VerifyInput{Pipeline: "p", Repair: true}))
	},
	"chain": func(r recorder) {
		r.Configure("o: {source: {table: t}, target: {table: u}}\np: {source: {table: u}, target: {table: v}}\nq: {source: {table: v}, target: {table: w}}")
		r.save("refresh-chain", r.refresh())
	},
	"maintain": func(r recorder) {
		const partitioned = "p:\n\tsource: {table: t, key: [id, at]}\n\ttarget: {table: live.t, time_column: at, partition: {every: day, lateness: %s}}"
		r.Exec("ALTER TABLE t ADD at timestamptz NOT NULL DEFAULT now() - interval '3 days', ADD UNIQUE (id, at)")
		r.Configure(fmt.Sprintf(partitioned, "7d"))
		r.Refresh("p")
		r.Configure(fmt.Sprintf(partitioned, "1h"))
		old := r.Begin()
		_, err := old.Exec(r.T.Context(), "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT")
		require.NoError(r.T, err)
		waiting := r.run(workflows.Maintain, workflows.MaintainInput{Pipeline: "p"})
		r.Eventually("the run rests", func() bool {
			return slices.ContainsFunc(r.History(waiting.GetWorkflowId(), waiting.GetRunId()), func(e *history.HistoryEvent) bool {
				return e.GetEventType() == enums.EVENT_TYPE_TIMER_FIRED
			})
		})
		require.NoError(r.T, r.Client.CancelWorkflow(r.T.Context(), waiting.GetWorkflowId(), waiting.GetRunId()))
		require.Equal(r.T, enums.EVENT_TYPE_WORKFLOW_EXECUTION_CANCELED, r.last(r.save("maintain-cancelled", waiting)).GetEventType())
		require.NoError(r.T, old.Rollback(r.T.Context()))
		r.save("maintain", r.run(workflows.Maintain, workflows.MaintainInput{Pipeline: "p"}))
	},
	"held": func(r recorder) {
		r.configure("hold: {min_rows: 1}")
		r.Refresh("p")
		r.Exec("DELETE FROM t")
		held := r.save("refresh-held", r.refresh())
		failure := r.last(held).GetWorkflowExecutionFailedEventAttributes().GetFailure()
		require.Equal(r.T, workflows.ErrorHeld, failure.GetApplicationFailureInfo().GetType())
	},
	"rollback": func(r recorder) {
		r.configure("batch: {rows: 2}")
		loaded := r.Refresh("p").LastBatch
		r.insert(5, 7)
		r.Refresh("p")
		r.save("rollback-refused", r.run(workflows.Rollback, workflows.RollbackInput{Pipeline: "p", To: new(int64(0))}))
		done := r.save("rollback", r.run(workflows.Rollback, workflows.RollbackInput{Pipeline: "p", To: &loaded}))
		require.Equal(r.T, enums.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED, r.last(done).GetEventType())
	},
	"purges": func(r recorder) {
		var up atomic.Bool
		cache := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if !up.Load() {
				w.Header().Set("Retry-After", "12") // longer than a run waits
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		}))
		defer cache.Close()
		r.configure(fmt.Sprintf("tiles: {maxzoom: 2, purge: [{type: webhook, name: cache, url: %q}]}", cache.URL))
		drain := r.child(r.save("refresh-leaves-purges", r.refresh()), "DrainPurges")
		r.save("refresh-signals-purges", r.refresh())
		up.Store(true)
		r.save("drain-purges", drain)
	},
	"following": func(r recorder) {
		following := r.run(workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: "p", Follow: true})
		r.insert(5, 5)
		// Each edit of the file ends a term.
		r.Eventually("the run continues as new", func() bool {
			r.configure("reindex: always")
			return r.Status(following.GetWorkflowId(), following.GetRunId()) != enums.WORKFLOW_EXECUTION_STATUS_RUNNING
		})
		next := r.continuation(r.save("follow-continued-as-new", following))
		r.insert(6, 6)
		r.Eventually("the next run follows", func() bool { return r.Int("SELECT count(*) FROM live.t") == 6 })
		require.NoError(r.T, r.Client.CancelWorkflow(r.T.Context(), next.GetWorkflowId(), next.GetRunId()))
		require.Equal(r.T, enums.EVENT_TYPE_WORKFLOW_EXECUTION_CANCELED, r.last(r.save("follow-cancelled", next)).GetEventType())
	},
	"stale": func(r recorder) {
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Georefresh-Batch", "0") }))
		defer site.Close()
		r.configure(fmt.Sprintf("tiles: {maxzoom: 2, public_url: '%[1]s/{z}/{x}/{y}', purge: [{type: webhook, url: %[1]q, repurge: 1s}]}", site.URL))
		r.Refresh("p")
		r.insert(5, 5)
		require.Equal(r.T, enums.EVENT_TYPE_WORKFLOW_EXECUTION_FAILED, r.last(r.save("refresh-stale-tile", r.refresh())).GetEventType())
	},
	"reindex": func(r recorder) {
		r.configure("reindex: never")
		r.Refresh("p")
		r.configure("reindex: always")
		old := r.Begin()
		_, err := old.Exec(r.T.Context(), "LOCK TABLE live.t IN ROW EXCLUSIVE MODE")
		require.NoError(r.T, err)
		finish := r.child(r.save("refresh-leaves-reindex", r.refresh()), "FinishReindex")
		require.NoError(r.T, old.Rollback(r.T.Context()))
		require.Equal(r.T, enums.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED, r.last(r.save("finish-reindex", finish)).GetEventType())
	},
}

// This also keeps the recorder in working order between releases.
func TestFreshHistoriesReplay(t *testing.T) {
	folder := t.TempDir()
	recorded := t.Run("record", func(t *testing.T) {
		for name, scene := range scenes {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				r := recorder{Rig: rig.New(t), folder: folder}
				r.Exec("CREATE TABLE t (id integer PRIMARY KEY, name text, geom geometry(Point, 4326))")
				r.insert(1, 4)
				r.configure("")
				r.StartWorker()
				scene(r)
			})
		}
	})
	require.True(t, recorded)
	replayAll(t, folder)

	if *record != "" && !t.Failed() {
		kept := filepath.Join("testdata", *record)
		require.NoError(t, os.Mkdir(kept, 0o750), "recorded histories are never replaced")
		require.NoError(t, os.CopyFS(kept, os.DirFS(folder)))
	}
}
