package config

import "time"

// Backpressure says what a pipeline gives up while it lags. It is no part of the definition.
type Backpressure struct {
	Mode string `yaml:"mode"`
	// Lag and Changes each set it off: the age of the oldest pending change, and their number. 0 means never.
	Lag     time.Duration `yaml:"lag"`
	Changes int64         `yaml:"changes"`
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

var defaultBackpressure = Backpressure{Mode: Buffer, Lag: time.Minute, Changes: 100_000}

func (r *reader) backpressure(at string, p *Pipeline) {
	b := p.Backpressure
	r.oneOf(at+".mode", b.Mode, Buffer, Shed, Degrade)
	within(r, at+".lag", b.Lag, 0, 520*week)
	within(r, at+".changes", b.Changes, 0, 100_000_000)
	switch {
	case b.Mode == Buffer:
		r.absent(at, "needs `mode: shed` or `mode: degrade`, since buffering has nothing to set off", "lag", "changes")
	case b.Lag == 0 && b.Changes == 0:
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
	if p.Target.TimeColumn == "" {
		r.reportf(at+".mode", "shed needs target.time_column, the time of each report")
	}
}
