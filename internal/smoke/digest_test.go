package smoke

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestADigestGoesByFeatures(t *testing.T) {
	db := testenv.NewDB(t)
	render := func(rows string) []byte {
		var tile []byte
		require.NoError(t, db.Pool.QueryRow(t.Context(),
			"SELECT ST_AsMVT(r) FROM (SELECT name, n, ST_Point(x, 1) AS geom FROM (VALUES "+rows+") v (name, n, x)) r").Scan(&tile))
		return tile
	}
	tile := render("('a', 1, 5), ('b', 2, 6)")
	reordered := render("('b', 2, 6), ('a', 1, 5)")
	require.NotEqual(t, tile, reordered)
	require.Equal(t, digest(tile), digest(reordered))

	for _, other := range []string{"('a', 1, 5)", "('b', 1, 5), ('a', 2, 6)", "('a', 1, 5), ('b', 2, 7)", "('a', 1, 5), ('b', NULL, 6)"} {
		require.NotEqual(t, digest(tile), digest(render(other)), other)
	}
	for n := range len(tile) {
		require.NotEqual(t, digest(tile), digest(tile[:n]), "cut off at %d", n)
	}
	require.NotEqual(t, digest([]byte("\x89PNG one")), digest([]byte("\x89PNG two")))
}
