package preview

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestKeySetRemembersUpToItsLimit(t *testing.T) {
	const room = 100_000
	keys := newKeySet(room)
	for i := range room {
		keys.add(strconv.Itoa(i), i%2 == 0)
	}
	require.False(t, keys.overflowed)
	keys.add(strconv.Itoa(room), true)
	require.True(t, keys.overflowed)

	for i := range 2 * room {
		key := strconv.Itoa(i)
		require.Equal(t, i < room, keys.has(key))
		require.Equal(t, i < room && i%2 == 0, keys.written(key))
	}
}
