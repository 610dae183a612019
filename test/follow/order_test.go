package follow

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestACacheHoldsUpOnlyThoseInFrontOfIt(t *testing.T) {
	t.Parallel()
	for mode, status := range map[string]int{"refreshing": http.StatusServiceUnavailable, "following": http.StatusForbidden} {
		t.Run(mode, func(t *testing.T) {
			f := setup(t, byTrigger)
			inner, outer, apart := f.newCache("inner", nil), f.newCache("outer", nil), f.newCache("apart", nil)
			f.configure(fmt.Sprintf("tiles: {maxzoom: 2, purge: [%s, %s, %s]}", inner.yaml(""), outer.yaml("after: [inner]"), apart.yaml("")))
			require.Zero(t, f.Refresh(f.name).PurgesPending)
			require.Equal(t, 1, outer.got(1))

			inner.set(func() { inner.status = status })
			if mode == "following" {
				f.Follow(f.name)
			}
			for batch := int64(2); batch <= 3; batch++ {
				f.rename(1, fmt.Sprint(batch))
				if mode == "refreshing" {
					require.Equal(t, 2*(batch-1), f.Refresh(f.name).PurgesPending)
				}
				f.Eventually("the cache apart is purged", func() bool { return apart.got(batch) > 0 })
			}
			require.Zero(t, outer.got(2))

			inner.set(func() { inner.status = 0 })
			f.Eventually("the stack is purged", func() bool { return outer.got(3) > 0 })
			require.Equal(t, []int{1, 1, 1}, []int{inner.got(2), inner.got(3), outer.got(2)})
		})
	}
}

func TestARepurgeComesLaterAndPassesOutward(t *testing.T) {
	f := setup(t, byTrigger)
	inner, outer := f.newCache("inner", nil), f.newCache("outer", nil)
	configure := func(repurge string) {
		f.configure(fmt.Sprintf("tiles: {maxzoom: 2, purge: [%s, %s]}", inner.yaml("repurge: "+repurge), outer.yaml("after: [inner]")))
	}
	configure("1s")
	require.Zero(t, f.Refresh(f.name).PurgesPending)
	f.Eventually("both are purged twice, with no further run", func() bool { return outer.got(1) >= 2 })
	require.Equal(t, 2, inner.got(1))

	configure("1h")
	f.rename(1, "new")
	require.Zero(t, f.Refresh(f.name).PurgesPending)
	f.Refresh(f.name)
	require.Equal(t, []int{1, 1}, []int{inner.got(2), outer.got(2)})
	f.Exec("UPDATE georefresh.consumer SET due_at = now()")
	f.Refresh(f.name)
	require.Equal(t, []int{2, 2}, []int{inner.got(2), outer.got(2)})
}

func TestARepurgeThatRetentionOvertakesIsNotLost(t *testing.T) {
	f := setup(t, byTrigger)
	c := f.newCache("c", nil)
	f.configure(fmt.Sprintf("tiles: {maxzoom: 2, purge: [%s]}", c.yaml("repurge: 1h")))
	for i := range 3 {
		f.rename(1, fmt.Sprint(i))
		f.Refresh(f.name)
	}
	f.Exec("UPDATE georefresh.batch SET applied_at = applied_at - interval '1 year'")
	f.Refresh(f.name)
	require.EqualValues(t, 2, f.Int("SELECT outbox_pruned FROM georefresh.pipeline"))
	f.Eventually("the second purges are through", func() bool {
		f.Exec("UPDATE georefresh.consumer SET due_at = now()")
		f.Refresh(f.name)
		return c.got(3) >= 2
	})
	require.Equal(t, 2, c.got(2), "the whole layer is purged in place of what was pruned")
}

func TestAReplicaThatStaysDownKeepsNoPurgeFromTheOthers(t *testing.T) {
	f := setup(t, byTrigger)
	var down atomic.Bool
	var purges atomic.Int64
	replica := func(handle func(http.ResponseWriter)) string {
		s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Georefresh-Purged", "ban")
			handle(w)
		}))
		t.Cleanup(s.Close)
		return s.URL
	}
	healthy := replica(func(http.ResponseWriter) { purges.Add(1) })
	ill := replica(func(w http.ResponseWriter) {
		if down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	f.configure(fmt.Sprintf("tiles: {maxzoom: 2, purge: [{type: varnish, setup: own, repurge: 0s, url: 'http://tiles/t/{z}/{x}/{y}', replicas: [%q, %q]}]}", healthy, ill))
	f.Refresh(f.name)
	f.rename(1, "new")
	f.Refresh(f.name)

	// More batches than one purge merges, as after a quarter of an hour of following.
	down.Store(true)
	f.Exec(`
		INSERT INTO georefresh.batch SELECT (jsonb_populate_record(b, jsonb_build_object('number', n, 'key', n))).*
		FROM georefresh.batch b, generate_series(3, 10010) n WHERE number = 2;
		INSERT INTO georefresh.outbox SELECT pipeline_id, n, false, tiles FROM georefresh.outbox, generate_series(3, 10010) n WHERE batch = 2;
		UPDATE georefresh.pipeline SET last_batch = 10010`)
	for id := range 3 {
		before := purges.Load()
		f.rename(5+id, "new")
		require.NotZero(t, f.Refresh(f.name).PurgesPending)
		f.Eventually("the healthy replica is purged", func() bool { return purges.Load() > before })
	}
}

func TestOneCachesWaitHoldsUpNoOthersRepurge(t *testing.T) {
	f := setup(t, byTrigger)
	busy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer busy.Close()
	other := f.newCache("other", nil)
	f.configure(fmt.Sprintf("tiles: {maxzoom: 2, purge: [{type: webhook, url: %q}, %s]}", busy.URL, other.yaml("repurge: 1s")))
	for batch := int64(1); batch <= 2; batch++ {
		f.rename(1, fmt.Sprint(batch))
		f.Refresh(f.name)
		f.Eventually("the other cache is purged twice", func() bool { return other.got(batch) >= 2 })
	}
}

func TestThePurgeCommandDirtiesTheWholeLayer(t *testing.T) {
	f := setup(t, byTrigger)
	f.Refresh(f.name)
	f.configure("tiles: {maxzoom: 1, purge: [{type: list, dir: expired}]}")
	require.Equal(t, f.name+": the whole layer is purged\n", f.cli("purge", f.name))
	require.FileExists(t, filepath.Join(f.Dir, "expired", f.name, "2", "1.all"))
	require.Equal(t, []string{"load", "purge"}, f.Texts("SELECT kind FROM georefresh.batch ORDER BY number"))
}
