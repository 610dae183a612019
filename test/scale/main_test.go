// Package scale tests that cost follows the change, and that a large backlog
// needs no more history or memory than a small one.
package scale

import (
	"testing"

	"github.com/georefresh/georefresh/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const createT = `
	CREATE TABLE t (id bigint PRIMARY KEY, name text, geom geometry(Point, 4326), updated_at timestamptz NOT NULL DEFAULT now());
	CREATE FUNCTION spot(i bigint) RETURNS geometry RETURN ST_Point(i % 3400 / 10.0 - 170, i / 3400 % 1600 / 10.0 - 80, 4326)`
