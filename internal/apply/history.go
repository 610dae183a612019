package apply

import (
	"context"

	"github.com/georefresh/georefresh/internal/history"
)

func keepHistory(ctx context.Context, b *batch) error {
	return history.Table{Target: b.Target, Pipeline: b.Pipeline.ID}.Record(ctx, b.tx, b.number, b.firstLoad)
}
