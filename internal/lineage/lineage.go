// Package lineage tells the versions that one key has had in a target, and which batch wrote each.
package lineage

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// ErrNoKey is the error for a value that the key's type does not accept.
var ErrNoKey = errors.New("no key")

// History is what is known of one key.
type History struct {
	Pipeline string `json:"pipeline"`
	// Key is as [pg.ShowKey] gives it.
	Key any `json:"key"`
	// Versions has the newest first. More is set if the limit has left some out.
	Versions []Version `json:"versions"`
	More     bool      `json:"more"`
	// CompleteAfter is the last batch that has no old versions, and CutBy says why. Both are unset if every batch has them.
	CompleteAfter int64  `json:"complete_after"`
	CutBy         string `json:"cut_by,omitempty"`
}

// What cuts a history short.
const (
	CutByLoad      = "first load"
	CutByRetention = "retention"
	CutBySetting   = "keep_versions"
)

// Found is the operation of a row that was there, and whose own write has no version.
const Found = "found"

// Version is a row as one write left it.
type Version struct {
	// Operation is insert, update, delete or [Found].
	Operation string `json:"operation"`
	// Batch, AppliedAt, Kind and Position come from the batch's record, and are nil once that is gone.
	Batch     *int64          `json:"batch"`
	AppliedAt *time.Time      `json:"applied_at"`
	Kind      *string         `json:"kind"`
	Position  json.RawMessage `json:"source_position"`
	// BatchKey and WorkflowID are nil for a row that no batch has written.
	BatchKey   *string `json:"batch_key"`
	WorkflowID *string `json:"workflow_id"`

	// Active is nil where the write left no row.
	Active *bool `json:"active"`
	// Values has each column's text, and Geometry is EWKT. Both are nil if there was no row, or it is no longer known.
	Values   map[string]*string `json:"values"`
	Geometry *string            `json:"geometry"`
	// Altered is set if no batch had written the row just so when it was next seen: somebody else wrote it, or its columns changed.
	Altered bool `json:"altered"`
}

// Of returns up to limit versions of a key, or all for 0. The key is in the form that [pg.Key] describes.
func Of(ctx context.Context, p *pipeline.Pipeline, key string, limit int) (History, error) {
	h := History{Pipeline: p.Config.Name, Versions: []Version{}}
	if !p.Config.KeepVersions {
		return h, fault.Permanentf("turn that on for the batches to come, or set target.history", "%s has `keep_versions: false`, so it keeps no versions", h.Pipeline)
	}
	err := pg.Read(ctx, p.DB, func(tx pgx.Tx) error {
		spellings, err := p.Target.Spellings(ctx, tx, key)
		if fault.OfRow(err) {
			return fault.Permanentf("give a value for "+pg.Quoted(p.Layout.Key.Names()),
				"%v is %w of %s: %s", pg.ShowKey(key), ErrNoKey, h.Pipeline, pg.Refusal{Err: err}.Reason())
		} else if err != nil {
			return err
		}
		h.Key = pg.ShowKey(spellings[0])
		r := &reader{Pipeline: p, tx: tx, q: sqlc.New(tx), layouts: map[int32]*layout.Layout{p.State.Definition: p.Layout}}
		lost, err := r.q.VersionsLost(ctx, p.State.ID)
		if err != nil {
			return err
		}
		h.Versions, err = r.versions(ctx, spellings, limit, lost.Unkept)
		switch h.CompleteAfter = max(lost.Loaded, lost.Unkept, lost.Pruned); h.CompleteAfter {
		case 0:
		case lost.Loaded:
			h.CutBy = CutByLoad
		case lost.Unkept:
			h.CutBy = CutBySetting
		default:
			h.CutBy = CutByRetention
		}
		return err
	})
	if h.More = limit > 0 && len(h.Versions) > limit; h.More {
		h.Versions = h.Versions[:limit]
	}
	return h, err
}
