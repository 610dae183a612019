package demo

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestTheSourcesStayBounded(t *testing.T) {
	db := testenv.NewDB(t)
	require.NoError(t, load(t.Context(), db.Pool))

	const week = 1707
	q := &quakes{}
	for round := 0; q.reported < 2*week; round++ {
		what, err := q.change(t.Context(), db.Pool, round)
		require.NoError(t, err)
		require.NotEmpty(t, what)
		_, err = q.report(t.Context(), db.Pool, 50)
		require.NoError(t, err)
	}
	require.EqualValues(t, week, db.Int("SELECT count(*) FROM quakes"))
	require.EqualValues(t, feedLength, db.Int("SELECT count(*) FROM quakes WHERE status <> 'archived'"))
	require.Equal(t, "t", db.Text("SELECT max(time) FILTER (WHERE status = 'archived') <= min(time) FILTER (WHERE status <> 'archived') FROM quakes"))

	for round := range 3*len(countyEdits) + 1 {
		what, err := counties(t.Context(), db.Pool, round)
		require.NoError(t, err)
		require.NotEmpty(t, what)
	}
	require.EqualValues(t, 3231, db.Int("SELECT count(*) FROM counties"))
	require.Zero(t, db.Int("SELECT count(*) FROM counties WHERE ST_YMin(geom) < -90"), "every swap has been mended")
}
