package gates

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
)

func TestAWorkerTellsOfAHoldAndItsEnd(t *testing.T) {
	f := loaded(t, "gates: ["+extentGate+"]")
	type message struct{ Event, Detail string }
	got := make(chan message, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var m message
		_ = json.NewDecoder(r.Body).Decode(&m)
		got <- m
	}))
	defer hook.Close()
	next := func() (m message) {
		select {
		case m = <-got:
		case <-time.After(rig.Patience):
		}
		return m
	}
	text, err := os.ReadFile(f.ConfigFile)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(f.ConfigFile+".new", fmt.Appendf(text, "notify: [{type: webhook, url: %q}]\n", hook.URL), 0o600))
	require.NoError(t, os.Rename(f.ConfigFile+".new", f.ConfigFile))

	f.Exec("UPDATE t SET geom = cell(5000, 5001) WHERE id = 1")
	f.held()
	require.Equal(t, message{"held", "gate extent: the geometry leaves the extent 0, 0, 1, 1 (1 row: 1)"}, next())
	f.held()
	f.Exec("UPDATE t SET geom = cell(1, 2) WHERE id = 1")
	f.Refresh("p")
	require.Equal(t, "recovered", next().Event)
}
