package config

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/georefresh/georefresh/internal/secret"
)

// A name goes into folder names, URLs and workflow IDs.
var safeName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]{0,62}$`)

const nameRule = "a name has up to 63 letters, digits, _ and -"

// maxSRID is the highest SRID that PostGIS lets users define.
const maxSRID = 998_999

func (r *reader) validate(c *Config) {
	r.database("database", c.Database)
	r.required("task_queue", c.TaskQueue)
	r.worker("worker", c.Worker)
	r.serve("serve", c.Serve)
	r.channels(c)
	r.chains(c)
	if len(c.Pipelines) == 0 {
		r.reportf("pipelines", "needs at least one pipeline")
	}

	writers := map[Table]string{}
	for _, name := range c.Names() {
		p, at := c.Pipelines[name], "pipelines."+name
		r.pipeline(at, p)
		if p.Source.Database != c.Database {
			r.database(at+".source.database", p.Source.Database)
		}
		if other, taken := writers[p.Target.Table]; taken && p.Target.Table.Name != "" {
			r.reportf(at+".target.table", "the pipeline %s writes %s too; give each its own target", other, p.Target.Table)
		}
		writers[p.Target.Table] = name
	}
	r.rollups(c, writers)
	r.histories(c, writers)
	if len(r.problems) == 0 {
		r.fitConnections(c)
	}
}

func (r *reader) pipeline(at string, p *Pipeline) {
	if !safeName.MatchString(p.Name) {
		r.reportf(at, nameRule)
	}
	r.source(at+".source", p.Source)
	r.transform(at+".transform", p.Transform)
	r.target(at+".target", p.Target)
	r.strategy(at, p)
	r.tiles(at+".tiles", p.Tiles)
	r.sla(at+".sla", p)
	r.backpressure(at+".backpressure", p)
	r.gates(at+".gates", p.Gates)
	within(r, at+".batch.rows", p.Batch.Rows, 1, 1_000_000)
	within(r, at+".batch.bytes", p.Batch.Bytes, 1000, 100e9)
	within(r, at+".backfill.parallel", p.Backfill.Parallel, 1, 64)
	within(r, at+".hold.share", p.Hold.Share, 0, 1)
	within(r, at+".hold.min_rows", p.Hold.MinRows, 1, 1e12)
	within(r, at+".retention", p.Retention, time.Second, 5200*week)
	r.oneOf(at+".on_schema_change", p.OnSchemaChange, SchemaAsk, SchemaAdd)
	if p.Verify.Schedule.IsZero() {
		r.absent(at+".verify", "needs `schedule`, since it is for scheduled runs alone", "repair")
	}
	within(r, at+".maintain.budget", p.Maintain.Budget, MinBudget, MaxBudget)
	r.oneOf(at+".reindex", p.Reindex, ReindexAuto, ReindexAlways, ReindexNever)
}

func (r *reader) transform(at string, t Transform) {
	r.columns(at+".columns", t.Columns)
	r.columns(at+".exclude", t.Exclude)
	if t.Columns != nil {
		r.absent(at, "cannot be used together with `columns`", "exclude")
	}
	r.columns(at+".rename", slices.Sorted(maps.Values(t.Rename)))
	for key, sql := range map[string]map[string]string{"expressions": t.Expressions, "types": t.Types} {
		r.columns(at+"."+key, slices.Sorted(maps.Keys(sql)))
		for column, text := range sql {
			r.required(at+"."+key+"."+column, strings.TrimSpace(text))
		}
	}
	if err := t.Extent.Check(); t.Extent != nil && err != nil {
		r.reportf(at+".extent", "%v", err)
	}
	r.oneOf(at+".repair", t.Repair, RepairStructure, RepairLinework, RepairNever)
	r.oneOf(at+".empty", t.Empty, EmptyKeep, EmptyQuarantine)
	within(r, at+".snap", t.Snap, 0, 1e6)
	within(r, at+".slow.vertices", t.Slow.Vertices, 1, 1e9)
	within(r, at+".slow.timeout", t.Slow.Timeout, time.Millisecond, 10*time.Minute)
}

func (r *reader) target(at string, t Target) {
	r.required(at+".table", t.Table.Name)
	within(r, at+".srid", t.SRID, 1, maxSRID)
	r.oneOf(at+".deletes", t.Deletes, DeletesSoft, DeletesHard)
	r.partition(at, t)
	r.columns(at, []string{t.ActiveColumn, t.BatchColumn})
	if longest := MaxName - len("_active"); t.Soft() && len(t.Table.Name) > longest {
		r.reportf(at+".table", "may have at most %d bytes, to leave room for the name of its _active view", longest)
	}
}

func (r *reader) database(at, address string) {
	r.required(at, address)
	// The parser's own message can quote the password.
	parsed, err := pgconn.ParseConfig(address)
	if err == nil {
		secret.AddLogin(parsed.User, parsed.Password) // which may come from PGPASSWORD or a file
	}
	if address != "" && (err != nil || spilled(parsed)) {
		r.reportf(at, "is not a usable PostgreSQL URL, such as postgres://user@host:5432/name; "+
			"check its options, and percent-encode special characters in the password")
	}
}

// spilled reports whether a part of a password was taken for a host or an option, which errors would name.
func spilled(c *pgconn.Config) bool {
	for name := range c.RuntimeParams {
		if strings.ContainsAny(name, " @") {
			return true
		}
	}
	return strings.LastIndex(c.Host, "@") > 0 && !strings.HasPrefix(c.Host, "/")
}

func (r *reader) columns(at string, names []string) {
	for i, name := range names {
		if name == "" || len(name) > MaxName || strings.ContainsRune(name, 0) {
			r.reportf(at, "%q is not a column's name, which has 1 to %d bytes", name, MaxName)
		} else if slices.Contains(names[:i], name) {
			r.reportf(at, "names the column %q twice", name)
		}
	}
}

func (r *reader) required(at, value string) {
	if value == "" {
		r.reportf(at, "is required")
	}
}

func (r *reader) absent(at, why string, keys ...string) {
	for _, key := range keys {
		if r.lines[at+"."+key] != 0 {
			r.reportf(at+"."+key, "%s", why)
		}
	}
}

func (r *reader) oneOf(at, value string, choices ...string) {
	if !slices.Contains(choices, value) {
		r.reportf(at, "must be one of %s, not %q", strings.Join(choices, ", "), value)
	}
}

func within[T cmp.Ordered](r *reader, at string, value, low, high T) {
	if low <= value && value <= high { // false for NaN
		return
	}
	r.reportf(at, "must be from %v to %v, not %v", low, high, value)
}
