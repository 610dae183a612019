// Package examples runs the configurations in examples/, as they are.
package examples

import (
	"testing"

	"github.com/georefresh/georefresh/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
