package config

import (
	"cmp"
	"slices"
	"time"
)

// Backpressure says what a pipeline gives up while it lags. It is no part of the definition.
type Backpressure struct {
	Mode string `yaml:"mode"`
	// Lag and Changes each set it off: the age of the oldest pending change, and their number. 0 means never.
	// Lag is nil for the default, which [Pipeline.LagLimit] fills in.
	Lag     *time.Duration `yaml:"lag"`
	Changes int64          `yaml:"changes"`
	// Shedding keeps one report of each Track, which is columns of the target, for Every so long.
	Track []string      `yaml:"track"`
	Every time.Duration `yaml:"every"`
}

// The modes of backpressure.
const (
	Buffer  = "buffer"
	Shed    = "shed"
	Degrade = "degrade"
)

var defaultBackpressure = Backpressure{Mode: Buffer, Changes: 100_000}

// LagLimit returns the age at which a pending change sets backpressure off, after a run at some time
// or none. By default that is a minute more than the schedule makes it wait in any case.
func (p *Pipeline) LagLimit(lastRun *time.Time) time.Duration {
	limit := time.Minute
	if !p.Follow && lastRun != nil {
		limit += p.Schedule.gapAfter(*lastRun)
	}
	return *cmp.Or(p.Backpressure.Lag, &limit)
}

// MayShed reports whether shedding is declared, and suits the definition. The one in force may be older than the file.
func (p *Pipeline) MayShed() bool { return p.Backpressure.Mode == Shed && p.againstShedding() == "" }

func (p *Pipeline) againstShedding() string {
	switch {
	case p.Target.TimeColumn == "":
		return "shed needs target.time_column, the time of each report"
	case p.Source.Capture == CaptureSnapshot:
		return "shed cannot be used with `capture: snapshot`, whose every scan would find the shed reports again"
	case p.Target.Replaces():
		return "shed cannot be used with `strategy: replace_partition`, which makes a part equal to its delivery"
	}
	return ""
}

// MayLandUnsnapped reports whether a lagging pipeline writes a repaired shape before it is snapped. Otherwise
// the shape waits: a gate would blame it for the overlaps that snapping is there to remove.
func (p *Pipeline) MayLandUnsnapped() bool {
	return p.Backpressure.Mode == Degrade && p.Transform.Snap > 0 &&
		!slices.ContainsFunc(p.Gates, func(g Gate) bool { return g.Type == GateOverlaps })
}

func (r *reader) backpressure(at string, p *Pipeline) {
	b := p.Backpressure
	r.oneOf(at+".mode", b.Mode, Buffer, Shed, Degrade)
	within(r, at+".lag", p.LagLimit(nil), 0, 520*week)
	within(r, at+".changes", b.Changes, 0, 100_000_000)
	switch {
	case b.Mode == Buffer:
		r.absent(at, "needs `mode: shed` or `mode: degrade`, since buffering has nothing to set off", "lag", "changes")
	case p.LagLimit(nil) == 0 && b.Changes == 0:
		r.reportf(at, "would never be set off; give `lag` or `changes` a value above 0")
	}
	if b.Mode != Shed {
		r.absent(at, "needs `mode: shed`", "track", "every")
		return
	}
	if r.columns(at+".track", b.Track); len(b.Track) == 0 {
		r.reportf(at+".track", "is required: the columns that say whose report a row is, such as [vehicle_id]")
	}
	if r.lines[at+".every"] == 0 {
		r.reportf(at+".every", "is required: the time for which one report of a track is enough, such as 30s")
	} else {
		within(r, at+".every", b.Every, time.Second, week)
	}
	if why := p.againstShedding(); why != "" {
		r.reportf(at+".mode", "%s", why)
	}
}
