package serve

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAChangeDropsItsTilesAndNoOthers(t *testing.T) {
	f := setup(t, cities, "tiles: {properties: [name]}")
	servers := []site{f.serve(), f.serve()}
	for _, s := range servers {
		assert.Equal(t, []string{"Paris"}, f.names(s.tile(paris)))
		assert.False(t, s.tile(lima).hit())
		assert.True(t, s.tile(paris).hit())
	}
	c := servers[0].dial()
	c.ask(`{"layer":"p","bbox":[-180,-90,180,90],"minzoom":10,"maxzoom":10}`)

	batch := f.rename(1, "Lutetia")
	assert.Equal(t, []string{paris.String()}, c.through(batch).Tiles)
	for _, s := range servers {
		changed, other := s.tile(paris), s.tile(lima)
		assert.Equal(t, []string{"Lutetia"}, f.names(changed))
		assert.True(t, other.hit())
		assert.Equal(t, batch, changed.batch())
		assert.Equal(t, batch, other.batch())
		assert.Equal(t, batch, s.describe().Georefresh.Batch)
		assert.EqualValues(t, 1, s.metric("georefresh_cache_purges_total"))
	}

	batch = f.change("UPDATE t SET note = 'not in the tiles'")
	for _, s := range servers {
		kept := s.tile(paris)
		assert.True(t, kept.hit())
		assert.Equal(t, batch, kept.batch())
	}
}
