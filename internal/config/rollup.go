package config

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The shapes of a grid's cells.
const (
	GridSquare  = "square"
	GridHexagon = "hexagon"
)

// The columns of a rollup whose names are fixed.
const (
	RollupGeometry = "geom"
	RollupCellI    = "cell_i"
	RollupCellJ    = "cell_j"
)

const (
	maxRollups  = 100
	maxGroups   = 24 // an index has up to 32 columns
	maxMeasures = 100
)

// Rollup is a table of totals of a pipeline's active rows. Its JSON is stored, and an edit to that fills the table anew.
type Rollup struct {
	Table    Table       `yaml:"table"    json:"table"`
	Regions  *Regions    `yaml:"regions"  json:"regions,omitempty"`
	Grid     *Grid       `yaml:"grid"     json:"grid,omitempty"`
	Time     *TimeBucket `yaml:"time"     json:"time,omitempty"`
	GroupBy  Expressions `yaml:"group_by" json:"group_by,omitempty"`
	Measures Expressions `yaml:"measures" json:"measures"`

	// The rest is for a rollup with a geometry, which is a layer. None of it is stored.
	Layer string `yaml:"layer" json:"-"`
	Serve bool   `yaml:"serve" json:"-"`
	Tiles Tiles  `yaml:"tiles" json:"-"`
	// OwnCaches is set where Tiles does not inherit the pipeline's.
	OwnCaches bool `yaml:"-" json:"-"`
}

// Regions groups rows by the polygon of another table that they lie in.
type Regions struct {
	Table    Table    `yaml:"table"    json:"table"`
	Key      string   `yaml:"key"      json:"key,omitempty"`
	Geometry string   `yaml:"geometry" json:"geometry,omitempty"`
	Where    string   `yaml:"where"    json:"where,omitempty"`
	Columns  []string `yaml:"columns"  json:"columns,omitempty"`
	// As names the rollup's column for the key.
	As string `yaml:"as" json:"as"`
}

// Grid groups rows by the cell that they lie in. Size is a cell's side, in the units of SRID.
type Grid struct {
	Shape string  `yaml:"shape" json:"shape"`
	Size  float64 `yaml:"size"  json:"size"`
	SRID  int     `yaml:"srid"  json:"srid"`
}

// TimeBucket groups rows by the period that a column's value lies in.
type TimeBucket struct {
	Column string `yaml:"column" json:"column"`
	Bucket string `yaml:"bucket" json:"bucket"`
	Zone   string `yaml:"zone"   json:"zone,omitempty"`
	// As names the rollup's column for the start of the period.
	As string `yaml:"as" json:"as"`
}

var calendarUnits = []string{"minute", "hour", "day", "week", "month", "quarter", "year"}

// Length returns the bucket as a duration, and 0 for a unit of the calendar.
func (t TimeBucket) Length() time.Duration {
	if days := wholeDays.FindStringSubmatch(t.Bucket); days != nil {
		n, _ := strconv.Atoi(days[1])
		return time.Duration(n) * 24 * time.Hour
	}
	length, _ := time.ParseDuration(t.Bucket)
	return length
}

// HasGeometry reports whether the rollup's table has the column [RollupGeometry].
func (r Rollup) HasGeometry() bool { return r.Grid != nil || r.Regions != nil }

// GroupNames returns the names of the columns that tell the rollup's rows apart.
func (r Rollup) GroupNames() (names []string) {
	if r.Regions != nil {
		names = append(names, r.Regions.As)
	}
	if r.Grid != nil {
		names = append(names, RollupCellI, RollupCellJ)
	}
	if r.Time != nil {
		names = append(names, r.Time.As)
	}
	return append(names, r.GroupBy.Names()...)
}

// ColumnNames returns the names of all its columns, in the table's order.
func (r Rollup) ColumnNames() []string {
	names := r.GroupNames()
	if r.Regions != nil {
		names = append(names, r.Regions.Columns...)
	}
	if names = append(names, r.Measures.Names()...); r.HasGeometry() {
		names = append(names, RollupGeometry)
	}
	return names
}

