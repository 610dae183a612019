package config

import (
	"cmp"
	"time"

	"github.com/robfig/cron/v3"
)

// SLA has the limits that alerts hold a pipeline to. Nil means the default, and 0 no limit.
type SLA struct {
	Lag       *time.Duration `yaml:"lag"`
	RunEvery  *time.Duration `yaml:"run_every"`
	FileEvery *time.Duration `yaml:"file_every"`
}

// Limits is an [SLA] with its defaults filled in.
type Limits struct{ Lag, RunEvery, FileEvery time.Duration }

// Limits returns the limits in force after a run at some time. That matters to a
// cron line, which may rest overnight.
func (p *Pipeline) Limits(lastRun time.Time) Limits {
	var scheduled time.Duration
	if gap := p.Schedule.gapAfter(lastRun); gap > 0 {
		if p.Follow {
			gap = max(gap, p.Source.ScanEvery)
		}
		scheduled = gap + gap/4 + 10*time.Minute // a run takes time
	}
	runEvery := *cmp.Or(p.SLA.RunEvery, &scheduled)
	return Limits{Lag: *cmp.Or(p.SLA.Lag, &runEvery), RunEvery: runEvery, FileEvery: *cmp.Or(p.SLA.FileEvery, new(time.Duration))}
}

// gapAfter returns the time from a run to the next, or 0 if none will come.
func (s Schedule) gapAfter(run time.Time) time.Duration {
	if s.Cron == "" {
		return s.Every
	}
	line, err := cron.ParseStandard("CRON_TZ=" + cmp.Or(s.TimeZone, "UTC") + " " + s.Cron)
	if err != nil {
		return 0
	}
	// By the database's clock, a run may seem to have begun before it was due.
	return max(line.Next(run.Add(30*time.Second)).Sub(run), 0)
}

func (r *reader) sla(at string, p *Pipeline) {
	for key, limit := range map[string]*time.Duration{"lag": p.SLA.Lag, "run_every": p.SLA.RunEvery, "file_every": p.SLA.FileEvery} {
		if limit != nil {
			within(r, at+"."+key, *limit, 0, 520*week)
		}
	}
	if p.Source.Capture != CaptureFiles {
		r.absent(at, "needs a source with `files`", "file_every")
	}
}
