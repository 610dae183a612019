package lineage

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// versions pairs each write with the row that the next one replaced, or that the target has now.
// It may return more than the limit. It stops at the batch unkept, before which no write can be paired.
func (r *reader) versions(ctx context.Context, spellings []string, limit int, unkept int64) ([]Version, error) {
	next, err := r.current(ctx, spellings[0])
	if err != nil {
		return nil, err
	}
	writes, err := r.writes(ctx, spellings, limit)
	if err != nil {
		return nil, err
	}
	versions := []Version{}
	for _, w := range writes {
		if w.Number <= unkept {
			break
		}
		v := Version{Operation: w.operation(), Active: w.NewActive}
		v.writtenBy(w.BatchKey, &w.record)
		if w.NewActive != nil && next.Active != nil && next.Batch != nil && *next.Batch == w.BatchKey {
			v.Altered = *next.Active != *w.NewActive || *next.Hash != *w.NewHash
			err = r.fill(ctx, &v, next)
		} else {
			versions, err = r.addFound(ctx, versions, next)
		}
		if err != nil {
			return nil, err
		}
		versions, next = append(versions, v), w.row
	}
	return r.addFound(ctx, versions, next)
}

func (w write) operation() string {
	switch was, is := w.Active != nil && *w.Active, w.NewActive != nil && *w.NewActive; {
	case w.NewActive == nil, was && !is:
		return "delete"
	case w.Active == nil, is && !was:
		return "insert"
	}
	return "update"
}

// addFound adds a row that no version accounts for, with as much as is known of its batch.
func (r *reader) addFound(ctx context.Context, versions []Version, found row) ([]Version, error) {
	if found.Active == nil {
		return versions, nil
	}
	v := Version{Operation: Found, Active: found.Active}
	if found.Batch != nil {
		switch b, err := r.q.BatchByKey(ctx, r.State.ID, *found.Batch); {
		case errors.Is(err, pgx.ErrNoRows):
			v.writtenBy(*found.Batch, nil)
		case err != nil:
			return nil, err
		default:
			v.writtenBy(b.Key, &record{b.Number, b.Kind, b.AppliedAt, b.Checkpoint})
		}
	}
	err := r.fill(ctx, &v, found)
	return append(versions, v), err
}

func (v *Version) writtenBy(batchKey string, b *record) {
	if v.BatchKey = &batchKey; strings.Contains(batchKey, "/") {
		v.WorkflowID = new(batchKey[:strings.LastIndex(batchKey, "/")])
	}
	if b != nil {
		v.Batch, v.Kind, v.AppliedAt, v.Position = &b.Number, &b.Kind, new(b.AppliedAt.UTC()), b.Checkpoint
	}
}

// fill gives a version a row's values, under the names that they had when it was seen.
func (r *reader) fill(ctx context.Context, v *Version, from row) error {
	l, err := r.layout(ctx, from.Definition)
	if err != nil {
		return err
	}
	v.Values, v.Geometry = map[string]*string{}, from.Geometry
	for i, value := range from.Values {
		name := fmt.Sprint("column ", i+1)
		if i < len(l.Fields) {
			name = l.Fields[i].Name
		}
		v.Values[name] = value
	}
	return nil
}
