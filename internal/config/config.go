// Package config reads the YAML file, checks it and fills in the defaults.
package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Config is a checked configuration file.
type Config struct {
	Database  string               `yaml:"database"`
	TaskQueue string               `yaml:"task_queue"`
	Worker    Worker               `yaml:"worker"`
	Serve     Serve                `yaml:"serve"`
	Notify    []Channel            `yaml:"notify"`
	Pipelines map[string]*Pipeline `yaml:"pipelines"`

	// Path and Modified say which file this is, and when it was last written.
	Path     string    `yaml:"-"`
	Modified time.Time `yaml:"-"`

	served map[string]Layer `yaml:"-"`
}

// Pipeline keeps one target in step with one source.
type Pipeline struct {
	Name      string        `yaml:"-"`
	Source    Source        `yaml:"source"`
	Transform Transform     `yaml:"transform"`
	Target    Target        `yaml:"target"`
	Batch     Batch         `yaml:"batch"`
	Backfill  Backfill      `yaml:"backfill"`
	Hold      Hold          `yaml:"hold"`
	Gates     []Gate        `yaml:"gates"`
	Rollups   []Rollup      `yaml:"rollups"`
	Reindex   string        `yaml:"reindex"`
	Retention time.Duration `yaml:"retention"`
	Schedule  Schedule      `yaml:"schedule"`
	Verify    Verify        `yaml:"verify"`
	Maintain  Maintain      `yaml:"maintain"`
	Follow    bool          `yaml:"follow"` // the schedule's runs follow the source
	Tiles     Tiles         `yaml:"tiles"`
	SLA       SLA           `yaml:"sla"`

	Backpressure Backpressure `yaml:"backpressure"`

	// Upstream names the pipelines that write what this one reads: those that the file lists, and those that its tables give away.
	Upstream []string `yaml:"upstream"`

	// OnSchemaChange says what becomes of a column that the source gains.
	OnSchemaChange string `yaml:"on_schema_change"`
	// KeepVersions says whether a batch saves the rows that it replaces, which a rollback needs.
	KeepVersions bool `yaml:"keep_versions"`
}

// The values that the keys with a fixed set of choices take.
const (
	SchemaAsk = "ask"
	SchemaAdd = "add"

	DeletesSoft = "soft"
	DeletesHard = "hard"

	RepairStructure = "structure"
	RepairLinework  = "linework"
	RepairNever     = "never"

	EmptyKeep       = "keep"
	EmptyQuarantine = "quarantine"

	ReindexAuto   = "auto"
	ReindexAlways = "always"
	ReindexNever  = "never"
)

// Transform says how a source row becomes a target row.
type Transform struct {
	Columns     []string          `yaml:"columns"     json:"columns,omitempty"`
	Exclude     []string          `yaml:"exclude"     json:"exclude,omitempty"`
	Rename      map[string]string `yaml:"rename"      json:"rename,omitempty"`
	Expressions map[string]string `yaml:"expressions" json:"expressions,omitempty"`
	Types       map[string]string `yaml:"types"       json:"types,omitempty"`
	Extent      Box               `yaml:"extent"      json:"extent,omitempty"`
	Repair      string            `yaml:"repair"      json:"repair"`
	Empty       string            `yaml:"empty"       json:"empty"`
	Snap        float64           `yaml:"snap"        json:"snap,omitempty"`
	Slow        Slow              `yaml:"slow"        json:"-"`
}

// Slow sets which shapes take the slow path, and how long each may take there.
type Slow struct {
	Vertices int           `yaml:"vertices"`
	Timeout  time.Duration `yaml:"timeout"`
}

// Target is the table that a pipeline writes.
type Target struct {
	Table        Table  `yaml:"table"         json:"table"`
	SRID         int    `yaml:"srid"          json:"srid"`
	Deletes      string `yaml:"deletes"       json:"deletes"`
	ActiveColumn string `yaml:"active_column" json:"active_column"`
	BatchColumn  string `yaml:"batch_column"  json:"batch_column"`

	// Strategy is "" for a merge. ReplaceBy is the column whose values are the parts that a file replaces.
	Strategy     string        `yaml:"strategy"      json:"strategy,omitempty"`
	ReplaceBy    string        `yaml:"replace_by"    json:"replace_by,omitempty"`
	ReplaceLimit int           `yaml:"replace_limit" json:"-"`
	ExpireAfter  time.Duration `yaml:"expire_after"  json:"expire_after,omitempty"`

	History          Table         `yaml:"history"           json:"history,omitzero"`
	HistoryRetention time.Duration `yaml:"history_retention" json:"-"` // 0: for ever

	// TimeColumn says when a row was true. Expiry, partitions and shedding go by it.
	TimeColumn string `yaml:"time_column" json:"time_column,omitempty"`

	Partition Partition `yaml:"partition" json:"partition,omitzero"`
}

// Soft reports whether a deleted row stays in the table, flagged.
func (t Target) Soft() bool { return t.Deletes == DeletesSoft }

// Batch bounds one batch.
type Batch struct {
	Rows  int   `yaml:"rows"`
	Bytes Bytes `yaml:"bytes"`
}

// Backfill tunes a backfill.
type Backfill struct {
	Parallel int `yaml:"parallel"`
}

// Verify says when a pipeline is verified unasked.
type Verify struct {
	Schedule Schedule `yaml:"schedule"`
	Repair   bool     `yaml:"repair"`
}

// Hold says which deletes wait for approval: those of over Share of a layer
// that has at least MinRows.
type Hold struct {
	Share   float64 `yaml:"share"`
	MinRows int64   `yaml:"min_rows"`
}

// Exceeds reports whether deleting so many of a layer's rows needs approval.
func (h Hold) Exceeds(deletes, rows int64) bool {
	return h.Share < 1 && rows >= h.MinRows && float64(deletes) > h.Share*float64(rows)
}

// Names returns the pipelines' names in order.
func (c *Config) Names() []string { return slices.Sorted(maps.Keys(c.Pipelines)) }

// Pipeline returns the pipeline of that name.
func (c *Config) Pipeline(name string) (*Pipeline, error) {
	if p, ok := c.Pipelines[name]; ok {
		return p, nil
	}
	return nil, &Error{Path: c.Path, Problems: []Problem{{
		Text: fmt.Sprintf("there is no pipeline %q; the file has %s", name, strings.Join(c.Names(), ", ")),
	}}}
}
