package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
)

func TestAMistakeQuotesNoSecret(t *testing.T) {
	const pipelines = "\npipelines: {p: {source: {table: t}, target: {table: live.t}}}"
	for i, text := range []string{
		"database: postgres://u:MARK@db:port/gis" + pipelines,
		"database: postgres://u:%zzMARK@db/gis" + pipelines,
		"database: host=db password=a MARK dbname=gis" + pipelines,
		"database: host=db password='MARK" + pipelines,
		"postgres://u:MARK@db/gis: 1" + pipelines,
		"database: !!int postgres://u:MARK@db/gis" + pipelines,
		minimal + "serve: {token: *MARK}",
		minimal + "serve: {token: !!int MARK}",
		minimal + "serve: {token:MARK}",
		minimal + "serve: {listen: '${SOME_URL}'}",
		minimal + "serve: {origins: ['https://u:MARK@example.com']}",
		minimal + "    reindex: ${SOME_TOKEN}",
		minimal + "    tiles: {purge: [{type: webhook, url: 'http://h/', headers: {Authorization:Bearer MARK}}]}",
		minimal + "    tiles: {purge: [{type: webhook, url: 'ftp://h/?token=MARK'}]}",
		minimal + "    tiles: {public_url: 'http://h/{q}?key=MARK'}",
	} {
		marker := fmt.Sprintf("Marker%02d", i) // a new one, which no earlier case has made known
		t.Setenv("SOME_TOKEN", marker)
		t.Setenv("SOME_URL", "host=db password="+marker)
		_, err := config.Parse("georefresh.yml", []byte(strings.ReplaceAll(text, "MARK", marker)))
		require.Error(t, err, text)
		assert.NotContains(t, err.Error(), marker, text)
	}
}
