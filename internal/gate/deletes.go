package gate

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/georefresh/georefresh/sqlc"
)

// deletes limits the share of the layer's rows that a change deletes.
func deletes(_ context.Context, p *probe) ([]claim, error) {
	p.own = tally{whole(p.growth.Deletes), p.growth.ActiveRows}
	count, layer := p.past.plus(p.own).Amount.Num().Int64(), p.Pipeline.ActiveRows-p.past.Rows
	if p.Backlog.Kind == sqlc.KindBaseline { // the running count knows nothing of a table that was there before
		layer = max(layer, p.Backlog.LayerRows)
	}
	if p.Holds() && !p.rejecting { // what the source has foretold stops the first delete, and not just the one too many
		count = max(count, p.Backlog.ExpectedDeletes)
	}
	if p.growth.Deletes == 0 || layer < p.MinRows {
		return nil, nil
	}
	return []claim{{
		says:     fmt.Sprintf("the change deletes %s of the layer's %s, which is over %s", humanize.Comma(count), rows(layer), percent(decimal(p.Share))),
		culprits: "op = 'delete'", amount: whole(count), limit: p.shareOf(whole(layer)),
	}}, nil
}
