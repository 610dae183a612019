package push

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/record"
	"github.com/georefresh/georefresh/internal/source"
)

func TestADeleteKeepsTheContentByWhichItMayBeKeyed(t *testing.T) {
	const feature = `{"type":"Feature","properties":{"name":"a","_deleted":true},"geometry":{"type":"Point","coordinates":[1,2]}}`
	in := Queue{source.Env{Pipeline: &config.Pipeline{}}}.input("the body", []byte(feature))
	var got record.Record
	require.NoError(t, read(t.Context(), in, func(r record.Record) error { got = r; return nil }))
	require.True(t, got.Delete)
	require.NotEmpty(t, got.Geometry)
}
