package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestChains(t *testing.T) {
	c, err := Parse("georefresh.yml", []byte(`
database: postgres://writer@db/gis
pipelines:
  z:         {source: {table: raw}, target: {table: z}}
  left:      {source: {table: public.z, database: "postgres://reader@db:5432/gis"}, target: {table: live.left}}
  right:     {source: {table: z_active}, target: {table: live.right}, schedule: 1h}
  both:      {source: {table: joined, watch: [{table: live.right}, {table: live.left}]}, target: {table: live.both}}
  told:      {source: {query: SELECT 1, key: [id], capture: snapshot}, target: {table: live.told}, upstream: [right]}
  elsewhere: {source: {table: z, database: "postgres://db/other"}, target: {table: live.elsewhere}}
  namesake:  {source: {table: other.z}, target: {table: live.namesake}}
  zones:     {source: {table: raw}, target: {table: live.zones, history: live.past}}
  counted:   {source: {table: raw}, target: {table: c}, rollups: [{table: totals, regions: {table: live.zones}, measures: {n: count(*)}}]}
  report:    {source: {table: joined, watch: [{table: totals}]}, target: {table: live.report}}
  audit:     {source: {table: live.past}, target: {table: live.audit}}
  ping:      {source: {table: pong}, target: {table: ping}}
  pong:      {source: {table: ping}, target: {table: pong}}`))
	require.NoError(t, err)

	assert.Equal(t, []string{"left", "right"}, c.Downstream("z"))
	assert.Equal(t, []string{"left", "right"}, c.Upstream("both"))
	assert.Equal(t, []string{"z", "left", "right"}, c.Before("both"))
	assert.Equal(t, []string{"left", "right", "both", "told"}, c.After("z", false))
	assert.Equal(t, []string{"left", "both"}, c.After("z", true))
	assert.Equal(t, []string{"audit", "counted", "report"}, c.After("zones", false))
	assert.False(t, c.Pipelines["counted"].Source.Chained)
	assert.Empty(t, c.Before("elsewhere"))
	assert.Empty(t, c.Before("unknown"))
	assert.Equal(t, []string{"pong"}, c.Before("ping"))

	_, err = Parse("georefresh.yml", []byte("{database: 'postgres://db/gis', pipelines: {p: {source: {table: t}, target: {table: u}, upstream: [q]}}}"))
	assert.ErrorContains(t, err, `"q" is not another pipeline`)
}
