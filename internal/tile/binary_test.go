package tile

import (
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func marshal(t testing.TB, s *Set) []byte {
	t.Helper()
	data, err := s.MarshalBinary()
	require.NoError(t, err)
	return data
}

func TestRoundTrip(t *testing.T) {
	all := NewSet(usual)
	all.AddAll()
	sets := []*Set{NewSet(usual), all}
	for seed := range uint64(100) {
		grid, shapes := randomCase(seed)
		sets = append(sets, setOf(grid, shapes...))
	}
	for _, want := range sets {
		var got Set
		require.NoError(t, got.UnmarshalBinary(marshal(t, want)))
		require.Equal(t, want.Grid(), got.Grid())
		require.Equal(t, want.All(), got.All())
		require.Equal(t, want.Bounds(), got.Bounds())
		require.Equal(t, want.Count(), got.Count())
		require.Equal(t, names(want, 5), names(&got, 5))

		got.Add(pointAt(3, 4))
		want.Add(pointAt(3, 4))
		require.Equal(t, marshal(t, want), marshal(t, &got))
	}
}

// Purges that are pending during an upgrade were stored by the version before.
func TestFormatIsStable(t *testing.T) {
	const stored = "0101030040000302402400000000000040490000000000004024000000000000404900000000000008200132e0962c"
	s := setOf(Grid{MinZoom: 1, MaxZoom: 3, Buffer: 64}, pointAt(10, 50))
	assert.Equal(t, stored, hex.EncodeToString(marshal(t, s)))
}

func TestCorruptInput(t *testing.T) {
	s := setOf(usual, pointAt(10, 50))
	good := marshal(t, s)
	for i := range good {
		require.Error(t, s.UnmarshalBinary(good[:i]))
		flipped := slices.Clone(good)
		flipped[i] ^= 0x10
		require.Error(t, s.UnmarshalBinary(flipped))
	}
	require.Error(t, s.UnmarshalBinary(append(slices.Clone(good), 0)))
	require.ErrorContains(t, s.UnmarshalBinary([]byte{2}), "format 2")
	assert.Equal(t, good, marshal(t, s), "an error leaves the set alone")
}

// The checksum is made right, so that the input reaches the checks behind it.
func FuzzUnmarshalBinary(f *testing.F) {
	good := marshal(f, setOf(Grid{MaxZoom: 4}, pointAt(10, 50)))
	good = good[:len(good)-crc32.Size]
	for i := range good {
		f.Add(good[:i])
		f.Add(slices.Concat(good[:i], []byte{0xff}, good[i+1:]))
		f.Add(slices.Concat(good[:i], []byte{0xaa}, good[i:]))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var s Set
		if s.UnmarshalBinary(binary.BigEndian.AppendUint32(slices.Clone(body), crc32.ChecksumIEEE(body))) == nil {
			s.Add(pointAt(3, 4))
			require.True(t, s.Contains(tileAt(s.Grid().MaxZoom, 3, 4)))
			require.GreaterOrEqual(t, s.Count(), int64(0))
			require.NoError(t, new(Set).UnmarshalBinary(marshal(t, &s)))
		}
	})
}
