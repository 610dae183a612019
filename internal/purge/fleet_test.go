package purge

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/tile"
)

// These tests run on synctest's clock.

// counter is a server that counts its purges of each tile. A coarse one counts as the zero tile at zoom -1.
type counter struct {
	pace  *pace
	mu    sync.Mutex
	got   map[tile.Tile]int
	fail  func(tile.Tile) error
	exact bool // it has no way to get coarser
}

var coarse = tile.Tile{Z: -1}

func newCounter(r config.Rate) *counter {
	return &counter{pace: newPace(r), got: map[tile.Tile]int{}, fail: func(tile.Tile) error { return nil }}
}

func (c *counter) plan(req Request, limit int64) (plan, error) {
	if !c.exact && !listable(req.Tiles, 1, limit) {
		return inOrder(c.pace, c.purge(0, coarse)), nil
	}
	return plan{eachTile(req.Tiles, deepestZoom, []int{0}, c.purge), c.pace, connections}, nil
}

func (c *counter) purge(_ int, t tile.Tile) step {
	return step{1, func(context.Context) error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if err := c.fail(t); err != nil {
			return err
		}
		c.got[t]++
		return nil
	}}
}

func (c *counter) total() (n int) {
	for _, times := range c.got {
		n += times
	}
	return n
}

var hundredASecond = config.Cache{Rate: 100, MaxTiles: 6000}

func within10s(t *testing.T, c Cache, req Request) error {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	return c.Purge(ctx, req)
}

func TestAPurgeKeepsToItsRateAndResumes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, start := newCounter(100), time.Now()
		cache, req := newFleet(hundredASecond, server), world(6)
		for range 5 {
			require.ErrorIs(t, within10s(t, cache, req), context.DeadlineExceeded)
		}
		require.NoError(t, within10s(t, cache, req))
		assert.Len(t, server.got, 5461)
		assert.Equal(t, 5461, server.total())
		assert.InDelta(t, 54, time.Since(start).Seconds(), 1)

		require.ErrorIs(t, within10s(t, cache, req), context.DeadlineExceeded, "a finished purge can be asked for again")
	})
}

func TestAPurgeThatKeepsGrowingGetsCoarser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newCounter(100)
		cache, req := newFleet(hundredASecond, server), world(6)
		require.Error(t, within10s(t, cache, req))
		req.Batch++
		require.NoError(t, within10s(t, cache, req))
		assert.Equal(t, 1, server.got[coarse])

		require.NoError(t, within10s(t, cache, world(4)))
		assert.Equal(t, 1, server.got[coarse], "once it has caught up it is exact again")
	})
}

func TestASlowCacheKeepsUpWithTenPurgesASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, req, delivered := newCounter(5.0/60), pointAt(10, 50), 0
		server.exact = true
		cache := newFleet(config.Cache{Rate: 5.0 / 60, MaxTiles: 5}, server)
		for range 6000 {
			req.Batch++
			if err := within10s(t, cache, req); err == nil {
				delivered++
			} else {
				require.ErrorAs(t, err, new(*RetryAfterError))
			}
			time.Sleep(100 * time.Millisecond)
		}
		assert.InDelta(t, 50, server.total(), 3, "ten minutes of its rate")
		assert.Equal(t, 3*delivered, server.total(), "none of it goes to a purge that is not finished")
	})
}

func TestAFailedReplicaAloneGetsTheRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		up, down, errDown := newCounter(100), newCounter(100), errors.New("down")
		down.fail = func(t tile.Tile) error { return map[bool]error{true: errDown}[t == tile.Tile{Z: 3, X: 5, Y: 5}] }
		cache, req := newFleet(hundredASecond, down, up), world(4)
		require.ErrorIs(t, within10s(t, cache, req), errDown)
		assert.Len(t, up.got, 341)

		second := pointAt(10, 50)
		second.Again = true
		require.NoError(t, within10s(t, cache, second))

		down.fail = up.fail
		require.NoError(t, within10s(t, cache, req))
		assert.Len(t, down.got, 341)
		assert.Equal(t, 341+3, up.total())
	})
}

func TestABusyClientDoesNotStarveAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		large := newPace(10)
		small := &pace{bucket: large.bucket}
		later, ok := errors.AsType[*RetryAfterError](large.take(t.Context(), 256))
		require.True(t, ok)
		for end := time.Now().Add(later.Wait); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
			_ = small.take(t.Context(), 10)
		}
		require.NoError(t, large.take(t.Context(), 256))
	})
}
