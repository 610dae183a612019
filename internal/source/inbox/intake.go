package inbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/record"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// manner is the occasion on which deliveries are taken.
type manner int

const (
	ordinary manner = iota
	// starting is for a baseline. The origin may go over old events, which lack the newer columns.
	starting
	// mending goes on after a gap that a refresh has reported.
	mending
)

// errTurn says that another worker has taken a delivery first.
var errTurn = errors.New("another worker has taken a delivery")

// takeAll takes all that the origin has.
func (i *Inbox) takeAll(ctx context.Context, how manner) error {
	for {
		s, err := i.current(ctx, i.db())
		if err != nil {
			return err
		}
		ask := Ask{At: s.Position, SkipLost: how == mending && s.Gap != ""}
		if ask.SkipLost {
			i.Log.Warn("going on without what is lost", "cause", s.Gap)
		}
		err = i.takeAsked(ctx, s, ask, how)
		if err == nil && how == ordinary && i.Pipeline.Target.Appends() {
			err = i.takeCorrections(ctx, s)
		}
		if err == nil && s.shape.restored { // the next definition is drafted from the stored shape
			err = i.take(ctx, s, noRecords(s.Position), how)
		}
		if err == nil && s.Gap != "" { // nothing was there to take, and the gap has gone all the same
			err = i.noteFault(ctx, s, "", nil)
		}
		if !errors.Is(err, errTurn) {
			return i.remember(ctx, s, err)
		}
	}
}

// takeAsked surveys the origin first, while the inbox has no key.
func (i *Inbox) takeAsked(ctx context.Context, s *state, ask Ask, how manner) error {
	if len(s.shape.Key) == 0 {
		v, err := survey(ctx, i.origin, i.Pipeline, ask)
		switch {
		case err != nil:
			return err
		case len(v.Key) > 0:
			s.shape = v.shape
		case v.end == nil, v.records > 0 && i.Pipeline.Source.Version != "": // the deletes' versions will be needed
			return nil
		default: // there is no row yet, but the origin must not start afresh each time
			return i.take(ctx, s, noRecords(v.end), how)
		}
	}
	ask.Known = s.shape.known
	if i.Pipeline.Target.Replaces() {
		return i.takeOne(ctx, s, ask, how)
	}
	return i.origin.Deliver(ctx, ask, func(d Delivery) error { return i.take(ctx, s, d, how) })
}

func noRecords(next Position) Delivery {
	return Delivery{Records: func(func(record.Record) error) error { return nil }, Next: next}
}

// lostError is a delivery that lacks columns which the pipeline reads.
type lostError struct {
	error
	columns []string
}

func (l *lostError) Unwrap() error { return l.error }

// remember keeps a fault that only a backfill gets past, for that backfill and for `status`.
func (i *Inbox) remember(ctx context.Context, s *state, failure error) error {
	var err error
	if lost, is := errors.AsType[*lostError](failure); is {
		err = i.noteFault(ctx, s, "", lost.columns)
	} else if gap := source.AsGap(failure); gap != nil {
		err = i.noteFault(ctx, s, gap.Cause, nil)
	}
	if err != nil {
		return err
	}
	return failure
}

func (i *Inbox) noteFault(ctx context.Context, s *state, gap string, lost []string) error {
	var stored shape
	if err := json.Unmarshal(s.Shape, &stored); err != nil {
		return err
	}
	for _, name := range lost {
		if at := stored.find(name); at >= 0 {
			stored.Columns[at].Lost = true
		}
	}
	text, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	return sqlc.New(i.db()).NoteInboxFault(ctx, sqlc.NoteInboxFaultParams{PipelineID: i.ID, Turn: s.Turn, Shape: text, Gap: gap})
}

