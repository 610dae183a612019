// Package georefresh embeds the files at the top of the repository that an
// installed binary needs. To run georefresh from Go, see packages worker and
// starter.
package georefresh

import _ "embed" // for go:embed

// TemporalDevSettings is temporal-dev.yml, in the format of `temporal --env-file`.
//
//go:embed temporal-dev.yml
var TemporalDevSettings string
