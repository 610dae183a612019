package config

import "time"

// Worker holds the settings of one worker process.
type Worker struct {
	Concurrency int `yaml:"concurrency"`
	// Connections bounds those to each database, unless it is 0. Concurrency is lowered to fit.
	Connections int `yaml:"connections"`
	// Grace is how long the steps under way get to finish when the worker stops.
	Grace time.Duration `yaml:"grace"`
	// Listen is the address of its HTTP routes, or "" for none.
	Listen string `yaml:"listen"`
}

var defaultWorker = Worker{Concurrency: 12, Grace: 10 * time.Second}

func (r *reader) worker(at string, w Worker) {
	within(r, at+".concurrency", w.Concurrency, 1, 1000)
	within(r, at+".grace", w.Grace, 0, 24*time.Hour)
	if w.Listen != "" && !IsListenAddress(w.Listen) {
		r.reportf(at+".listen", "must be a host and a port, such as 127.0.0.1:9090, not %q", w.Listen)
	}
}
