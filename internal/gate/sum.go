package gate

import (
	"context"
	"fmt"
	"slices"

	"github.com/georefresh/georefresh/internal/layout"
)

// sum limits how far a change moves a column's sum over the layer.
//
// It adds each value's text as a numeric, which is exact, so the running total never
// drifts. NaN and infinity could not be taken out again: they are left out, and are a fault by themselves.
func sum(ctx context.Context, p *probe) ([]claim, error) {
	f, before, after, err := p.column()
	if err == nil {
		err = summable(f)
	}
	if err != nil {
		return nil, err
	}
	change := fmt.Sprintf("coalesce(%s, 0) - coalesce(%s, 0)", finite(after), finite(before))
	absurd := fmt.Sprintf("%[1]s IS NOT NULL AND %[2]s IS NULL AND %[1]s IS DISTINCT FROM %[3]s", after, finite(after), before)

	var anyAbsurd bool
	p.own.Rows = p.growth.ActiveRows
	err = p.Tx.QueryRow(ctx, fmt.Sprintf("SELECT coalesce(sum(%s), 0)::text, coalesce(bool_or(%s), false) FROM georefresh_delta", change, absurd)).
		Scan(exact{&p.own.Amount}, &anyAbsurd)
	if err != nil {
		return nil, err
	}
	was, err := p.total(ctx, aggregates[p.Type](f.Name))
	if err != nil {
		return nil, err
	}

	var claims []claim
	if anyAbsurd {
		claims = append(claims, claim{says: f.Name + " is NaN, infinite or too large to add up", culprits: absurd})
	}
	if p.own.Amount.Sign() == 0 || was.Rows < p.MinRows {
		return claims, nil
	}
	jump, limit := p.past.plus(p.own), p.shareOf(was.Amount)
	if tolerance := decimal(p.Tolerance); tolerance.Cmp(limit) > 0 {
		limit = tolerance
	}
	return append(claims, claim{
		says:     fmt.Sprintf("the sum of %s goes from %s to %s, and may move by %s", f.Name, number(was.Amount), number(was.plus(jump).Amount), number(limit)),
		culprits: change + " <> 0", amount: jump.Amount, limit: limit,
	}), nil
}

// finite is the SQL for the number in a text, if any number of those can be added. NaN sorts above all others.
func finite(text string) string {
	return fmt.Sprintf("CASE WHEN abs((%[1]s)::numeric) < 1e1000 THEN (%[1]s)::numeric END", text)
}

func summable(f layout.Field) error {
	if f.IsInteger() || slices.Contains([]string{"numeric", "real", "double precision"}, f.Bare) {
		return nil
	}
	return unfit{fmt.Errorf("the column %q has the type %s, and so no sum", f.Name, f.Type)}
}
