package inbox

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/record"
	"github.com/georefresh/georefresh/internal/secret"
	"github.com/georefresh/georefresh/sqlc"
)

// divide cuts a chunk by the size of the stored rows that it needs, since a small event may keep a large value.
func (m *merger) divide(ctx context.Context, chunk []*entry) (parts [][]*entry, err error) {
	var keys []string
	var places []int
	for at, e := range chunk {
		if m.needsStored(e) {
			keys, places = append(keys, e.key), append(places, at)
		}
	}
	var sizes []int32
	if len(keys) > 0 {
		sizes, err = sqlc.New(m.tx).InboxSizes(ctx, m.pipeline, keys)
	}
	var from, bytes int
	for n, size := range sizes {
		if bytes += int(size); bytes >= chunkBytes {
			parts, from, bytes = append(parts, chunk[from:places[n]+1]), places[n]+1, 0
		}
	}
	if from < len(chunk) {
		parts = append(parts, chunk[from:])
	}
	return parts, err
}

// stored returns a slot for each of a chunk's keys that the inbox has.
func (m *merger) stored(ctx context.Context, chunk []*entry) (map[string]*slot, error) {
	var needed []string
	keys := make([]string, 0, len(chunk))
	for _, e := range chunk {
		if keys = append(keys, e.key); m.needsStored(e) {
			needed = append(needed, e.key)
		}
	}
	q := sqlc.New(m.tx)
	slots := make(map[string]*slot, len(chunk))
	if m.seq == 0 && m.Version == "" { // there is no row yet
		return slots, nil
	}
	heads, err := q.InboxHeads(ctx, keys, m.pipeline)
	for _, head := range heads {
		slots[head.Key] = &slot{InboxHeadsRow: head}
	}
	if err != nil || len(needed) == 0 {
		return slots, err
	}
	slices.Sort(needed)
	rows, err := q.InboxValues(ctx, slices.Compact(needed), m.pipeline)
	if err != nil {
		return nil, err
	}
	types := pgtype.NewMap()
	for _, row := range rows {
		e := &entry{geometry: row.Geometry, problem: row.Problem}
		if err := types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, []byte(row.Vals), &e.values); err != nil {
			return nil, err
		}
		if s := slots[row.Key]; s != nil {
			s.entry = e
		}
	}
	return slots, nil
}

// store writes the slots that have changed.
func (m *merger) store(ctx context.Context, slots []*slot) error {
	var changed []*slot
	versions := sqlc.SetInboxVersionsParams{PipelineID: m.pipeline}
	for _, s := range slots {
		if s.changed {
			m.seq++
			s.Seq, changed = m.seq, append(changed, s)
		} else if s.redated {
			versions.Keys, versions.Versions = append(versions.Keys, s.Key), append(versions.Versions, s.Version)
			versions.Replayed = append(versions.Replayed, s.Replayed)
		}
	}
	if len(versions.Keys) > 0 {
		if err := sqlc.New(m.tx).SetInboxVersions(ctx, versions); err != nil {
			return err
		}
	}
	changed, err := m.copyNew(ctx, changed)
	if err != nil {
		return err
	}
	if err := m.put(ctx, changed); err != nil {
		return err
	}
	return m.placeParts(ctx, slots)
}

// put writes rows. If PostGIS cannot read a geometry, it narrows down on that row, and makes it a dead letter.
func (m *merger) put(ctx context.Context, slots []*slot) error {
	if len(slots) == 0 {
		return nil
	}
	err := pgx.BeginFunc(ctx, m.tx, func(tx pgx.Tx) error { return sqlc.New(tx).PutInboxRows(ctx, m.rowsOf(slots)) })
	if !fault.OfRow(err) {
		return err
	}
	if e := slots[0].entry; len(slots) == 1 {
		if e.geometry == "" {
			return fault.WithRemedy(err, "see that the target's database has an encoding that holds the source's text, such as UTF8")
		}
		e.refuse("the geometry cannot be read: %s", pg.Refusal{Err: err}.Reason())
		e.raw, e.geometry = cut(e.geometry, record.MaxRaw), ""
		return m.put(ctx, slots)
	}
	for part := range slices.Chunk(slots, (len(slots)+15)/16) {
		if err := m.put(ctx, part); err != nil {
			return err
		}
	}
	return nil
}

func (m *merger) rowsOf(slots []*slot) sqlc.PutInboxRowsParams {
	p := sqlc.PutInboxRowsParams{PipelineID: m.pipeline}
	for _, s := range slots {
		e := *s.entry
		if s.Gone {
			e = entry{}
		} else if e.problem != "" {
			e.problem = secret.Scrub(clean(e.problem + " (" + e.place.String() + ")"))
		}
		p.Keys, p.Seqs, p.Digests = append(p.Keys, s.Key), append(p.Seqs, s.Seq), append(p.Digests, s.Digest)
		p.Gone, p.Keyless, p.Sizes = append(p.Gone, s.Gone), append(p.Keyless, e.keyless), append(p.Sizes, s.size())
		p.Versions, p.Replayed = append(p.Versions, s.Version), append(p.Replayed, s.Replayed)
		p.Vals, p.Geometries = append(p.Vals, s.values), append(p.Geometries, e.geometry)
		p.Problems, p.Raws = append(p.Problems, e.problem), append(p.Raws, e.raw)
	}
	return p
}
