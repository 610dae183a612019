package files

import (
	"context"
	"errors"

	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/inbox"
)

// snapshots is a glob of which the file modified last is the whole layer.
type snapshots struct{ origin }

// due returns the latest file, unless that is the one which was taken, untouched.
func (s snapshots) due(at position) ([]entry, error) {
	entries, err := s.list()
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	if latest := entries[len(entries)-1:]; latest[0].stamp != at.Stamp || s.settingsHash() != at.Settings {
		return latest, nil
	}
	return nil, nil
}

func (s snapshots) Deliver(ctx context.Context, ask inbox.Ask, each func(inbox.Delivery) error) error {
	at, err := decode(ask.At)
	if err != nil {
		return err
	}
	due, err := s.due(at)
	if err == nil && len(due) == 0 && ask.At == nil {
		return s.noFile()
	} else if len(due) == 0 {
		return err
	}
	f, err := s.open(ctx, due[0])
	if errors.Is(err, errWriting) {
		return s.leave(due[0], ask.At)
	} else if err != nil {
		return err
	}
	defer f.close()
	return s.offer(ctx, ask, f, at, position{File: due[0].name, Stamp: due[0].stamp}, each)
}

func (s snapshots) Lag(_ context.Context, after inbox.Position) (source.Lag, error) {
	at, err := decode(after)
	if err != nil {
		return source.Lag{}, err
	}
	due, err := s.due(at)
	return lagOf(due), err
}

func (s snapshots) Await(ctx context.Context, at inbox.Position) error { return s.poll(ctx, at, s.Lag) }
