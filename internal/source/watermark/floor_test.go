package watermark

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/pg"
)

var integer = column{Column: pg.Column{Bare: "bigint"}}

func seen(second int, newest int64, running ...string) observation {
	return observation{at: time.Unix(int64(second), 0), newest: &bound{Value: newest}, open: transactions{Running: running}}
}

func TestTheFloorWaitsForTheTransactionsThatWereOpen(t *testing.T) {
	f := floor{}.rise(integer, seen(0, 10, "a"))
	require.Nil(t, f.Bound)
	f = f.rise(integer, seen(1, 20, "a", "b"))
	require.Nil(t, f.Bound)
	f = f.rise(integer, seen(2, 30, "b", "c")) // there is never a quiet moment, and it rises all the same
	require.Equal(t, &bound{Value: 10}, f.Bound)
	f = f.rise(integer, seen(3, 30))
	require.Equal(t, &bound{Value: 30}, f.Bound)
	require.Empty(t, f.Marks)
}

func TestATransactionThatWasPreparedStillHoldsTheFloor(t *testing.T) {
	f := floor{}.rise(integer, seen(0, 10, "a"))
	f.settle(transactions{Prepared: []string{"700"}})
	require.Nil(t, f.Bound)
	f.settle(transactions{Prepared: []string{"701"}})
	require.Equal(t, &bound{Value: 10}, f.Bound)
}

func TestALongTransactionDoesNotGrowTheCheckpoint(t *testing.T) {
	var f floor
	for i := range 100 {
		f = f.rise(integer, seen(i, int64(i), "long"))
	}
	require.Len(t, f.Marks, maxMarks)
	f.settle(transactions{})
	require.Equal(t, &bound{Value: 99}, f.Bound)
}

func TestTheLookbackEndsOnceTheTableIsQuiet(t *testing.T) {
	stamp := column{Column: pg.Column{Bare: timestampTZ}, lookback: time.Minute}
	const noon = int64(43_200e6)
	f := floor{}.rise(stamp, seen(0, noon))
	require.Equal(t, noon-60e6, f.Bound.Value)
	f = f.rise(stamp, seen(59, noon))
	require.Equal(t, noon-60e6, f.Bound.Value)
	f = f.rise(stamp, seen(60, noon))
	require.Equal(t, noon, f.Bound.Value)
	f = f.rise(stamp, seen(61, noon-3600e6)) // the newest rows were deleted
	require.Equal(t, noon, f.Bound.Value)
}
