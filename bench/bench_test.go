package main

import (
	"encoding/xml"
	"io"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestStatistics(t *testing.T) {
	assert.InDelta(t, 2, median([]float64{9, 1, 2}), 0)
	assert.InDelta(t, 2.5, median([]float64{9, 1, 2, 3}), 0)
	assert.True(t, math.IsNaN(median(nil)))
	for v, want := range map[float64]string{0.00123: "1.23 ms", 0.26: "260 ms", 0.9999: "1.00 s", 9.996: "10.0 s", 1234.5: "1,235 s"} {
		assert.Equal(t, want, seconds.format(v))
	}
}

func TestChoosingMeasures(t *testing.T) {
	chosen, err := choose("changes, large,baseline", "large")
	require.NoError(t, err)
	require.Len(t, chosen, 2)
	assert.Equal(t, []string{"baseline", "changes"}, []string{chosen[0].name, chosen[1].name})
	_, err = choose("", "lrage")
	assert.ErrorContains(t, err, `no measure "lrage"`)
}

func TestResultsReachThePage(t *testing.T) {
	found := &result{Title: "a < b", Unit: seconds}
	found.add(floor, 0.3, 0.2, 0.25)
	found.add(ours, 0.75)
	found.atMost(3.5, floor)
	found.aheadOf(floor)
	r := report{Rows: statedRows}
	r.put(outcome{Measure: "cities", LeftOut: "there is no data"})
	r.put(outcome{Measure: "changes", Error: "it broke"})

	results, docs := t.TempDir(), t.TempDir()
	require.NoError(t, write(docs, pageFile, fileText(filepath.Join("..", "docs", pageFile))))
	require.NoError(t, r.save(results))
	require.ErrorContains(t, publish(results, docs), "changes has failed")

	require.Error(t, (&report{Rows: 1000}).resume(results))
	again := report{Rows: statedRows}
	require.NoError(t, again.resume(results))
	again.put(outcome{Measure: "changes", Results: []*result{found}, WorkerPeakBytes: 300e6})
	require.NoError(t, again.save(results))
	require.NoError(t, publish(results, docs))
	page := fileText(filepath.Join(docs, pageFile))
	for _, want := range []string{
		"| a < b | at most 3.5 × floor | 3.00 × | met |",
		"| a < b | ahead of floor | 3.00 × | missed |",
		"| under 256 MB | 300 MB, in changes | missed |",
		"| a < b | floor | 250 ms | 200 ms to 300 ms in 3 | 3.00 × | 300 MB |",
		"`cities` was left out, since there is no data.",
		"## Method",
	} {
		assert.Contains(t, page, want)
	}
	require.NoError(t, publish(results, docs))
	assert.Equal(t, page, fileText(filepath.Join(docs, pageFile)))

	var plot struct {
		Texts []string `xml:"g>text"`
	}
	require.NoError(t, xml.NewDecoder(strings.NewReader(fileText(filepath.Join(docs, plotFile)))).Decode(&plot))
	assert.Equal(t, []string{"a < b", floor, "250 ms", ours, "750 ms"}, plot.Texts)
}

func TestARivalPassesItsCheckOnlyOnceItHasRun(t *testing.T) {
	ctx, db := t.Context(), &database{Pool: testenv.NewDB(t).Pool}
	require.NoError(t, db.exec(ctx, createParcels("source", 200)))
	l, err := newLayer(ctx, db, nil, "name", "value")
	require.NoError(t, err)
	require.NoError(t, (&trial{lab: &lab{progress: io.Discard}}).copyFor(ctx, l, floor, textbook))
	require.NoError(t, (&parcels{layer: l, rows: 200}).edit(ctx, 20, 3))

	changed, err := value[int](ctx, db, "SELECT count(*) FROM source s JOIN floor f USING (id) WHERE s.value <> f.value AND NOT s.geom = f.geom")
	require.NoError(t, err)
	assert.Equal(t, 20, changed)
	for _, c := range []contender{l.floor(), l.textbook(), l.rebuild()} {
		require.Error(t, c.check(ctx), c.name)
		require.NoError(t, c.run(ctx), c.name)
		require.NoError(t, c.check(ctx), c.name)
	}
	require.NoError(t, db.exec(ctx, "UPDATE floor SET geom = ST_Translate(geom, 1e-9, 0) WHERE id = 7"))
	assert.Error(t, l.floor().check(ctx))
}
