// Package rollups tests rollups from end to end, against SQL that shares nothing with theirs.
package rollups

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// fixture is the pipeline p, from the table t to live.t.
type fixture struct {
	*rig.Rig
	// keys are the pipeline's keys but for its target and rollups, and others is YAML for further pipelines.
	keys, others string
}

func setup(t testing.TB, sql string) *fixture {
	t.Helper()
	f := &fixture{Rig: rig.New(t), keys: "source: {table: t}"}
	f.Exec(sql)
	return f
}

func (f *fixture) configure(rollups ...string) { f.configureAt(f.ConfigFile, rollups...) }

func (f *fixture) configureAt(path string, rollups ...string) {
	f.ConfigureAt(path, "p:\n\ttarget: {table: live.t}\n\ttiles: {maxzoom: 1}\n\t"+f.keys+"\n\trollups: ["+strings.Join(rollups, ", ")+"]\n"+f.others)
}

// open returns a runtime on a file, for what needs no workflow.
func (f *fixture) open(path string) *pipeline.Runtime {
	f.T.Helper()
	c, err := config.Load(path)
	require.NoError(f.T, err)
	r, err := pipeline.Open(c, slog.New(slog.DiscardHandler))
	require.NoError(f.T, err)
	f.T.Cleanup(r.Close)
	return r
}

// tend does what a run does before its batches, and returns the pipeline and what the run would be told.
func (f *fixture) tend(r *pipeline.Runtime) (*pipeline.Pipeline, string, error) {
	p, err := r.Prepare(f.T.Context(), "p", pipeline.Preparation{})
	if err != nil {
		return nil, "", err
	}
	notes, err := p.TendRollups(f.T.Context())
	if err == nil {
		notes = append(p.Notes, notes...)
		p, err = p.Reload(f.T.Context())
	}
	return p, strings.Join(notes, "\n"), err
}

// adopt configures some rollups and tends them, which must succeed.
func (f *fixture) adopt(r *pipeline.Runtime, rollups ...string) (*pipeline.Pipeline, string) {
	f.T.Helper()
	f.configure(rollups...)
	p, notes, err := f.tend(r)
	require.NoError(f.T, err)
	return p, notes
}

func (f *fixture) columns(table string) string {
	return f.Text(`SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
		FROM pg_attribute WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped`, table)
}
