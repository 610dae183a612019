package gate

import (
	"context"
	"hash/fnv"
	"math/big"
	"slices"
	"strconv"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/sqlc"
)

// Rejected begins the reason of each dead letter that a rejection makes.
const Rejected = "rejected at the gate "

// culprit is a row of the delta that a gate blames.
type culprit struct {
	N       int32
	Key     string
	Version int64
}

func (c culprit) keyMark() int64     { return mark(c.Key) }
func (c culprit) versionMark() int64 { return mark(c.Key + strconv.FormatInt(c.Version, 16)) }

func mark(text string) int64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(text)) // it never fails
	return int64(h.Sum64())
}

// decisions are an operator's words on what one gate has held.
type decisions []sqlc.GateHold

func (ds decisions) only(keep func(sqlc.GateHold) bool) decisions {
	return slices.DeleteFunc(slices.Clone(ds), func(d sqlc.GateHold) bool { return !keep(d) })
}

func (ds decisions) to(decision string) decisions {
	return ds.only(func(d sqlc.GateHold) bool { return *d.Decision == decision })
}

func (ds decisions) have(mark int64) bool {
	return slices.ContainsFunc(ds, func(d sqlc.GateHold) bool {
		_, found := slices.BinarySearch(d.Marks, mark)
		return found
	})
}

func (ds decisions) cover(culprits []culprit, mark func(culprit) int64) (covered []int32) {
	for _, row := range culprits {
		if ds.have(mark(row)) {
			covered = append(covered, row.N)
		}
	}
	return covered
}

// leave reports whether a claim is over its limit even without the amount that was shown.
// So what has come on top of that is judged as a change of its own.
func (ds decisions) leave(c claim) bool {
	excess := new(big.Rat).Abs(c.amount)
	for _, d := range ds {
		if d.Amount == nil {
			continue
		}
		if shown, ok := new(big.Rat).SetString(*d.Amount); ok && shown.Sign() == c.amount.Sign() {
			if rest := shown.Sub(new(big.Rat).Abs(c.amount), shown.Abs(shown)); rest.Cmp(excess) < 0 {
				excess = rest
			}
		}
	}
	return excess.Cmp(c.limit) > 0
}

// weigh holds a claim against the decisions. It returns the rows that are rejected, or else a finding, if there is one.
func (ds decisions) weigh(ctx context.Context, p *probe, c claim) (rejected []int32, f *finding, err error) {
	approvals, rejections := ds.to(sqlc.Approve), ds.to(sqlc.Reject)
	failed := c.amount == nil || approvals.leave(c)
	var culprits []culprit
	if c.amount == nil || len(rejections) > 0 || p.Holds() && (failed || p.Trial) {
		culprits, err = pg.Structs[culprit](ctx, p.Tx, "SELECT n, key, coalesce(new_hash, 0) FROM georefresh_delta WHERE "+c.culprits+" ORDER BY n")
		if err != nil {
			return nil, nil, err
		}
	}
	if c.amount == nil {
		approved := approvals.only(func(d sqlc.GateHold) bool { return d.Amount == nil })
		if culprits = slices.DeleteFunc(culprits, func(row culprit) bool { return approved.have(row.keyMark()) }); len(culprits) == 0 {
			return nil, nil, nil
		}
	}
	// A row that has changed since may have been mended. It goes only if the gate fails without the others too.
	if rejected = rejections.cover(culprits, culprit.versionMark); rejected == nil && failed {
		rejected = rejections.cover(culprits, culprit.keyMark)
	}
	if len(rejected) > 0 {
		return rejected, nil, nil
	}
	if c.stays {
		failed = ds.leave(c)
	}
	f = &finding{gate: p.Name, kind: p.Type, says: c.says, holds: p.Holds(), failed: failed, amount: c.amount}
	f.blame(culprits)
	return nil, f, nil
}
