package lineage

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// reader reads one snapshot of the state and the target.
type reader struct {
	*pipeline.Pipeline
	tx      pgx.Tx
	q       *sqlc.Queries
	layouts map[int32]*layout.Layout
}

// row is a key's row as it was seen under a definition. Active is nil if there was none.
type row struct {
	Definition int32
	Active     *bool
	Values     []*string
	Geometry   *string
	Hash       *int64
	Batch      *string
}

type record struct {
	Number     int64
	Kind       string
	AppliedAt  time.Time
	Checkpoint []byte
}

// write is a batch's write to the key, with the row that it replaced.
type write struct {
	record
	BatchKey  string
	NewActive *bool
	NewHash   *int64
	row
}

// rowSQL selects a row but for its definition, given its columns' prefix. Unlike
// the cast from bytes, that from hex lets an unclosed ring through.
func rowSQL(prefix string) string {
	return fmt.Sprintf("%[1]sactive, %[1]svals, ST_AsEWKT(encode(%[1]sgeom, 'hex')::geometry, 20), georefresh.row_hash(%[1]svals, %[1]sgeom), %[1]sbatch", prefix)
}

func (r *reader) current(ctx context.Context, key string) (row, error) {
	rows, err := pg.Structs[row](ctx, r.tx, "SELECT $2::integer, "+rowSQL("t.")+" FROM "+r.Target.Lookup("$1::text")+" t", key, r.State.Definition)
	if len(rows) == 0 {
		return row{}, err
	}
	return rows[0], err
}

// writes returns the latest writes under each spelling, the newest first: one more than the limit,
// to tell whether there are more. A replaced row may spell the key in yet another way.
func (r *reader) writes(ctx context.Context, spellings []string, limit int) (all []write, err error) {
	read := map[string]bool{}
	for ; len(spellings) > 0; spellings = spellings[1:] {
		if read[spellings[0]] {
			continue
		}
		read[spellings[0]] = true
		writes, err := pg.Structs[write](ctx, r.tx, fmt.Sprintf(`
			SELECT b.number, b.kind, b.applied_at, b.checkpoint, b.key, v.new_active, v.new_hash, b.definition, %s
			FROM (SELECT * FROM georefresh.version v WHERE %s ORDER BY v.batch DESC LIMIT $3::bigint + 1) v,
				LATERAL (SELECT * FROM georefresh.batch b WHERE b.pipeline_id = v.pipeline_id AND b.number = v.batch LIMIT 1) b`,
			rowSQL("v.old_"), sqlc.VersionsOf("$1", "$2::text")), r.State.ID, spellings[0], cmp.Or(limit, math.MaxInt32))
		if err != nil {
			return nil, err
		}
		for _, w := range writes {
			l, err := r.layout(ctx, w.Definition)
			if err != nil {
				return nil, err
			}
			if len(l.Key) > 0 && !slices.Equal(l.Key.Names(), r.Layout.Key.Names()) { // the same text named another row then
				continue
			}
			all, spellings = append(all, w), append(spellings, keyOf(l, w.Values)...)
		}
	}
	slices.SortFunc(all, func(a, b write) int { return cmp.Compare(b.Number, a.Number) })
	return all, nil
}

// keyOf returns the key among a row's values, if it is there.
func keyOf(l *layout.Layout, values []*string) []string {
	var parts []*string
	for _, name := range l.Key.Names() {
		if at := slices.Index(l.FieldNames(), name); at >= 0 && at < len(values) {
			parts = append(parts, values[at])
		}
	}
	if len(parts) == 0 || len(parts) < len(l.Key) {
		return nil
	}
	return []string{pg.Array(parts)}
}

// layout returns a definition's layout, which is empty if that has been pruned.
func (r *reader) layout(ctx context.Context, number int32) (*layout.Layout, error) {
	if l := r.layouts[number]; l != nil {
		return l, nil
	}
	l := &layout.Layout{}
	r.layouts[number] = l
	stored, err := r.q.DefinitionByNumber(ctx, r.State.ID, number)
	if errors.Is(err, pgx.ErrNoRows) {
		return l, nil
	} else if err != nil {
		return nil, err
	}
	return l, json.Unmarshal(stored.Layout, l)
}
