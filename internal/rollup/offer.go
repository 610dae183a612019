package rollup

import (
	"context"
	"encoding/json"
	"time"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/sqlc"
)

// Offer is the rollups that a worker's file has.
type Offer struct {
	Rollups []config.Rollup
	// Written is when the file was last written.
	Written time.Time
	// Outdated is set where the rest of the file has shown it to be an old one.
	Outdated bool
	// Awaited reports whether a table is one that some pipeline is going to make.
	Awaited func(config.Table) bool
}

// Standing is what becomes of an offer.
type Standing int

// An offer has the rollups in force, or replaces them, or is passed over for being older.
const (
	Same Standing = iota
	Edit
	Older
)

// Judge returns the settings that are to be in force after the offer.
func (o Offer) Judge(p sqlc.Pipeline) (settings []config.Rollup, s Standing, err error) {
	if p.Rollups != nil {
		if err := json.Unmarshal(p.Rollups, &settings); err != nil {
			return nil, s, fault.Permanentf("run the version of georefresh that wrote them", "the stored rollups of %s cannot be read: %w", p.Name, err)
		}
	}
	switch {
	case len(settings)+len(o.Rollups) == 0, sameJSON(settings, o.Rollups):
		return settings, Same, nil
	case o.Outdated, p.RollupsWrittenAt != nil && o.Written.Before(*p.RollupsWrittenAt):
		return settings, Older, nil
	}
	return o.Rollups, Edit, nil
}

// adopt stores an offer as the rollups in force.
func (k Keeper) adopt(ctx context.Context, o Offer) (err error) {
	var settings []byte
	if len(o.Rollups) > 0 {
		if settings, err = json.Marshal(o.Rollups); err != nil {
			return err
		}
	}
	return sqlc.New(k.Tx).SetRollups(ctx, settings, o.Written, k.Pipeline.ID)
}
