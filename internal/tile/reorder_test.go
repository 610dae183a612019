package tile

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/georefresh/georefresh/internal/testenv"
)

// spiky is a polygon but for its first vertex.
const spiky = `POLYGON((%[1]s,-72.359 58.578,-72.157 58.713,-71.84 58.441,-71.542 58.682,-71.704 58.302,-71.209 58.444,
	-71.235 58.307,-71.408 58.203,-71.547 58.153,-71.647 58.129,-71.496 57.953,-71.587 57.791,-71.84 57.82,-71.989 57.961,
	-72.114 58.004,-72.112 58.099,-72.492 58.091,-72.793 58.203,-72.599 58.333,%[1]s))`

// reordering swaps the two pieces of a polygon in tile 10/307/305, which no changed edge touches.
func reordering(t *testing.T) change {
	return change{parse(t, fmt.Sprintf(spiky, "-72.137 58.317")), parse(t, fmt.Sprintf(spiky, "-72.011 58.36"))}
}

func TestReorderedPiecesAreNotMissed(t *testing.T) {
	v := newJudge(t, testenv.NewDB(t)).try(Grid{MaxZoom: 10, Buffer: 64}, reordering(t))
	assert.Empty(t, v.missed)
	assert.Less(t, v.dirty, v.whole)
}
