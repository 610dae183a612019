// Package faults tests that the invariants hold when workers die or freeze,
// connections break, workflows are reset, and steps run in the worst order.
//
// The judge is independent of georefresh: triggers of the tests' own record each
// version of a source row, and each write to the target.
package faults

import (
	"flag"
	"testing"

	"github.com/georefresh/georefresh/internal/testenv"
)

// atOnce is how many tests overlap. Most of their time is spent waiting for a
// heartbeat to be missed, so the limit is the server's connections and not the cores.
const atOnce = "12"

func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", atOnce); err != nil { // the command line is parsed later, and wins
		panic(err)
	}
	testenv.Main(m)
}
