package oracle

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// holdings is what a pipeline has made of its source: the rows on the map, and the revisions of its dead letters.
type holdings struct {
	rows    map[int64]Row
	letters map[int64]int64
}

func readTarget(ctx context.Context, tx pgx.Tx, l *Layer) (holdings, error) {
	held := holdings{rows: map[int64]Row{}, letters: map[int64]int64{}}
	rows, err := query[Row](ctx, tx, fmt.Sprintf(`
		SELECT id, coalesce(rev, 0), coalesce(name, ''), coalesce(ST_AsGeoJSON(geom), ''), false, false FROM %s WHERE %s
		UNION ALL
		SELECT coalesce(substring(key FROM '^\{(\d+)\}$')::bigint, 0), coalesce((payload ->> 'rev')::bigint, 0), '', '', false, true
		FROM georefresh.dead_letter WHERE pipeline_id = (SELECT id FROM georefresh.pipeline WHERE name = $1)`,
		l.table(), l.active()), l.Name)
	for _, row := range rows {
		if row.Bad {
			held.letters[row.ID] = row.Rev
		} else {
			held.rows[row.ID] = row
		}
	}
	return held, err
}

// compare looks for each ID's last change before caughtUp. A later one may stand in its place.
func (l *Ledger) compare(held holdings, caughtUp time.Time, report reporter) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, row := range held.rows {
		if !l.has(row) {
			report(Invented, "the target has %+v", row)
		}
	}
	for id, rev := range held.letters {
		if !slices.ContainsFunc(l.versions[id], func(v *version) bool { return v.Bad && v.Rev == rev }) {
			report(Invented, "revision %d of %d is a dead letter, and was not a bad row", rev, id)
		}
	}
	for id, versions := range l.versions {
		for _, due := range slices.Backward(versions) {
			if due.confirmedBefore(caughtUp) {
				if has, ok := l.shows(held, due.Row); !ok {
					report(Lost, "revision %d of %d was committed at %s, and the target has %s", due.Rev, id, due.confirmed.Format(time.StampMilli), has)
				}
				break
			}
		}
	}
	if caughtUp.After(l.checked) {
		l.checked = caughtUp
	}
}

// shows reports whether the holdings have that version or a later one, and says what they have.
func (l *Ledger) shows(held holdings, due Row) (has string, ok bool) {
	if rev, dead := held.letters[due.ID]; dead {
		return fmt.Sprintf("a dead letter of revision %d", rev), rev >= due.Rev
	}
	if row, present := held.rows[due.ID]; present {
		return fmt.Sprintf("revision %d", row.Rev), row.Rev >= due.Rev
	}
	return "no row", l.deleteAfter(due.ID, due.Rev-1) != 0
}
