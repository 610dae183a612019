package config

// Worker holds the settings of one worker process.
type Worker struct {
	Concurrency int `yaml:"concurrency"`
	// Listen is the address of its HTTP routes, or "" for none.
	Listen string `yaml:"listen"`
}

var defaultWorker = Worker{Concurrency: 12}

func (r *reader) worker(at string, w Worker) {
	within(r, at+".concurrency", w.Concurrency, 1, 1000)
	if w.Listen != "" && !IsListenAddress(w.Listen) {
		r.reportf(at+".listen", "must be a host and a port, such as 127.0.0.1:9090, not %q", w.Listen)
	}
}
