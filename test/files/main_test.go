// Package files tests sources of files from end to end.
package files

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// fixture is the pipeline p, from the folder drop to live.t.
type fixture struct {
	*rig.Rig
	clock time.Time
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{Rig: rig.New(t), clock: time.Now().Add(-24 * time.Hour)}
	require.NoError(t, os.Mkdir(f.path(""), 0o700))
	return f
}

func (f *fixture) configure(keys string) {
	f.Configure(fmt.Sprintf("p:\n\tsource: {files: 'drop/*', %s}\n\ttarget: {table: live.t}", keys))
}

func (f *fixture) path(name string) string { return filepath.Join(f.Dir, "drop", name) }

// drop writes a file that is dated after the last one, and long enough ago to have settled.
func (f *fixture) drop(name, content string) {
	f.clock = f.clock.Add(time.Minute)
	require.NoError(f.T, os.WriteFile(f.path(name), []byte(content), 0o600))
	require.NoError(f.T, os.Chtimes(f.path(name), f.clock, f.clock))
}

type counts struct{ Inserted, Updated, Deleted, Failed int64 }

func (f *fixture) refresh(want counts) {
	f.T.Helper()
	r := f.Refresh("p")
	require.Equal(f.T, want, counts{r.Inserted, r.Updated, r.Deleted, r.RowsFailed})
}

// rows returns an expression's values over the active rows, in order.
func (f *fixture) rows(expression string) string {
	return f.Text(fmt.Sprintf("SELECT string_agg(v, ' ' ORDER BY v) FROM (SELECT (%s)::text AS v FROM live.t_active) t", expression))
}
