package gate

import (
	"context"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/sqlc"
)

// probe is one gate's look at one batch.
type probe struct {
	Batch
	config.Gate
	growth sqlc.GrowthRow
	// rejecting is set if an operator has rejected what the gate held.
	rejecting bool
	// past is what the earlier batches of this change add up to, and own is this one's part.
	past, own tally
	// layer is the running total before the batch, for a gate that keeps one.
	layer *tally
}

// total returns the layer's total as it was before the change. It scans the target
// for an aggregate only if there is no running total to go on from.
func (p *probe) total(ctx context.Context, aggregate string) (tally, error) {
	if p.layer == nil {
		var after tally
		query := fmt.Sprintf("SELECT coalesce(%s, 0)::text, count(*) FROM (%s) t", aggregate, p.after())
		if err := p.Tx.QueryRow(ctx, query).Scan(exact{&after.Amount}, &after.Rows); err != nil {
			return tally{}, err
		}
		p.layer = new(after.minus(p.own))
	}
	return p.layer.minus(p.past), nil
}

// column finds the gate's column, and gives the SQL for its old and its new value in a
// row of the delta. Each is NULL where the batch does not write an active row.
func (p *probe) column() (f layout.Field, before, after string, err error) {
	l := p.Target.Layout
	f, found := l.Field(p.Column)
	if !found {
		return f, "", "", unfit{fmt.Errorf("the pipeline writes no column %q; it has %s", p.Column, strings.Join(l.FieldNames(), ", "))}
	}
	part := "geom"
	if i := slices.Index(l.FieldNames(), p.Column); i >= 0 {
		part = fmt.Sprintf("vals[%d]", i+1)
	}
	value := "CASE WHEN " + written + " AND %[1]s_active THEN %[1]s_%[2]s END"
	return f, fmt.Sprintf(value, "old", part), fmt.Sprintf(value, "new", part), nil
}

// shareOf returns the gate's share of a whole. The share is read as it was written, so 3 of 10 is not over 0.3.
func (p *probe) shareOf(whole *big.Rat) *big.Rat {
	share := decimal(p.Share)
	return share.Mul(share, new(big.Rat).Abs(whole))
}

func decimal(f float64) *big.Rat {
	r, _ := new(big.Rat).SetString(strconv.FormatFloat(f, 'g', -1, 64)) // it is finite
	return r
}

func whole(n int64) *big.Rat { return big.NewRat(n, 1) }

// exact scans the text of a numeric, which a float could round or overflow.
type exact struct{ into **big.Rat }

func (e exact) Scan(value any) error {
	r, ok := new(big.Rat).SetString(fmt.Sprint(value))
	if !ok {
		return fmt.Errorf("%.40q is not a number", fmt.Sprint(value))
	}
	*e.into = r
	return nil
}

// number shows a number to people.
func number(r *big.Rat) string {
	if f, _ := r.Float64(); r.Sign() == 0 || math.Abs(f) >= 0.01 && math.Abs(f) < 1e13 {
		return humanize.Commaf(math.Round(f*100) / 100)
	}
	return new(big.Float).SetRat(r).Text('g', 6)
}

func percent(share *big.Rat) string { return number(new(big.Rat).Mul(share, whole(100))) + "%" }

func rows(n int64) string {
	if n == 1 {
		return "1 row"
	}
	return humanize.Comma(n) + " rows"
}
