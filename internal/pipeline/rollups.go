package pipeline

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/rollup"
	"github.com/georefresh/georefresh/sqlc"
)

// Keeper returns the keeper of the rollups, for a transaction in which the state is now.
func (p *Pipeline) Keeper(tx pgx.Tx, now sqlc.Pipeline) rollup.Keeper {
	return rollup.Keeper{Tx: tx, Pipeline: now, Target: p.Target, File: p.Config, Run: p.run}
}

// RollupOffer returns the rollups that this process's file has.
func (p *Pipeline) RollupOffer() rollup.Offer {
	file := p.runtime.Config()
	offer := rollup.Offer{Written: file.Modified, Outdated: true, Awaited: file.Writes}
	if settings, has := file.Pipelines[p.Config.Name]; has {
		offer.Rollups, offer.Outdated = settings.Rollups, settings.Definition().Hash() != p.Hash
	}
	return offer
}

// TendRollups adopts an edit to the rollups and follows their regions. It returns what the user should be told.
func (p *Pipeline) TendRollups(ctx context.Context) (notes []string, err error) {
	offer := p.RollupOffer()
	if p.State.Rollups == nil && len(offer.Rollups) == 0 {
		return nil, nil
	}
	err = p.Locked(ctx, func(tx pgx.Tx, now sqlc.Pipeline) (err error) {
		if now.Definition == p.State.Definition && !now.Paused { // or else whoever redefined it has tended them
			notes, err = p.tendRollups(ctx, tx, now, offer, rollup.Untouched)
		}
		return err
	})
	return notes, err
}

func (p *Pipeline) tendRollups(ctx context.Context, tx pgx.Tx, now sqlc.Pipeline, offer rollup.Offer, upheaval rollup.Upheaval) ([]string, error) {
	notes, err := p.Keeper(tx, now).Tend(ctx, offer, upheaval)
	for _, note := range notes { // a following run has no result to put them in
		p.Log.Warn(note)
	}
	return notes, err
}

// refitRollups follows a new definition in the transaction that alters the target, so that no batch meets a rollup which does not fit.
func (p *Pipeline) refitRollups(ctx context.Context, tx pgx.Tx, now sqlc.Pipeline, reshaped bool) error {
	upheaval := rollup.Redefined
	if reshaped || p.Earlier != nil && p.Earlier.Layout.Target != p.Layout.Target {
		upheaval = rollup.Rewritten
	}
	notes, err := p.tendRollups(ctx, tx, now, p.RollupOffer(), upheaval)
	p.Notes = append(p.Notes, notes...)
	return err
}

// CompareRollups holds each rollup against a fresh GROUP BY of the target, while batches go on.
func (p *Pipeline) CompareRollups(ctx context.Context) (drifts []rollup.Drift, notes []string, err error) {
	kept, err := rollup.Load(ctx, p.DB, p.State)
	if err != nil {
		return nil, nil, err
	}
	for _, r := range kept {
		err := pg.Write(ctx, p.DB, func(tx pgx.Tx) error {
			drift, more, err := p.Keeper(tx, p.State).Compare(ctx, r)
			drifts, notes = append(drifts, drift), append(notes, more...)
			return err
		})
		if err != nil {
			return nil, nil, fmt.Errorf("comparing the rollup %s: %w", r.Table, err)
		}
	}
	return drifts, notes, nil
}

// MendRollups counts anew the rollups that have drifted. A batch that overwrites
// somebody else's row takes out of them what they never counted.
func (p *Pipeline) MendRollups(ctx context.Context) error {
	drifts, _, err := p.CompareRollups(ctx)
	tables := rollup.Drifting(drifts)
	if err != nil || len(tables) == 0 {
		return err
	}
	p.Log.Warn("rollups have drifted, and are counted anew", "rollups", tables)
	return p.Locked(ctx, func(tx pgx.Tx, now sqlc.Pipeline) error {
		if now.Definition != p.State.Definition { // the baseline that is due ends in this too
			return nil
		}
		return p.Keeper(tx, now).Mend(ctx, tables)
	})
}
