// Package sources is the conformance suite that every kind of source passes.
//
// A test edits the table truth, and has a driver carry those edits into its
// source. The target must then equal truth. A new source adds a driver file.
package sources

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/workflows"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// driver feeds one kind of source, whose key is id.
type driver struct {
	// source has the keys of the pipeline's source, as within {}.
	source string
	// where is its source.where, and transform the keys of its transform, if it needs any.
	where, transform string
	// publish makes the source equal to truth. Only the first call comes before the configuration is written.
	publish func()
	// omitsNulls is set where a record that lacks a column means NULL, so that no drop can be told.
	omitsNulls bool
}

// drivers has them by name. Each is made for one fixture, once that has its table truth.
var drivers = map[string]func(*fixture) driver{}

// fixture is the pipeline p, from a driver's source to live.t.
type fixture struct {
	*rig.Rig
	driver
}

func allDrivers() []string { return slices.Sorted(maps.Keys(drivers)) }

// forEachDriver runs a test for several drivers at once, since much of its time is spent waiting.
func forEachDriver(t *testing.T, names []string, atOnce int, test func(t *testing.T, name string)) {
	var all sync.WaitGroup
	places := make(chan struct{}, atOnce)
	for _, name := range names {
		all.Go(func() {
			places <- struct{}{}
			defer func() { <-places }()
			t.Run(name, func(t *testing.T) { test(t, name) })
		})
	}
	all.Wait()
}

// open makes the table truth, lets fill put its first rows in, and publishes them.
func open(t *testing.T, name string, fill func(*fixture)) *fixture {
	f := &fixture{Rig: rig.New(t)}
	f.Exec(`
		CREATE TABLE truth (
			id bigint PRIMARY KEY, name text, country text, feature_code text, admin_code text, population bigint, geom geometry(Point, 4326));
		CREATE TABLE published (id bigint PRIMARY KEY, content text)`)
	fill(f)
	f.driver = drivers[name](f)
	f.publish()
	return f
}

// edit changes truth, and publishes that.
func (f *fixture) edit(sql string) {
	f.T.Helper()
	f.Exec(sql)
	f.publish()
}

// configure writes the pipeline, with a condition on its rows unless that is "", and more keys.
func (f *fixture) configure(where string, more ...string) {
	var source string
	if conditions := slices.DeleteFunc([]string{f.where, where}, func(c string) bool { return c == "" }); len(conditions) > 0 {
		source = fmt.Sprintf(", where: %q", strings.Join(conditions, " AND "))
	}
	f.Configure(fmt.Sprintf("p:\n\tsource: {%s%s}\n\ttarget: {table: live.t}\n\ttransform: {%s}\n\t%s\n",
		f.source, source, f.transform, strings.Join(more, "\n\t")))
}

type counts struct{ Inserted, Updated, Deleted, Failed int64 }

func countsOf(r workflows.Result) counts {
	return counts{r.Inserted, r.Updated, r.Deleted, r.RowsFailed}
}

func (f *fixture) refresh(want counts) workflows.Result {
	f.T.Helper()
	result := f.Refresh("p")
	require.Equal(f.T, want, countsOf(result))
	return result
}

// requireConverged compares the target with those rows of truth that match a condition.
func (f *fixture) requireConverged(where string) {
	f.T.Helper()
	columns := "geom"
	for _, c := range f.columns() {
		columns += ", " + c.name
	}
	f.RequireSame("SELECT "+columns+" FROM truth WHERE "+where, "SELECT "+columns+" FROM live.t_active")
}
