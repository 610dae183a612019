package config

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"reflect"
)

// Definition is the settings that shape a pipeline's rows. Its JSON is stored
// in the state schema, and so holds no secret.
type Definition struct {
	Source    Source    `json:"source"`
	Transform Transform `json:"transform"`
	Target    Target    `json:"target"`
}

// Definition returns the settings whose edit leads to a backfill.
func (p *Pipeline) Definition() Definition {
	return Definition{Source: p.Source, Transform: p.Transform, Target: p.Target}
}

// Hash identifies the definition. A setting added later must be left out of the
// JSON while it has its default, or an upgrade would backfill every pipeline.
func (d Definition) Hash() string {
	text, err := json.Marshal(d)
	if err != nil {
		panic(err) // only NaN cannot be encoded, and Load refuses it
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

// Under returns a copy of p whose rows are shaped by d in place of its own settings.
func (p *Pipeline) Under(d Definition) *Pipeline {
	copyUnstored(reflect.ValueOf(&d).Elem(), reflect.ValueOf(p.Definition()))
	if d.Target.Partitioned() && !p.Target.Partitioned() { // or else every row would be late
		d.Target.Partition.setDefaults()
	}

	under := *p
	under.Source, under.Transform, under.Target = d.Source, d.Transform, d.Target
	return &under
}

// copyUnstored copies the fields that a definition's JSON leaves out, at any depth.
func copyUnstored(to, from reflect.Value) {
	for i := range to.NumField() {
		if field := to.Type().Field(i); field.Tag.Get("json") == "-" {
			to.Field(i).Set(from.Field(i))
		} else if field.Type.Kind() == reflect.Struct {
			copyUnstored(to.Field(i), from.Field(i))
		}
	}
}
