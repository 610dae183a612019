package inbox

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/sqlc"
)

// Describe returns the inbox's columns. Where it has none for these settings yet, it surveys the origin.
func (i *Inbox) Describe(ctx context.Context) (*pg.Relation, error) {
	s, err := i.load(ctx, i.db())
	if err != nil {
		return nil, err
	}
	if s != nil && s.shape.serves(i.Pipeline.Source) {
		return s.shape.relation(i.Pipeline), nil
	}
	if err := i.checkReplaceable(ctx, s); err != nil {
		return nil, err
	}
	if i.Layout != nil && i.Layout.Survey != nil {
		return i.firstShape().relation(i.Pipeline), nil
	}
	v, err := survey(ctx, i.origin, i.Pipeline, Ask{})
	if err != nil {
		return nil, err
	}
	relation := v.relation(i.Pipeline)
	relation.Survey, err = json.Marshal(v.shape)
	return relation, err
}

// firstShape is the shape that a new inbox begins with.
func (i *Inbox) firstShape() *shape {
	s := newShape(i.Pipeline)
	if i.Layout.Survey != nil {
		_ = json.Unmarshal(i.Layout.Survey, s) // this process has written it
	}
	s.follow(i.Pipeline)
	return s
}

// checkReplaceable refuses to empty an inbox whose rows its origin may not deliver again.
func (i *Inbox) checkReplaceable(ctx context.Context, s *state) error {
	if s == nil || i.Pipeline.Source.Contents == config.ContentsSnapshot {
		return nil
	}
	if has, err := sqlc.New(i.db()).InboxHasRows(ctx, i.ID); err != nil || !has && (!i.letsGo() || s.LastSeq == 0) {
		return err
	}
	return fault.Permanentf(fmt.Sprintf("undo the edit, or run `georefresh remove %s` to begin again with what the source still has", i.Pipeline.Name),
		"the key or the layer of %s cannot change, since the rows that it has delivered cannot all be read again", i.Pipeline.Source)
}
