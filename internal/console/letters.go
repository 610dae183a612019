package console

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

const (
	lettersShown = 200
	// A larger shape is not read.
	mostShapeBytes = 256 << 10
)

// letters are a pipeline's latest dead letters.
type letters struct {
	Version string   `json:"version"`
	Letters []letter `json:"letters"`
}

type letter struct {
	Key      any       `json:"key"`
	Reason   string    `json:"reason"`
	Batch    int64     `json:"batch"`
	FailedAt time.Time `json:"failed_at"`
	// Geometry is GeoJSON, and null if the letter has no place on the map.
	Geometry json.RawMessage `json:"geometry"`
	// LastGood says that Geometry is the target's, since the letter's own has no place.
	LastGood bool `json:"last_good"`
}

func (r *reporter) letters(ctx context.Context, name string) (letters, error) {
	if r.runtime.Config().Pipelines[name] == nil {
		return letters{}, errNoPipeline
	}
	placed, _ := r.placed.LoadOrStore(name, new(shared[letters]))
	return placed.(*shared[letters]).get(ctx, func(ctx context.Context, last letters) (letters, error) {
		p, err := r.runtime.Find(ctx, name)
		if errors.Is(err, pipeline.ErrNoState) {
			return letters{Letters: []letter{}}, nil
		} else if err != nil {
			return letters{}, err
		}
		version, err := sqlc.New(p.DB).LettersVersion(ctx, p.State.ID)
		if err != nil || version == last.Version {
			return last, err
		}
		latest, err := readLetters(ctx, p)
		if err != nil {
			return last, err
		}
		return letters{Version: version, Letters: latest}, nil
	})
}

func readLetters(ctx context.Context, p *pipeline.Pipeline) ([]letter, error) {
	rows, err := sqlc.New(p.DB).LatestLetters(ctx, mostShapeBytes, p.State.ID, lettersShown)
	if err != nil {
		return nil, err
	}
	all := make([]letter, len(rows))
	for i, row := range rows {
		l := letter{Key: p.Layout.Key.Show(row.Key), Reason: row.Reason, Batch: row.Batch, FailedAt: row.FailedAt.UTC()}
		if l.Geometry, err = ownShape(ctx, p, row.Geom); err == nil && l.Geometry == nil {
			l.Geometry, err = lastGoodShape(ctx, p, row.Key)
			l.LastGood = l.Geometry != nil
		}
		if err != nil {
			return nil, err
		}
		all[i] = l
	}
	return all, nil
}
