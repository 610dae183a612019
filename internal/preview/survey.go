package preview

import (
	"context"
	"encoding/json"
	"time"

	"github.com/georefresh/georefresh/internal/gate"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// surveyTime bounds a survey, well within the time that its step may take.
const surveyTime = 10 * time.Minute

// Survey shows the gates all that is left of a backlog which has been held. It returns
// what they have found also if it fails: the rest is then held when its turn comes.
func Survey(ctx context.Context, p *pipeline.Pipeline, held sqlc.Backlog) (*gate.Review, error) {
	ctx, cancel := context.WithTimeout(ctx, surveyTime)
	defer cancel()
	now, err := p.Reload(ctx)
	if err != nil {
		return gate.NewReview(nil), err
	}
	w := newWalk(now, func(int64) {})
	w.surveying = true
	switch held.Kind {
	case sqlc.KindRefresh:
		err = w.peek.Captured(ctx)
	case sqlc.KindQueue:
		err = w.peek.Queued(ctx)
	default:
		var filter source.Filter
		if err = json.Unmarshal(held.Filter, &filter); err == nil {
			err = w.peek.Backfill(ctx, held.Kind, filter)
		}
	}
	return w.review, err
}
