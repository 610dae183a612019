package inbox

import (
	"context"
	"errors"
	"math"

	"github.com/georefresh/georefresh/internal/config"
)

// Under replace_partition a file must reach the target in one batch. So only a refresh takes
// files, one at a time, and its page is all that is pending. Several are pending only after a hold or a fault.

// unlimited is the limit of such a page.
var unlimited = config.Batch{Rows: math.MaxInt32 - 1, Bytes: math.MaxInt64}

// errOneFile ends an origin's deliveries early.
var errOneFile = errors.New("one file at a time")

// takeOne takes deliveries up to the first that changes a row, and in a rehearsal all.
func (i *Inbox) takeOne(ctx context.Context, s *state, ask Ask, how manner) error {
	if how != ordinary || i.Layout.Provisional { // only the columns, for the definition to be made of
		return i.take(ctx, s, noRecords(s.Position), how)
	}
	before := s.LastSeq
	err := i.origin.Deliver(ctx, ask, func(d Delivery) error {
		d.Snapshot = d.Tabular
		if err := i.take(ctx, s, d, how); err != nil || s.LastSeq == before || i.trial != nil {
			return err
		}
		return errOneFile
	})
	if errors.Is(err, errOneFile) {
		return nil
	}
	return err
}
