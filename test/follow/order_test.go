package follow

import (
	"fmt"
	"net/http"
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
	f.Eventually("both are purged twice, with no further run", func() bool { return outer.got(1) == 2 })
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
		return c.got(3) == 2
	})
	require.Equal(t, 2, c.got(2), "the whole layer is purged in place of what was pruned")
}
