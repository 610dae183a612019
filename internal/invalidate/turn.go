package invalidate

import (
	"context"

	"github.com/georefresh/georefresh/internal/layer"
)

// turn is a cache's turn at a layer's outbox.
type turn struct {
	layer *layer.Layer
	layer.Delivery
}

// place names a turn among those of all layers.
type place struct {
	outbox   int32
	consumer string
}

func (t turn) place() place { return place{t.layer.State.ID, t.Name} }

func (t turn) label() string { return t.layer.Label(t.Cache.Name) }

// turnsOf returns the turns at some layers, once each has its place.
func turnsOf(ctx context.Context, layers []*layer.Layer) (turns []turn, err error) {
	for _, l := range layers {
		if err := l.Register(ctx, l.DB); err != nil {
			return nil, err
		}
		for _, d := range l.Deliveries() {
			turns = append(turns, turn{l, d})
		}
	}
	return turns, nil
}
