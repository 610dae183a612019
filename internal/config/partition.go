package config

import (
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/georefresh/georefresh/internal/period"
)

// MaxPartitions bounds the partitions of one target. A query that prunes none takes several locks for each.
// It is a variable for a test to lower.
var MaxPartitions = 4000

// Partition cuts a target by its time column. The spans of time shape no row, so an edit to them needs no backfill.
type Partition struct {
	Every    string `yaml:"every"     json:"every"`
	TimeZone string `yaml:"time_zone" json:"time_zone,omitempty"`
	// Keep is how long after its end a partition is dropped, and 0 for never.
	Keep time.Duration `yaml:"keep" json:"-"`
	// Adopt lets Keep drop the partitions that others have made too.
	Adopt bool `yaml:"adopt" json:"-"`
	// Lateness and Ahead are how far before and after its arrival a new row may be dated.
	Lateness time.Duration `yaml:"lateness" json:"-"`
	Ahead    time.Duration `yaml:"ahead"    json:"-"`
}

// UnmarshalYAML decodes over the defaults, so that an explicit zero stays zero.
func (p *Partition) UnmarshalYAML(node *yaml.Node) error {
	p.setDefaults()
	type plain Partition
	return node.Decode((*plain)(p))
}

func (p *Partition) setDefaults() { p.Lateness, p.Ahead = week, 24*time.Hour }

// IsZero reports whether the target is not partitioned.
func (p Partition) IsZero() bool { return p.Every == "" }

// Partitioned reports whether the pipeline keeps the table's partitions.
func (t Target) Partitioned() bool { return !t.Partition.IsZero() }

func (r *reader) partition(target string, t Target) {
	at, p := target+".partition", t.Partition
	if r.lines[at] == 0 {
		return
	}
	if t.TimeColumn == "" {
		r.reportf(at, "needs target.time_column, the column to partition by")
	}
	r.oneOf(at+".every", p.Every, period.Units...)
	if _, err := time.LoadLocation(p.TimeZone); err != nil || p.TimeZone == "Local" { // which differs from worker to worker
		r.reportf(at+".time_zone", "%q is not a time zone, such as Europe/London", p.TimeZone)
	}
	within(r, at+".lateness", p.Lateness, 0, 5200*week)
	within(r, at+".ahead", p.Ahead, 0, 5200*week)
	if r.lines[at+".keep"] == 0 {
		r.absent(at, "needs `keep`, since it only says what that may drop", "adopt")
		return
	}
	within(r, at+".keep", p.Keep, time.Second, 5200*week)
	if length := period.Shortest(p.Every); length > 0 && int(p.Keep/length) >= MaxPartitions {
		r.reportf(at+".keep", "would need over %d partitions; keep less, or choose a longer `every`", MaxPartitions)
	}
}
