package logical

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/spool"
	"github.com/georefresh/georefresh/sqlc"
)

// position is how far the slot has been read into the spool, and is stored with
// it. It is zero until the slot is made.
type position struct {
	// LSN is past every commit whose keys are spooled or parked, and before all others.
	LSN pglogrepl.LSN `json:"lsn"`
	// Last is the latest of those commits.
	Last commit `json:"last,omitzero"`
	// Version rises each time that a stream stores something, so that one which has lost the slot stores no more.
	Version int64 `json:"version"`
	// Unseen are the transactions whose keys are parked until other connections can see them.
	Unseen []int64 `json:"unseen,omitempty"`
	// Adopted has the stamps of the new parts whose rows' keys are spooled.
	Adopted []string `json:"adopted,omitempty"`

	// Publication is the stamp that the publication had when the slot was made.
	Publication string `json:"publication"`
	// Epoch is new after each gap, and Gap says what the latest was.
	Epoch string          `json:"epoch"`
	Gap   source.GapError `json:"gap"`
}

// commit tells a transaction from all others, even on a server that has gone back in time.
type commit struct {
	LSN pglogrepl.LSN `json:"lsn"`
	At  time.Time     `json:"at"`
}

// lose voids every checkpoint that has been made so far.
func (p *position) lose(gap *source.GapError) { p.Epoch, p.Gap = rand.Text()[:10], *gap }

func positionOf(head spool.Head) (p position, err error) {
	if head.Position != nil {
		err = json.Unmarshal(head.Position, &p)
	}
	return p, err
}

func (c *Capture) position(ctx context.Context) (position, error) {
	if c.env.ID == 0 {
		return position{}, nil
	}
	head, err := c.spool.Head(ctx)
	if err != nil {
		return position{}, err
	}
	return positionOf(head)
}

// update changes the spool and its position together. They are durable once it
// returns, whatever the server's habit, since the source may then forget its log.
func (c *Capture) update(ctx context.Context, change func(*spool.Writer, *position) error) (p position, err error) {
	err = pg.Write(ctx, c.env.State, func(tx pgx.Tx) error {
		if err := sqlc.New(tx).CommitDurably(ctx); err != nil {
			return err
		}
		w, err := c.spool.Lock(ctx, tx)
		if err != nil {
			return err
		}
		if p, err = positionOf(w.Head); err != nil {
			return err
		}
		if err := change(w, &p); err != nil {
			return err
		}
		text, err := json.Marshal(p)
		if err != nil {
			return err
		}
		return w.SetPosition(ctx, text)
	})
	return p, err
}
