package status

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// Letter is a dead letter.
type Letter struct {
	// Key is as [pg.Key.Show] gives it.
	Key      any       `json:"key"`
	Reason   string    `json:"reason"`
	Batch    int64     `json:"batch"`
	FailedAt time.Time `json:"failed_at"`
	// Payload has the text of the row's other columns.
	Payload json.RawMessage `json:"payload"`
	// Geometry is EWKT, or the stored bytes in hex where PostGIS cannot read them.
	Geometry *string `json:"geometry"`
}

const shapesAtOnce = 500

// Letters returns a pipeline's dead letters, the oldest first, and how many it
// has in all. A limit of 0 means all.
func Letters(ctx context.Context, r *pipeline.Runtime, name string, limit int) (letters []Letter, total int64, err error) {
	letters = []Letter{}
	p, err := r.Find(ctx, name)
	if errors.Is(err, pipeline.ErrNoState) {
		return letters, 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	q := sqlc.New(p.DB)
	rows, err := q.Letters(ctx, p.State.ID, most(limit))
	if err != nil {
		return nil, 0, err
	}
	for part := range slices.Chunk(rows, shapesAtOnce) {
		shapes, err := shapesOf(ctx, p.DB, part)
		if err != nil {
			return nil, 0, err
		}
		for i, l := range part {
			letters = append(letters, Letter{
				Key: p.Layout.Key.Show(l.Key), Reason: l.Reason, Batch: l.Batch, FailedAt: l.FailedAt.UTC(), Payload: l.Payload, Geometry: shapes[i],
			})
		}
	}
	if total = int64(len(rows)); len(rows) == limit && limit > 0 {
		total, err = q.CountLetters(ctx, p.State.ID)
	}
	return letters, total, err
}

// shapesOf returns the text of each letter's geometry. One bad shape fails a
// whole statement, so the letters are then halved until it stands alone.
func shapesOf(ctx context.Context, db pg.DB, letters []sqlc.DeadLetter) ([]*string, error) {
	stored := make([][]byte, len(letters))
	for i, l := range letters {
		stored[i] = l.Geom
	}
	// Unlike the cast from bytes, that from hex lets an unclosed ring through.
	shapes, err := pg.Values[*string](ctx, db, `
		SELECT ST_AsEWKT(encode(shape, 'hex')::geometry, 20)
		FROM unnest($1::bytea[]) WITH ORDINALITY s (shape, n) ORDER BY n`, stored)
	switch {
	case !fault.OfRow(err):
		return shapes, err
	case len(letters) == 1:
		return []*string{new(hex.EncodeToString(stored[0]))}, nil
	}
	half := len(letters) / 2
	first, err := shapesOf(ctx, db, letters[:half])
	if err != nil {
		return nil, err
	}
	second, err := shapesOf(ctx, db, letters[half:])
	return append(first, second...), err
}
