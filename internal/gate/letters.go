package gate

import (
	"context"
	"fmt"

	"github.com/georefresh/georefresh/sqlc"
)

// deadLetters limits the share of a change's rows that become new dead letters.
// So many bad rows put the good ones in doubt too, so those are what a rejection takes out.
func deadLetters(ctx context.Context, p *probe) ([]claim, error) {
	n, err := sqlc.New(p.Tx).NewLetters(ctx, Rejected, p.Pipeline.ID)
	if err != nil {
		return nil, err
	}
	if p.own = (tally{whole(n.Letters), n.Letters + p.growth.Written}); !p.Rereading {
		p.own.Rows += n.Unchanged
	}
	change := p.past.plus(p.own)
	if n.Letters == 0 || change.Rows < p.MinRows {
		return nil, nil
	}
	return []claim{{
		says:     fmt.Sprintf("the change has dead letters for %s of its %s, which is over %s", number(change.Amount), rows(change.Rows), percent(decimal(p.Share))),
		culprits: written, amount: change.Amount, limit: p.shareOf(whole(change.Rows)), stays: true,
	}}, nil
}
