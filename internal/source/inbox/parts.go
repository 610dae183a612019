package inbox

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/target"
	"github.com/georefresh/georefresh/sqlc"
)

// parts narrows a snapshot to the parts of the layer that occur in it.
type parts struct {
	view
	table *target.Table
	// file names the delivery, and met has its parts.
	file string
	met  map[string]bool
}

// partsOf returns nil unless a delivery replaces parts. It first sorts the inbox's rows anew if the settings have changed.
func (i *Inbox) partsOf(ctx context.Context, tx pgx.Tx, s *state, d Delivery) (p *parts, err error) {
	var by string
	if i.Pipeline.Target.Replaces() {
		if !d.Snapshot {
			return nil, nil
		}
		p = &parts{view{i, s.shape}, &target.Table{Settings: i.Pipeline.Target, Layout: i.Layout}, d.Name, map[string]bool{}}
		by = p.value()
	}
	if by == s.shape.PartBy {
		return p, nil
	}
	s.shape.PartBy = by
	if err := sqlc.New(tx).ForgetParts(ctx, i.ID); err != nil || p == nil {
		return nil, err
	}
	defer clear(p.met)
	for ask := (sqlc.InboxPageParams{PipelineID: i.ID, Until: s.LastSeq, Most: chunkRows}); ; {
		rows, err := sqlc.New(tx).InboxPage(ctx, ask)
		if err != nil || len(rows) == 0 {
			return p, err
		}
		var keys []string
		for _, row := range rows {
			keys, ask.After = append(keys, row.Key), row.Seq
		}
		if err := p.place(ctx, tx, keys); err != nil {
			return nil, err
		}
	}
}

// value is the SQL for a source row's part, just as the target will have it.
func (p *parts) value() string {
	field := p.table.Part()
	return fmt.Sprintf("ARRAY[%s::%s::text]::text", field.Value(), field.Cast())
}

// placeSQL files some rows under their parts, and returns those. A row that was refused on its way
// in may have lost its values, so it speaks for no part, and stays where it was unless it shows one.
const placeSQL = `
WITH placed AS (
	SELECT r.key, r.problem IS NULL AS sound, (SELECT %s FROM %s) AS part FROM ` + byKeys + ` WHERE NOT r.gone AND NOT r.keyless OFFSET 0),
filed AS (
	INSERT INTO georefresh.inbox_part (pipeline_id, key, part)
	SELECT $1, key, part FROM placed n WHERE (sound OR part <> '{NULL}')
		AND part IS DISTINCT FROM (SELECT o.part FROM georefresh.inbox_part o WHERE o.pipeline_id = $1 AND o.key = n.key)
	ORDER BY key -- so that all look-ups are over before the table grows
	ON CONFLICT (pipeline_id, key) DO UPDATE SET part = excluded.part)
SELECT DISTINCT part FROM placed WHERE sound`

// place passes over a row whose part cannot be computed. Transform makes a dead letter of it.
func (p *parts) place(ctx context.Context, tx pgx.Tx, keys []string) error {
	var found []string
	err := pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) (err error) {
		found, err = pg.Values[string](ctx, tx, fmt.Sprintf(placeSQL, p.value(), p.typedRow()), p.ID, keys)
		return err
	})
	for _, part := range found {
		p.met[part] = true
	}
	switch {
	case !fault.OfRow(err):
		return err
	case len(keys) <= 1:
		return nil
	}
	for some := range slices.Chunk(keys, (len(keys)+15)/16) {
		if err := p.place(ctx, tx, some); err != nil {
			return err
		}
	}
	return nil
}

// placeParts notes the parts of a chunk that has been stored.
func (m *merger) placeParts(ctx context.Context, slots []*slot) error {
	if m.parts == nil {
		return nil
	}
	if limit := m.settings.Target.FileLimit(); m.seq-m.began > int64(limit) {
		return fault.Permanentf("send its parts in several files, or raise target.replace_limit",
			"%s changes over %d rows, which is too many for one transaction", m.parts.file, limit)
	}
	var there, gone []string
	for _, s := range slots {
		if s.Gone {
			gone = append(gone, s.Key)
		} else {
			there = append(there, s.Key)
		}
	}
	if len(gone) > 0 {
		if err := sqlc.New(m.tx).LeaveParts(ctx, m.pipeline, gone); err != nil || len(there) == 0 {
			return err
		}
	}
	return m.parts.place(ctx, m.tx, there)
}

// membersSQL selects the keys in the parts $2 that are no newer than $3, with their numbers.
// The target may have rows there that the inbox has never heard of.
const membersSQL = `
SELECT m.key, m.seq FROM unnest($2::text[]) p(part), LATERAL (
	SELECT o.key, (SELECT r.seq FROM georefresh.inbox_row r WHERE r.pipeline_id = $1 AND r.key = o.key) AS seq
	FROM georefresh.inbox_part o WHERE o.pipeline_id = $1 AND left(o.part, 400) = left(p.part, 400) AND o.part = p.part
	UNION ALL
	SELECT t.key COLLATE "C", 0 FROM (%s) t
	WHERE (SELECT true FROM georefresh.inbox_row r WHERE r.pipeline_id = $1 AND r.key = t.key COLLATE "C") IS NULL OFFSET 0) m
WHERE m.seq <= $3`

// deleteUnmetInParts deletes the rows of the delivery's parts that it lacks.
func (m *merger) deleteUnmetInParts(ctx context.Context) error {
	var unmet []*slot
	var row sqlc.InboxHeadsRow
	rows, _ := m.tx.Query(ctx, fmt.Sprintf(membersSQL, m.parts.table.KeysOfPart("(p.part::text[])[1]")),
		m.pipeline, slices.Collect(maps.Keys(m.parts.met)), m.began)
	gone := &entry{gone: true}
	_, err := pgx.ForEachRow(rows, []any{&row.Key, &row.Seq}, func() error {
		if !m.met.has(row.Seq) && len(unmet) <= m.settings.Target.FileLimit() { // more would be refused anyway
			unmet = append(unmet, &slot{InboxHeadsRow: sqlc.InboxHeadsRow{Key: row.Key, Gone: true}, entry: gone, changed: true})
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("reading the target %s: %w", m.parts.Layout.Target, err)
	}
	for some := range slices.Chunk(unmet, chunkRows) {
		if err := m.store(ctx, some); err != nil {
			return err
		}
	}
	return nil
}
