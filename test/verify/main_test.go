// Package verify tests `georefresh verify` from end to end. The conformance suite runs it on every kind of source.
package verify

import (
	"strings"
	"testing"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/workflows"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var (
	look   = workflows.VerifyInput{Pipeline: "p"}
	repair = workflows.VerifyInput{Pipeline: "p", Repair: true}
)

// forty is a table whose row i lies at longitude i.
const forty = `
	CREATE TABLE t (id bigint PRIMARY KEY, name text, geom geometry, updated_at timestamptz DEFAULT now());
	INSERT INTO t SELECT i, 'n' || i, ST_Point(i, 10, 4326) FROM generate_series(1, 40) i;`

// setup runs some SQL and starts a worker on the pipeline p, whose target is live.t. keys are its other keys.
func setup(t *testing.T, sql string, keys ...string) *rig.Rig {
	t.Helper()
	t.Parallel()
	r := rig.New(t)
	r.Exec(sql)
	configure(r, keys...)
	r.StartWorker()
	return r
}

func configure(r *rig.Rig, keys ...string) {
	r.Configure("p:\n\ttarget: {table: live.t}\n\t" + strings.Join(keys, "\n\t"))
}