func (p *Pipeline) deriveRollups() {
	for _, r := range p.Rollups {
		if r.Regions != nil {
			r.Regions.As = cmp.Or(r.Regions.As, "region")
		}
		if r.Grid != nil {
			r.Grid.Shape, r.Grid.SRID = cmp.Or(r.Grid.Shape, GridSquare), cmp.Or(r.Grid.SRID, 3857)
		}
		if r.Time != nil {
			r.Time.Column, r.Time.As = cmp.Or(r.Time.Column, p.Target.TimeColumn), cmp.Or(r.Time.As, "bucket")
		}
	}
}

// rollups checks those of all pipelines. writers has the pipeline that writes each target.
func (r *reader) rollups(c *Config, writers map[Table]string) {
	for _, name := range c.Names() {
		p, at := c.Pipelines[name], "pipelines."+name+".rollups"
		if len(p.Rollups) > maxRollups {
			r.reportf(at, "may have at most %d entries", maxRollups)
			continue
		}
		for i, rollup := range p.Rollups {
			at := fmt.Sprintf("%s[%d]", at, i)
			if other, taken := writers[rollup.Table]; taken && rollup.Table.Name != "" {
				r.reportf(at+".table", "the pipeline %s writes %s already; give each rollup its own table", other, rollup.Table)
			}
			writers[rollup.Table] = name
			r.rollup(at, rollup)
		}
	}
}

func (r *reader) rollup(at string, rollup Rollup) {
	r.required(at+".table", rollup.Table.Name)
	r.columns(at, rollup.ColumnNames())
	if len(rollup.GroupBy) > maxGroups {
		r.reportf(at+".group_by", "may have at most %d entries", maxGroups)
	}
	for _, e := range rollup.GroupBy {
		r.required(at+".group_by."+e.Name, strings.TrimSpace(e.SQL))
	}
	if n := len(rollup.Measures); n < 1 || n > maxMeasures {
		r.reportf(at+".measures", "needs 1 to %d entries, such as {features: count(*)}", maxMeasures)
	}
	for _, e := range rollup.Measures {
		if _, err := ParseMeasure(e.SQL); err != nil {
			r.reportf(at+".measures."+e.Name, "%v", err)
		}
	}
	if regions := rollup.Regions; regions != nil {
		r.required(at+".regions.table", regions.Table.Name)
		if regions.Table == rollup.Table && rollup.Table.Name != "" {
			r.reportf(at+".regions.table", "is the rollup's own table")
		}
	}
	if grid := rollup.Grid; grid != nil {
		r.oneOf(at+".grid.shape", grid.Shape, GridSquare, GridHexagon)
		within(r, at+".grid.size", grid.Size, 1e-7, 1e8)
		if grid.SRID == 4326 && grid.Size > 180 {
			r.reportf(at+".grid.size", "is in degrees under srid 4326, so it may be at most 180")
		}
		within(r, at+".grid.srid", grid.SRID, 1, maxSRID)
	}
	if rollup.Time != nil {
		r.timeBucket(at+".time", *rollup.Time)
	}
}

func (r *reader) timeBucket(at string, t TimeBucket) {
	if t.Column == "" {
		r.reportf(at+".column", "is required, unless target.time_column is set")
	}
	if length := t.Length(); !slices.Contains(calendarUnits, t.Bucket) && (length < time.Second || length%time.Second != 0) {
		r.reportf(at+".bucket", "must be whole seconds, such as 15m or 7d, or one of %s, not %q", strings.Join(calendarUnits, ", "), t.Bucket)
	}
	if _, err := time.LoadLocation(t.Zone); err != nil || t.Zone == "Local" {
		r.reportf(at+".zone", "%q is not a time zone, such as Europe/London", t.Zone)
	}
}
