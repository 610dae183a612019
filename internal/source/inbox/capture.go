package inbox

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// mark is a place among the inbox's rows, and the origin's position that goes with it.
type mark struct {
	Seq      int64           `json:"seq"`
	Position json.RawMessage `json:"position,omitempty"`
}

// checkpoint says that the rows up to a mark are applied.
type checkpoint struct {
	Edition int64 `json:"inbox"`
	mark
	// Until is where the backlog under way ends, if there is one.
	Until *mark `json:"until,omitempty"`
	Round round `json:"round,omitzero"`
}

func decode(at source.Checkpoint) (c checkpoint, err error) {
	err = json.Unmarshal(at, &c)
	return c, err
}

// Setup implements [source.Capture].
func (i *Inbox) Setup(context.Context) ([]string, error) { return nil, nil }

// Install implements [source.Capture].
func (i *Inbox) Install(context.Context) error { return nil }

// Grants implements [source.Capture].
func (i *Inbox) Grants(string) []string { return nil }

// Footprint implements [source.Capture].
func (i *Inbox) Footprint() string { return Footprint }

// Rereads implements [source.Capture].
func (i *Inbox) Rereads() bool { return false }

// Risks implements [source.Capture].
func (i *Inbox) Risks(context.Context) ([]string, error) {
	if s := i.Pipeline.Source; len(s.Key) > 0 || s.KeyBy != "" || i.Layout.SourceKey[0].Name != contentKey {
		return nil, nil
	}
	return []string{"the source has no usable `id`, so its rows are keyed by their content, and an edited row counts as a delete and an insert; " +
		"name the columns that identify a row as source.key, or set `key_by: content`"}, nil
}

// Start implements [source.Capture]. It takes all that the origin has, for the baseline to read.
func (i *Inbox) Start(ctx context.Context) (source.Checkpoint, error) {
	err := i.write(ctx, func(tx pgx.Tx) error {
		s, err := i.load(ctx, tx)
		if err != nil || s != nil && s.shape.serves(i.Pipeline.Source) {
			return err
		}
		q := sqlc.New(tx)
		if s != nil {
			if err := i.checkReplaceable(ctx, s); err != nil {
				return err
			}
			if err := drop(ctx, q, i.ID); err != nil {
				return err
			}
		}
		first, err := json.Marshal(i.firstShape())
		if err != nil {
			return err
		}
		return q.CreateInbox(ctx, i.ID, first)
	})
	if err != nil {
		return nil, err
	}
	if err := i.takeAll(ctx, starting); err != nil && source.AsGap(err) == nil { // a gap stays until Mend
		return nil, err
	}
	s, err := i.current(ctx, i.db())
	if err != nil {
		return nil, err
	}
	start := mark{s.LastSeq, s.Position}
	if i.Pipeline.Target.Replaces() { // a file that was held is not the baseline's to apply, range by range
		if start, _, err = i.applied(ctx, i.db(), s); err != nil {
			return nil, err
		}
	}
	return json.Marshal(checkpoint{Edition: s.Edition, mark: start})
}

// Mend implements [source.Mender]. It goes past a gap only if that has been reported before.
func (i *Inbox) Mend(ctx context.Context) error {
	err := i.takeAll(ctx, mending)
	switch gap := source.AsGap(err); {
	case gap == nil:
		return err
	case gap.Routine: // the baseline that falls due takes everything
		return nil
	}
	return fault.Permanentf("run the backfill again to go on without what is lost", "%w", err)
}

// Verify implements [source.Capture].
func (i *Inbox) Verify(ctx context.Context, at source.Checkpoint) error {
	_, _, err := i.verify(ctx, at)
	return err
}

func (i *Inbox) verify(ctx context.Context, at source.Checkpoint) (c checkpoint, s *state, err error) {
	if c, err = decode(at); err != nil {
		return c, nil, err
	}
	switch s, err = i.current(ctx, i.db()); {
	case err != nil:
		return c, nil, err
	case s.Edition != c.Edition:
		return c, nil, &source.GapError{Routine: true, Cause: "its inbox was filled anew"}
	case s.Gap != "":
		return c, nil, &source.GapError{Cause: s.Gap}
	case i.Layout.Provisional: // the pipeline is about to be defined anew, with whatever columns have come
		return c, s, nil
	}
	return c, s, i.Layout.Drift(i.Pipeline.Name, s.shape.relation(i.Pipeline))
}

// Detect implements [source.Capture]. A new backlog begins with all that the origin has.
func (i *Inbox) Detect(ctx context.Context, at source.Checkpoint, limit config.Batch) (source.Page, error) {
	c, err := decode(at)
	if err == nil && c.Until == nil {
		err = i.takeAll(ctx, ordinary)
	}
	if err != nil {
		return source.Page{}, err
	}
	c, s, err := i.verify(ctx, at)
	if err != nil {
		return source.Page{}, err
	}
	if c.Until == nil && c.Seq == s.LastSeq && bytes.Equal(c.Position, s.Position) { // jsonb has spelt both
		return source.Page{}, nil
	}
	page, err := i.nextPage(ctx, &c, s, limit)
	if err == nil && i.Pipeline.Target.Replaces() {
		page.Reaches, err = i.advanceRound(ctx, &c)
	}
	if err == nil {
		page.Next, err = json.Marshal(c)
	}
	return page, err
}

// Peek implements [source.Capture]. It shows what the origin has only during a rehearsal.
func (i *Inbox) Peek(ctx context.Context, at source.Checkpoint, limit config.Batch, each func(source.Page) error) error {
	c, s, err := i.verify(ctx, at)
	for more := true; err == nil && more; more = c.Until != nil || c.Seq < s.LastSeq {
		var page source.Page
		if c.Until == nil {
			c.Until = &mark{s.LastSeq, s.Position}
		}
		if page, err = i.cutPage(ctx, &c, limit); err == nil {
			err = each(page)
		}
	}
	return err
}

// nextPage moves a checkpoint past the next keys of the backlog under way, or else of a new one.
//
// A backfill or a rival run may take a delivery meanwhile, which moves each row that it
// replaces to the inbox's end. The backlog then goes on to there, or it would end without that row.
func (i *Inbox) nextPage(ctx context.Context, c *checkpoint, s *state, limit config.Batch) (source.Page, error) {
	for from := *c; ; *c = from {
		c.Until = &mark{s.LastSeq, s.Position}
		page, err := i.cutPage(ctx, c, limit)
		if err != nil || page.More {
			return page, err
		}
		if s, err = i.current(ctx, i.db()); err != nil || s.LastSeq == c.Seq {
			return page, err
		}
	}
}

// cutPage moves a checkpoint past the next keys before its Until.
func (i *Inbox) cutPage(ctx context.Context, c *checkpoint, limit config.Batch) (page source.Page, err error) {
	if i.Pipeline.Target.Replaces() {
		limit = unlimited
	}
	rows, err := sqlc.New(i.db()).InboxPage(ctx, sqlc.InboxPageParams{PipelineID: i.ID, After: c.Seq, Until: c.Until.Seq, Most: int32(limit.Rows + 1)})
	var size config.Bytes
	for n, row := range rows {
		size += config.Bytes(row.Size)
		if page.More = n == limit.Rows || n > 0 && size > limit.Bytes; page.More {
			return page, nil
		}
		page.Keys, c.Seq = append(page.Keys, row.Key), row.Seq
	}
	c.mark, c.Until = *c.Until, nil
	return page, err
}
