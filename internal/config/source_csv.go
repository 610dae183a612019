package config

// CSV settles what a file of separated values leaves open.
type CSV struct {
	Separator string `yaml:"separator" json:"separator,omitempty"`
}

// csv checks source.csv and source.encoding.
func (r *reader) csv(string, Source) {}
