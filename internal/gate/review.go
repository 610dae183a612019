package gate

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/sqlc"
)

// Review judges one batch, or on trial, those of a whole backlog in turn. It stores nothing until it is told to.
type Review struct {
	gates     []config.Gate
	decisions decisions
	memory    memory
	span      *span
	// opening is the memory as it was before the first batch passed.
	opening []byte
	// Found adds up the findings of the batches that have passed.
	Found Findings
}

// NewReview returns a review by some gates.
func NewReview(gates []config.Gate) *Review { return &Review{gates: gates} }

// Verdict is what the gates make of a batch.
type Verdict struct {
	Findings
	// Rejections must be taken out of the batch, which is then judged again.
	Rejections []Rejection

	probes []*probe
}

// Rejection has some rows of the delta that an operator has rejected.
type Rejection struct {
	Rows   []int32
	Reason string
}

// Open reads the memory and the decisions, if this is the first batch. It reports whether a verdict can have rejections.
func (r *Review) Open(ctx context.Context, b Batch) (rejects bool, err error) {
	if r.span == nil {
		holds, err := holdsOn(ctx, sqlc.New(b.Tx), b.Pipeline.ID, b.Backlog)
		if err != nil {
			return false, err
		}
		if r.memory, err = recall(ctx, b); err != nil {
			return false, err
		}
		r.span = r.memory.resume(b, len(holds) > 0)
		r.decisions = decisions(holds).only(func(h sqlc.GateHold) bool { return h.Decision != nil })
	}
	return len(r.decisions.to(sqlc.Reject)) > 0, nil
}

// Judge asks each gate. One that cannot judge is an error if it would hold, and otherwise a warning.
func (r *Review) Judge(ctx context.Context, b Batch) (v Verdict, err error) {
	growth, err := sqlc.New(b.Tx).Growth(ctx)
	if err != nil {
		return v, err
	}
	exempt := b.Backlog.Kind == sqlc.KindRollback || b.Backlog.Kind == sqlc.KindExpiry
	for _, g := range r.gates {
		if kind := kinds[g.Type]; exempt && !kind.totals || kind.compares && b.Pipeline.Baseline == sqlc.BaselineLoading {
			continue
		}
		p := &probe{Batch: b, Gate: g, growth: growth, past: r.span.Earlier[slot(g)].plus(r.span.Now[slot(g)])}
		err := readOnly(ctx, b.Tx, g, func() error { return r.ask(ctx, p, exempt, &v) })
		switch broken, is := errors.AsType[unfit](err); {
		case err == nil:
			v.probes = append(v.probes, p)
		case !is:
			return v, err
		case exempt:
		case g.Holds():
			return v, broken.explain(g)
		default:
			v.Findings = append(v.Findings, finding{gate: g.Name, kind: g.Type, says: "it cannot judge: " + broken.Error(), failed: true})
		}
	}
	return v, nil
}

func (r *Review) ask(ctx context.Context, p *probe, exempt bool, v *Verdict) error {
	decided := r.decisions.only(func(d sqlc.GateHold) bool { return d.Gate == p.Name && d.Type == p.Type })
	p.rejecting = len(decided.to(sqlc.Reject)) > 0
	if total, kept := r.memory.Totals[slot(p.Gate)]; kept {
		p.layer = &total
	}
	claims, err := kinds[p.Type].read(ctx, p)
	if p.layer != nil {
		r.memory.Totals[slot(p.Gate)] = *p.layer
	}
	if err != nil || exempt {
		return err
	}
	for _, c := range claims {
		switch rejected, f, err := decided.weigh(ctx, p, c); {
		case err != nil:
			return err
		case rejected != nil:
			reasons := decided.to(sqlc.Reject)
			v.Rejections = append(v.Rejections, Rejection{rejected, Rejected + p.Name + ": " + reasons[len(reasons)-1].Reason})
		case f != nil:
			v.Findings = append(v.Findings, *f)
		}
	}
	return nil
}

// Pass counts a batch as applied.
func (r *Review) Pass(v Verdict) {
	r.Found, r.opening = r.Found.with(v.Findings, false), r.before()
	totals, now := map[string]tally{}, map[string]tally{}
	for _, p := range v.probes {
		if p.layer != nil {
			totals[slot(p.Gate)] = p.layer.plus(p.own)
		}
		// A warning is given once, and not for each later batch of the same change.
		if slices.ContainsFunc(v.Warnings(), func(o Objection) bool { return o.Gate == p.Name }) || p.Backlog.Kind == sqlc.KindRollback {
			delete(r.span.Earlier, slot(p.Gate))
		} else {
			now[slot(p.Gate)] = r.span.Now[slot(p.Gate)].plus(p.own)
		}
	}
	r.memory.Totals, r.span.Now, r.span.Decided = totals, now, len(r.decisions) > 0
}

func (r *Review) before() []byte {
	if r.opening != nil {
		return r.opening
	}
	text, _ := json.Marshal(r.memory) // plain data
	return text
}

// Save stores the memory, and the warnings with the batch that has passed, if that got a number.
func (r *Review) Save(ctx context.Context, q *sqlc.Queries, pipeline int32, batch int64) error {
	r.memory.AsOf.Batch = max(r.memory.AsOf.Batch, batch)
	text, _ := json.Marshal(r.memory) // plain data
	warnings := r.Found.Warnings()
	if err := q.SetGateMemory(ctx, pipeline, text); err != nil || len(warnings) == 0 {
		return err
	}
	text, _ = json.Marshal(warnings)
	return q.SetWarnings(ctx, pipeline, batch, text)
}

// WarningsOf returns the warnings that are stored with a batch.
func WarningsOf(b sqlc.Batch) []Objection {
	warnings := []Objection{}
	_ = json.Unmarshal(b.Warnings, &warnings) // it is empty where there is no batch
	return warnings
}
