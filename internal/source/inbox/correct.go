package inbox

import (
	"context"
	"math"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/georefresh/georefresh/sqlc"
)

// Under append, only applying an event tells whether it is bad. So one that comes
// before then with the same key is set aside, and takes its place if it becomes a dead letter.

// correctionsAtOnce bounds the memory that they take.
const correctionsAtOnce = 1000

// setAside notes an entry that is passed over, unless it is a repeat or could correct nothing.
func (m *merger) setAside(s *slot, e *entry) {
	if _, digest := e.row(); digest != s.Digest && e.problem == "" && len(e.kept) == 0 && !e.keepsGeometry {
		s.correction = e
	}
}

func (m *merger) keepCorrections(ctx context.Context, slots []*slot) error {
	keep := sqlc.KeepCorrectionsParams{PipelineID: m.pipeline}
	for _, s := range slots {
		if e := s.correction; e != nil {
			values, _ := e.row()
			keep.Keys, keep.Vals = append(keep.Keys, s.Key), append(keep.Vals, values)
			keep.Geometries, keep.Versions = append(keep.Geometries, e.geometry), append(keep.Versions, e.version)
		}
	}
	if len(keep.Keys) == 0 {
		return nil
	}
	return sqlc.New(m.tx).KeepCorrections(ctx, keep)
}

// takeCorrections settles those whose time has come. They count as a delivery, so that they take turns with the origin's.
func (i *Inbox) takeCorrections(ctx context.Context, s *state) error {
	at, done, err := i.applied(ctx, i.db(), s)
	for err == nil && done {
		d := noRecords(s.Position)
		if d.corrects, err = sqlc.New(i.db()).SettledCorrections(ctx, i.ID, at.Seq, correctionsAtOnce); err != nil || len(d.corrects) == 0 {
			break
		}
		err = i.take(ctx, s, d, ordinary)
	}
	return err
}

// correct puts the corrections of some keys in the places of their dead letters, and drops the others.
func (m *merger) correct(ctx context.Context, keys []string) error {
	rows, err := sqlc.New(m.tx).TakeCorrections(ctx, m.pipeline, keys)
	if err != nil {
		return err
	}
	types := pgtype.NewMap()
	for _, row := range rows {
		e := &entry{key: row.Key, geometry: row.Geometry, version: row.Version}
		if err := types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, []byte(row.Vals), &e.values); err != nil {
			return err
		}
		m.chunk = append(m.chunk, e)
	}
	m.settled = math.MaxInt64
	return m.flush(ctx)
}
