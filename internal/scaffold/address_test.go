package scaffold

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMayHoldPassword(t *testing.T) {
	for address, want := range map[string]bool{
		"postgres://me@db:5432/gis?sslmode=require": false,
		"postgres://db:5432,other:5432/gis":         false,
		"host=db user=me":                           false,
		"postgres://me:secret@db/gis":               true,
		"postgresql://me:s@cret@a:1,b:2/gis":        true,
		"postgres://me@db/gis?password=secret":      true,
		"postgres://me@db/gis?pass%77ord=secret":    true,
		"postgres://me@db/gis?sslpassword=secret":   true,
		"host=db password='100% secret'":            true,
	} {
		assert.Equal(t, want, mayHoldPassword(address), address)
	}
}
