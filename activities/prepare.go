package activities

import (
	"cmp"
	"context"
	"time"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/retention"
	"github.com/georefresh/georefresh/sqlc"
)

// PrepareInput is the input of Prepare.
type PrepareInput struct {
	Ref
	// Mend also sets up again a capture or a target that is broken.
	Mend bool `json:"mend,omitempty"`
	// Definition is the hash of the definition that the caller's file has.
	Definition string `json:"definition,omitempty"`
	Chain      Chain  `json:"chain,omitempty"`
	// Detect takes the run's first Detect along.
	Detect bool `json:"detect,omitempty"`
}

// PrepareResult is the result of Prepare.
type PrepareResult struct {
	UID string `json:"uid"`
	// Now is the time by the state's clock. The run catches up to it.
	Now       time.Time `json:"now"`
	LastBatch int64     `json:"last_batch"`
	Paused    bool      `json:"paused,omitempty"`
	// ByFile is set where files are taken only by catching up, which a backfill then does too.
	ByFile bool `json:"by_file,omitempty"`
	// LooseEnds is set where the closing steps have work even if no batch is applied.
	LooseEnds bool     `json:"loose_ends,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
	// Dropped counts the partitions that were past their retention.
	Dropped int `json:"dropped,omitempty"`
	// Upstream and Downstream are the pipelines to refresh before and after, in order.
	// If there are any upstream, nothing has been prepared yet.
	Upstream   []string `json:"upstream,omitempty"`
	Downstream []string `json:"downstream,omitempty"`

	Detected *Outcome[DetectResult] `json:"detected,omitempty"`
}

// Prepare sets up the state schema, the capture and the target where they are
// missing, and adopts an edited definition.
func (a *Activities) Prepare(ctx context.Context, in PrepareInput) (PrepareResult, error) {
	result, err := a.prepare(ctx, in)
	if err == nil && in.Detect && len(result.Upstream) == 0 && !result.Paused {
		in.UID = result.UID
		result.Detected = along(ctx, "Detect", a.Detect, DetectInput{Ref: in.Ref, Until: result.Now, Combine: true})
	}
	return result, err
}

func (a *Activities) prepare(ctx context.Context, in PrepareInput) (PrepareResult, error) {
	return guard(ctx, a, in.Pipeline, func() (result PrepareResult, err error) {
		defer func() { err = a.runtime.RemovedOr(ctx, in.Pipeline, in.UID, err) }()
		upstream, downstream := in.Chain.of(a.runtime.Config(), in.Pipeline)
		if len(upstream) > 0 {
			return PrepareResult{Upstream: upstream, Downstream: downstream}, nil
		}
		p, err := a.runtime.Prepare(ctx, in.Pipeline, pipeline.Preparation{Run: in.run(ctx), UID: in.UID, Mend: in.Mend, Definition: in.Definition})
		if err != nil {
			return result, err
		}
		dropped, err := retention.DropPartitions(ctx, p, in.run(ctx))
		if err != nil {
			return result, err
		}
		result = PrepareResult{UID: p.State.UID, LastBatch: p.State.LastBatch, Paused: p.State.Paused, Warnings: p.Notes, Downstream: downstream, Dropped: dropped}
		if !p.State.Paused {
			if err := cmp.Or(p.CheckProperties(), p.CheckShedding()); err != nil {
				return result, err
			}
			if err := a.logRisks(ctx, p); err != nil {
				return result, err
			}
			notes, err := p.TendRollups(ctx)
			if err != nil {
				return result, err
			}
			result.Warnings = append(result.Warnings, notes...)
			if in.Definition != "" && in.Definition != p.Hash {
				result.Warnings = append(result.Warnings, "your configuration defines this pipeline otherwise than the definition in force, which was used; see `georefresh check`")
			}
		}
		q := sqlc.New(p.DB)
		if result.LooseEnds, err = p.HasLooseEnds(ctx, retention.Every(p)); err != nil {
			return result, err
		}
		result.LooseEnds = result.LooseEnds || p.Config.Reindex == config.ReindexAlways
		result.ByFile = p.Config.Target.Replaces()
		result.Now, err = q.Clock(ctx)
		return result, err
	})
}

// logRisks says what could go wrong with a definition, once in each worker's log.
func (a *Activities) logRisks(ctx context.Context, p *pipeline.Pipeline) error {
	definition := p.State.UID + p.Hash
	if _, done := a.warned.Load(definition); done {
		return nil
	}
	risks, err := p.Risks(ctx)
	if err != nil {
		return err
	}
	for _, risk := range risks {
		p.Log.Warn(risk)
	}
	a.warned.Store(definition, true)
	return nil
}
