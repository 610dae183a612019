package gate

import (
	"context"
	"fmt"
	"math/big"
)

// nulls limits how far a change raises the share of the layer's rows in which a column is NULL.
func nulls(ctx context.Context, p *probe) ([]claim, error) {
	f, before, after, err := p.column()
	if err != nil {
		return nil, err
	}
	wasNull := fmt.Sprintf("(%s AND old_active IS TRUE AND %s IS NULL)", written, before)
	isNull := fmt.Sprintf("(%s AND new_active IS TRUE AND %s IS NULL)", written, after)
	// Deleting the rows that have a value raises the share too.
	culprits := fmt.Sprintf("(%s AND NOT %s OR op = 'delete' AND NOT %[2]s)", isNull, wasNull)

	var raises bool
	p.own.Rows = p.growth.ActiveRows
	err = p.Tx.QueryRow(ctx, fmt.Sprintf(`
		SELECT (count(*) FILTER (WHERE %s) - count(*) FILTER (WHERE %s))::text, coalesce(bool_or(%s), false) FROM georefresh_delta`,
		isNull, wasNull, culprits)).Scan(exact{&p.own.Amount}, &raises)
	if err != nil {
		return nil, err
	}
	was, err := p.total(ctx, aggregates[p.Type](f.Name))
	now := was.plus(p.past).plus(p.own)
	if err != nil || !raises || was.Rows < p.MinRows || now.Rows <= 0 {
		return nil, err
	}
	from, to := new(big.Rat).Quo(was.Amount, whole(was.Rows)), new(big.Rat).Quo(now.Amount, whole(now.Rows))
	if to.Cmp(from) <= 0 {
		return nil, nil
	}
	return []claim{{
		says:     fmt.Sprintf("the share of NULLs in %s goes from %s to %s, and may rise by %s", f.Name, percent(from), percent(to), percent(decimal(p.Share))),
		culprits: culprits, amount: new(big.Rat).Sub(to, from), limit: decimal(p.Share),
	}}, nil
}
