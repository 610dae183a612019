package rollup

import (
	"context"
	"fmt"
)

// Risks says what a planned rollup's regions would keep it from counting. It reads all of them.
func (k Keeper) Risks(ctx context.Context, r *Rollup) (risks []string, err error) {
	if r.Settings.Regions == nil {
		return nil, nil
	}
	s, err := k.findRegions(ctx, r.Settings.Regions)
	if err != nil {
		return nil, err
	}
	var repeated, flat bool
	err = k.Tx.QueryRow(ctx, "SELECT count(DISTINCT key) < count(*), coalesce(max(ST_Dimension(geom)) < 2, false) FROM ("+s.rows+") s").Scan(&repeated, &flat)
	if repeated {
		risks = append(risks, fmt.Sprintf("some regions in %s share a key, so the rollup %s can be neither filled nor brought up to them; correct regions.key", s.Table, r.Table))
	}
	if flat {
		risks = append(risks, fmt.Sprintf("the regions %s have no polygon, so the rollup %s counts nearly all rows in no region; correct regions.table", s.Table, r.Table))
	}
	return risks, err
}
