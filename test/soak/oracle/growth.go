package oracle

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// sizesSQL finds the tables by itself, so that a new one cannot be forgotten.
const sizesSQL = `
WITH tables AS (
	SELECT c.oid, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
	WHERE n.nspname = 'georefresh' AND c.relkind = 'r')
SELECT regexp_replace(relname, '_[0-9a-f]{8}', '') || ' rows',
	sum((xpath('//n/text()', query_to_xml('SELECT count(*) AS n FROM ' || oid::regclass, false, false, '')))[1]::text::bigint)::bigint
FROM tables GROUP BY 1
UNION ALL SELECT 'all tables, bytes', coalesce(sum(pg_total_relation_size(oid)), 0)::bigint FROM tables
UNION ALL SELECT 'WAL kept by slots, bytes', coalesce(max(pg_current_wal_lsn() - restart_lsn), 0)::bigint FROM pg_replication_slots`

// Measure notes the size of every table of georefresh's, and of what its slots keep. Call it at even intervals.
func (o *Oracle) Measure(ctx context.Context) error {
	now := map[string]int64{}
	for server, db := range map[string]querier{"target": o.Target, "source": o.Source} {
		sizes, err := query[struct {
			Name string
			Size int64
		}](ctx, db, sizesSQL)
		if err != nil {
			return err
		}
		for _, s := range sizes {
			now[server+": "+s.Name] = s.Size
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.sizes == nil {
		o.sizes = map[string][]int64{}
	}
	for name, size := range now {
		o.sizes[name] = append(o.sizes[name], size)
	}
	return nil
}

// Trend is a size's median over the second quarter of a run, and over the last.
// The first quarter is left to fill what the retention allows.
type Trend struct {
	Name              string
	Early, Late, Peak int64
}

// growing is true of what rises steadily from nothing, which is 2.3 times as large
// in the last quarter. The slack is for sizes that are mostly near zero.
func (t Trend) growing() bool {
	slack := int64(50)
	if strings.HasSuffix(t.Name, "bytes") {
		slack = 1 << 20
	}
	return t.Late > t.Early*3/2+slack
}

// Trends returns one for each size that was ever above zero.
func (o *Oracle) Trends() (trends []Trend) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(o.sizes)) {
		if sizes, n := o.sizes[name], len(o.sizes[name]); slices.Max(sizes) > 0 {
			trends = append(trends, Trend{name, median(sizes[n/4 : n/2+1]), median(sizes[n*3/4:]), slices.Max(sizes)})
		}
	}
	return trends
}

// JudgeGrowth finds the sizes that have not stopped growing. One with a ceiling may grow up to that.
func (o *Oracle) JudgeGrowth(ceilings map[string]int64) {
	for _, t := range o.Trends() {
		if t.growing() && t.Late > ceilings[t.Name] {
			o.reporter(t.Name)(Growth, "from %d in the second quarter to %d in the last", t.Early, t.Late)
		}
	}
}

func median(values []int64) int64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