// take takes one delivery, and brings s up to it.
func (i *Inbox) take(ctx context.Context, s *state, d Delivery, how manner) error {
	next := sqlc.AdvanceInboxParams{PipelineID: i.ID, Position: d.Next, Arrived: d.Name != ""}
	err := i.write(ctx, func(tx pgx.Tx) error {
		q := sqlc.New(tx)
		now, err := q.LockInbox(ctx, i.ID)
		if errors.Is(err, pgx.ErrNoRows) || err == nil && (now.Edition != s.Edition || now.Turn != s.Turn) {
			return errTurn
		} else if err != nil {
			return err
		}
		if version := i.Pipeline.Source.Version; version != s.shape.Version {
			if err := q.ForgetInboxVersions(ctx, i.ID); err != nil {
				return err
			}
		}
		s.shape.Kind, s.shape.Version = i.Pipeline.Source.Capture, i.Pipeline.Source.Version

		m := newMerger(tx, i.ID, newTypist(s.shape, i.Pipeline, i.reads), now.LastSeq, d)
		m.watchColumns = how != starting && !d.Tabular
		if m.parts, err = i.partsOf(ctx, tx, s, d); err == nil && i.Pipeline.Target.Appends() {
			m.settled, err = i.settled(ctx, tx, s)
		}
		if err != nil {
			return err
		}
		if err := m.run(ctx, d); err != nil {
			return err
		}
		if err := i.judge(m, d); err != nil {
			return err
		}
		if next.Shape, err = json.Marshal(s.shape); err != nil {
			return err
		}
		if d.Note != nil {
			if err := d.Note(tx); err != nil {
				return err
			}
		}
		next.LastSeq = m.seq
		return q.AdvanceInbox(ctx, next)
	})
	if err == nil {
		s.Shape, s.Position, s.LastSeq, s.Gap, s.Turn = next.Shape, next.Position, next.LastSeq, "", s.Turn+1
		s.shape.restored = false
	}
	return err
}

// reads reports whether the pipeline reads a column.
func (i *Inbox) reads(name string) bool {
	return !i.Layout.Provisional && slices.ContainsFunc(i.Layout.Inputs, func(c layout.Input) bool { return c.Name == name })
}

// needs reports whether the pipeline reads a column, or chooses its rows by it.
func (i *Inbox) needs(name string) bool {
	return i.reads(name) || !i.Layout.Provisional && names(i.Pipeline.Source.Where, name)
}

// judge refuses a delivery in which a column that is read has gone, or has become something else.
func (i *Inbox) judge(m *merger, d Delivery) error {
	var lost []string
	for at, c := range m.Columns {
		seen := m.tallies[at]
		if m.ByContent && at == m.Key[0] {
			continue
		}
		switch isKey := slices.Contains(m.Key, at); {
		case m.dropped[at], d.Tabular && m.rows > 0 && seen.present == 0 && (isKey || c.Usual && (d.Snapshot || m.whole)):
			if isKey {
				return fault.Permanentf("bring it back, or correct source.key", "%s lacks the key column %q", d.Name, c.Name)
			}
			if c.Lost = true; i.needs(c.Name) {
				lost = append(lost, c.Name)
			}
		case d.Tabular && seen.misfits > 1 && 2*seen.misfits > seen.values && (isKey || i.needs(c.Name)):
			return fault.Permanentf(fmt.Sprintf("mend the file, or give the column another type under source.columns, such as %s", record.Text),
				"the column %q of %s is no longer %s: %d of its %d values do not fit, such as %s",
				c.Name, d.Name, c.typ().Name(), seen.misfits, seen.values, seen.misfit)
		case seen.present > 0:
			c.Lost, c.Usual = false, d.Tabular && 2*seen.present > m.rows
		}
	}
	if len(lost) == 0 {
		return nil
	}
	return &lostError{columns: lost, error: fault.Permanentf(
		fmt.Sprintf("bring it back, or run `georefresh backfill %s` to go on without it", i.Pipeline.Name),
		"%s lacks the column %s, which was dropped or renamed", d.Name, pg.Quoted(lost))}
}
