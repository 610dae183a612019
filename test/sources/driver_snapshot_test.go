package sources

import "slices"

func init() {
	drivers["snapshot"] = func(f *fixture) driver {
		var columns []column
		return driver{
			source: "table: m, capture: snapshot, key: [id], scan_every: 100ms",
			publish: func() {
				if slices.Equal(columns, f.columns()) {
					f.mirror("t")
					f.Exec("REFRESH MATERIALIZED VIEW m")
					return
				}
				columns = f.columns()
				f.Exec("DROP MATERIALIZED VIEW IF EXISTS m") // it would keep t from being altered
				f.mirror("t")
				f.Exec("CREATE MATERIALIZED VIEW m AS TABLE t")
			},
		}
	}
}
