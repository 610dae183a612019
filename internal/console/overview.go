package console

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/status"
	"github.com/georefresh/georefresh/sqlc"
)

const (
	batchesShown = 12
	// batchesSummed bounds what the counters and the trend read of the record.
	batchesSummed = 5000
)

// overview and the types in it are mirrored in web/console/api.d.ts.
type overview struct {
	Now       time.Time `json:"now"`
	Pipelines []report  `json:"pipelines"`
}

type report struct {
	status.Pipeline
	MinZoom int     `json:"minzoom"`
	MaxZoom int     `json:"maxzoom"`
	Batches []batch `json:"batches"`
	Quality quality `json:"quality"`
	Trend   trend   `json:"trend"`
	// LettersVersion changes when the dead letters do.
	LettersVersion string        `json:"letters_version"`
	RollupLayers   []rollupLayer `json:"rollup_layers"`
}

type batch struct {
	status.Batch
	// URL is that of its workflow in Temporal's UI.
	URL string `json:"url,omitempty"`
}

// quality adds up the latest batches.
type quality struct {
	Batches  int64 `json:"batches"`
	Clean    int64 `json:"clean"`
	Repaired int64 `json:"repaired"`
	Snapped  int64 `json:"snapped"`
}

// reporter reads the databases for all consoles, and only while one is open.
type reporter struct {
	runtime *pipeline.Runtime
	options Options

	latest shared[overview]
	lags   map[string]lags // used only within latest.get
	placed sync.Map        // a *shared[letters] by pipeline
}

func newReporter(r *pipeline.Runtime, o Options) *reporter {
	return &reporter{runtime: r, options: o, lags: map[string]lags{}}
}

func (r *reporter) overview(ctx context.Context) (overview, error) {
	return r.latest.get(ctx, func(ctx context.Context, _ overview) (overview, error) {
		all, err := status.All(ctx, r.runtime)
		if err != nil {
			return overview{}, err
		}
		o := overview{Now: time.Now().UTC(), Pipelines: make([]report, len(all))}
		for i, s := range all {
			if o.Pipelines[i], err = r.report(ctx, s, o.Now); err != nil {
				return overview{}, err
			}
		}
		return o, nil
	})
}

func (r *reporter) report(ctx context.Context, s status.Pipeline, now time.Time) (report, error) {
	out := report{Pipeline: s, Batches: []batch{}, Trend: newTrend(now), RollupLayers: []rollupLayer{}}
	p, err := r.runtime.Find(ctx, s.Name)
	if errors.Is(err, pipeline.ErrNoState) {
		return out, nil
	} else if err != nil {
		return out, err
	}
	out.MinZoom, out.MaxZoom = p.Config.Tiles.MinZoom, p.Config.Tiles.MaxZoom
	if out.RollupLayers, err = rollupLayers(ctx, p); err != nil {
		return out, err
	}

	batches, err := status.Batches(ctx, r.runtime, s.Name, batchesShown)
	if err != nil {
		return out, err
	}
	for _, b := range batches {
		out.Batches = append(out.Batches, batch{Batch: b, URL: r.options.workflowURL(b.Key)})
	}

	q := sqlc.New(p.DB)
	sums, err := q.RecentQuality(ctx, p.State.ID, batchesSummed)
	if err != nil {
		return out, err
	}
	out.Quality = quality(sums)
	if out.LettersVersion, err = q.LettersVersion(ctx, p.State.ID); err != nil {
		return out, err
	}
	r.lags[s.Name] = out.Trend.addLag(r.lags[s.Name], s.Lag)
	return out, out.Trend.addRows(ctx, q, p.State.ID)
}

// workflowURL links a batch key, which is <workflow ID>/<stage number>.
func (o Options) workflowURL(key string) string {
	end := strings.LastIndexByte(key, '/')
	if o.TemporalUI == "" || end <= 0 {
		return ""
	}
	return strings.TrimSuffix(o.TemporalUI, "/") + "/namespaces/" + url.PathEscape(cmp.Or(o.Namespace, "default")) +
		"/workflows/" + url.PathEscape(key[:end])
}
