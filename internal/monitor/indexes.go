package monitor

import (
	"cmp"
	"context"
	"slices"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/reindex"
)

var indexBloat = gauge("georefresh_index_bloat_ratio", "Share of an index of the target that a rebuild would free.", "index")

// mostIndexes bounds the series of a target that has many partitions.
const mostIndexes = 20

// readIndexes is apart from readState, since it waits for whoever has locked the target.
func readIndexes(ctx context.Context, r *pipeline.Runtime, out *samples) error {
	p, found := find(ctx, r, out.pipeline.Name)
	if !found {
		return nil
	}
	indexes, err := reindex.Estimate(ctx, p)
	indexes = slices.DeleteFunc(indexes, func(i reindex.Index) bool { return i.Leftover })
	slices.SortFunc(indexes, func(a, b reindex.Index) int {
		return cmp.Or(cmp.Compare(b.TellingBloat(), a.TellingBloat()), cmp.Compare(a.Name, b.Name))
	})
	for _, index := range indexes[:min(len(indexes), mostIndexes)] {
		out.add(indexBloat, index.TellingBloat(), index.Name)
	}
	return err
}
