package files

import (
	"context"
	"errors"
	"slices"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/inbox"
	"github.com/georefresh/georefresh/sqlc"
)

// changes is a glob of which each file is taken once. No time or name tells which
// have been, since a file may come late, so a ledger in the state schema lists them.
type changes struct{ origin }

// remembered is how many files the ledger keeps after they have gone, in case one is sent again.
const remembered = 1000

// ledger sets the files that were taken against those that are there.
type ledger struct {
	byName map[string]sqlc.TakenFilesRow
	gone   []sqlc.TakenFilesRow // the latest first
	due    []entry
}

func (c changes) ledger(ctx context.Context, at position) (*ledger, error) {
	entries, err := c.list()
	if err != nil {
		return nil, err
	}
	var taken []sqlc.TakenFilesRow
	if at.Taken > 0 {
		if taken, err = sqlc.New(c.State).TakenFiles(ctx, c.ID); err != nil {
			return nil, err
		}
	}
	l := &ledger{byName: make(map[string]sqlc.TakenFilesRow, len(taken))}
	for _, t := range taken {
		l.byName[string(t.Name)] = t
	}
	there := make(map[string]bool, len(entries))
	for _, e := range entries {
		if there[e.name] = true; l.byName[e.name].Stamp != e.stamp {
			l.due = append(l.due, e)
		}
	}
	l.gone = slices.DeleteFunc(taken, func(t sqlc.TakenFilesRow) bool { return there[string(t.Name)] })
	return l, nil
}

// has reports whether a file was taken, and has only been touched, sent again or renamed.
// The same content under a new name and time is a new file: a change may well be repeated.
func (l *ledger) has(e entry, sum string) bool {
	return l.byName[e.name].Sum == sum ||
		slices.ContainsFunc(l.gone, func(t sqlc.TakenFilesRow) bool { return t.Sum == sum && t.Modified == e.modified.UnixNano() })
}

// surplus returns the names that the ledger should forget.
func (l *ledger) surplus() (names [][]byte) {
	for _, t := range l.gone[min(remembered, len(l.gone)):] {
		names = append(names, t.Name)
	}
	return names
}

func (c changes) Deliver(ctx context.Context, ask inbox.Ask, each func(inbox.Delivery) error) error {
	at, err := decode(ask.At)
	if err != nil {
		return err
	}
	l, err := c.ledger(ctx, at)
	if err != nil {
		return err
	} else if len(l.due) == 0 && ask.At == nil {
		return c.noFile()
	}
	for i, e := range l.due {
		next := position{File: e.name, Taken: at.Taken + int64(i) + 1}
		if err := c.take(ctx, ask, l, e, next, each); errors.Is(err, errWriting) { // the later ones wait, to keep their order
			return c.leave(e, ask.At)
		} else if err != nil {
			return err
		}
		ask.At = next.encode()
	}
	return nil
}

func (c changes) take(ctx context.Context, ask inbox.Ask, l *ledger, e entry, next position, each func(inbox.Delivery) error) error {
	f, err := c.open(ctx, e)
	if err != nil {
		return err
	}
	defer f.close()
	if next.Sum, err = f.sum(ctx); err != nil {
		return err
	}
	d := nothing(f, next)
	if !l.has(e, next.Sum) {
		d = c.delivery(ctx, ask, f, next)
	}
	d.Note = func(tx pg.DB) (err error) {
		q := sqlc.New(tx)
		if next.Taken == 1 {
			err = q.ForgetAllTakenFiles(ctx, c.ID)
		} else if e == l.due[len(l.due)-1] && len(l.gone) > remembered { // until then, one may turn out to be renamed
			err = q.ForgetTakenFiles(ctx, c.ID, l.surplus())
		}
		if err != nil {
			return err
		}
		return q.NoteTakenFile(ctx, sqlc.NoteTakenFileParams{
			PipelineID: c.ID, Name: []byte(e.name), Number: next.Taken, Modified: e.modified.UnixNano(), Stamp: e.stamp, Sum: next.Sum,
		})
	}
	return each(d)
}

func (c changes) due(ctx context.Context, after inbox.Position) ([]entry, error) {
	at, err := decode(after)
	if err != nil {
		return nil, err
	}
	l, err := c.ledger(ctx, at)
	if err != nil {
		return nil, err
	}
	return l.due, nil
}

func (c changes) Lag(ctx context.Context, after inbox.Position) (source.Lag, error) {
	due, err := c.due(ctx, after)
	return lagOf(due), err
}

// Waiting implements [inbox.Queue].
func (c changes) Waiting(ctx context.Context, after inbox.Position) (places []int64, err error) {
	due, err := c.due(ctx, after)
	for _, e := range due {
		places = append(places, e.modified.UnixMicro())
	}
	return places, err
}

func (c changes) Await(ctx context.Context, at inbox.Position) error { return c.poll(ctx, at, c.Lag) }
