// Package strategies tests append, replace_partition, the history table, expiry and keep_versions, from source to target.
package strategies

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/preview"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/workflows"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// fixture is the pipeline p, whose target is live.t.
type fixture struct {
	*rig.Rig
	files int
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	return &fixture{Rig: rig.New(t)}
}

// configure takes the keys of the source, further keys of the target, and those of the pipeline.
func (f *fixture) configure(source, target string, more ...string) {
	f.Configure(fmt.Sprintf("p:\n\tsource: {%s}\n\ttarget: {table: live.t, %s}\n\t%s\n", source, target, strings.Join(more, "\n\t")))
}

type counts struct{ Inserted, Updated, Deleted, Failed int64 }

func countsOf(r workflows.Result) counts {
	return counts{r.Inserted, r.Updated, r.Deleted, r.RowsFailed}
}

func (f *fixture) refresh(want counts) workflows.Result {
	f.T.Helper()
	got := f.Refresh("p")
	require.Equal(f.T, want, countsOf(got))
	return got
}

func (f *fixture) backfill(want counts) {
	f.T.Helper()
	require.Equal(f.T, want, countsOf(f.Backfill(workflows.BackfillInput{Pipeline: "p"})))
}

func (f *fixture) verify(want ...string) workflows.VerifyResult {
	f.T.Helper()
	return f.Verify(workflows.VerifyInput{Pipeline: "p"}, want...)
}

func (f *fixture) rollback(to int64) (workflows.Result, error) {
	return f.Wait(f.Start("", workflows.Rollback, workflows.RollbackInput{Pipeline: "p", To: &to}))
}

func (f *fixture) resume() {
	f.T.Helper()
	require.NoError(f.T, f.runtime().SetPaused(context.Background(), "p", false))
}

// rows returns a relation's rows in order, each as these columns with spaces between.
func (f *fixture) rows(columns, from string) []string {
	return f.Texts("SELECT concat_ws(' ', " + columns + ") FROM " + from + " ORDER BY 1")
}

func (f *fixture) runtime() *pipeline.Runtime {
	f.T.Helper()
	c, err := config.Load(f.ConfigFile)
	require.NoError(f.T, err)
	r, err := pipeline.Open(c, slog.New(slog.DiscardHandler))
	require.NoError(f.T, err)
	f.T.Cleanup(r.Close)
	return r
}

func (f *fixture) pipeline() *pipeline.Pipeline {
	f.T.Helper()
	p, err := f.runtime().Find(context.Background(), "p")
	require.NoError(f.T, err)
	return p
}

func (f *fixture) dryRun() *preview.Result {
	f.T.Helper()
	result, err := preview.Run(context.Background(), f.runtime(), "p", func(int64) {})
	require.NoError(f.T, err)
	return result
}

// drop delivers a file of CSV, which is later than all before it and has settled.
func (f *fixture) drop(lines ...string) string {
	f.T.Helper()
	f.files++
	path := filepath.Join(f.Dir, fmt.Sprintf("%02d.csv", f.files))
	written := time.Now().Add(time.Duration(f.files)*time.Second - time.Hour)
	require.NoError(f.T, os.WriteFile(path+".new", []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	require.NoError(f.T, os.Chtimes(path+".new", written, written))
	require.NoError(f.T, os.Rename(path+".new", path))
	return path
}
