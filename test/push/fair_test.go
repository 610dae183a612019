package push

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
)

func TestABurstLeavesTurnsToOtherPipelines(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Configure(`
p: {source: &pushed {push: {token: "${PUSH_TOKEN}"}}, target: {table: p}}
quiet: {source: *pushed, target: {table: quiet}}`)
	url, _ := r.ServeAt(r.ConfigFile, nil)
	s := scene{r, url}
	s.accepts(feature(1, "first"))

	lock, err := r.Pool.Begin(t.Context())
	require.NoError(t, err)
	defer lock.Rollback(t.Context())
	_, err = lock.Exec(t.Context(), "SELECT FROM georefresh.push FOR UPDATE")
	require.NoError(t, err)
	var burst sync.WaitGroup
	for id := range 12 {
		burst.Go(func() { s.post(feature(id, "one of many")) })
	}
	waiting := func() int64 {
		return r.Int("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'")
	}
	r.Eventually("the burst is under way", func() bool { return waiting() >= 4 })

	assert.Equal(t, http.StatusAccepted, s.send(http.MethodPost, "quiet", strings.NewReader(feature(1, "alone"))).status)
	assert.EqualValues(t, 4, waiting(), "the burst has half of the turns, and a connection for each")
	require.NoError(t, lock.Rollback(t.Context()))
	burst.Wait()
}
