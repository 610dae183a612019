package config

// Push opens POST /ingest/NAME on `georefresh serve`.
type Push struct {
	Token Secret `yaml:"token"`
}

func (p *Push) derive() {}

func (r *reader) push(at string, p Push) {
	r.required(at+".token", string(p.Token))
}
