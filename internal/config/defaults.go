package config

import (
	"time"

	"go.yaml.in/yaml/v3"
)

const week = 7 * 24 * time.Hour

// UnmarshalYAML decodes over the defaults, so that an explicit zero stays zero.
func (p *Pipeline) UnmarshalYAML(node *yaml.Node) error {
	*p = Pipeline{
		Source:    Source{Capture: CaptureTrigger, ScanEvery: time.Minute},
		Transform: Transform{Repair: RepairStructure, Empty: EmptyKeep, Slow: Slow{Vertices: 50_000, Timeout: 2 * time.Minute}},
		Target:    Target{SRID: 4326, Deletes: DeletesSoft, ActiveColumn: "is_active", BatchColumn: "batch_id"},
		Batch:     Batch{Rows: 10_000, Bytes: 64e6},
		Backfill:  Backfill{Parallel: 4},
		Hold:      Hold{Share: 0.5, MinRows: 1000},
		Reindex:   ReindexAuto,
		Retention: week,
		Maintain:  Maintain{Budget: 10 * time.Minute},
		Tiles:     Tiles{MaxZoom: 14, Buffer: 64, Dirty: DirtyExact},

		Backpressure:   defaultBackpressure,
		OnSchemaChange: SchemaAsk,
		KeepVersions:   true,
	}
	type plain Pipeline
	return node.Decode((*plain)(p))
}

func defaultConfig(path string) *Config {
	return &Config{Path: path, TaskQueue: "georefresh", Worker: defaultWorker, Serve: defaultServe}
}

// derive fills in the defaults that depend on other settings.
func (c *Config) derive(folder string) {
	c.deriveChannels()
	for name, p := range c.Pipelines {
		p.Name = name
		p.deriveStrategy()
		p.Source.derive(folder, c.Database)
		if p.Follow && p.Schedule.IsZero() {
			p.Schedule.Every = time.Minute
		}
		p.Schedule.Follow = p.Follow
		p.Tiles.derive(folder, p.Follow)
		p.noticeLogins()
		p.deriveGates()
		p.deriveRollups()
	}
	c.deriveChains()
}
