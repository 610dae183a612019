package relay_test

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/relay"
)

func TestNothingRunsAfterAFailure(t *testing.T) {
	var r relay.Relay
	var ran []int
	for n := range 5 {
		err := r.Pass(func() error {
			if ran = append(ran, n); n == 2 {
				return io.EOF
			}
			return nil
		})
		require.Equal(t, n > 2, err != nil)
	}
	require.ErrorIs(t, r.Wait(), io.EOF)
	require.Equal(t, []int{0, 1, 2}, ran)
}

func TestAPanicReachesTheCaller(t *testing.T) {
	var r relay.Relay
	require.NoError(t, r.Pass(func() error { panic("a bug") }))
	require.Panics(t, func() { _ = r.Wait() })
}
