// Package files is the origin of a source that is a glob or a URL. It decides
// which file is due, unpacks it, and hands it to its format.
package files

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/record"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/inbox"
)

// New returns the origin of a pipeline's files.
func New(env source.Env) inbox.Origin { return Guessing(env, nil) }

// Guessing is [New] for an origin that notes in which columns it finds the geometry.
func Guessing(env source.Env, guessed *config.Source) inbox.Origin {
	o := origin{Env: env, settings: env.Pipeline.Source, guessed: guessed}
	switch {
	case o.settings.IsURL():
		return remote{o}
	case o.settings.Contents == config.ContentsChanges:
		return changes{o}
	}
	return snapshots{o}
}

// origin is what the three kinds of origin share.
type origin struct {
	source.Env
	settings config.Source
	guessed  *config.Source
}

// Release does nothing, since the files are their supplier's.
func (origin) Release(context.Context, inbox.Position) error { return nil }

// position describes the file that was taken last.
type position struct {
	File string `json:"file,omitempty"`
	Sum  string `json:"sum,omitempty"`
	// Settings is a hash of those by which it was read.
	Settings string `json:"settings,omitempty"`
	// Stamp is a local file's. It saves reading a file that has not been touched.
	Stamp string `json:"stamp,omitempty"`
	validators
	// Taken counts the entries in the ledger of a glob of changes. At 0, whatever that holds is void.
	Taken int64 `json:"taken,omitempty"`
}

func decode(at inbox.Position) (p position, err error) {
	if at != nil {
		err = json.Unmarshal(at, &p)
	}
	return p, err
}

func (p position) encode() inbox.Position {
	text, _ := json.Marshal(p) // plain data
	return text
}

// settingsHash is "" for changes, which are not applied again under other settings.
func (o origin) settingsHash() string {
	if o.settings.Contents == config.ContentsChanges {
		return ""
	}
	return config.Definition{Source: o.settings}.Hash()
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// offer delivers a file, or only the position after it if the last one was the same.
func (o origin) offer(ctx context.Context, ask inbox.Ask, f *file, at, next position, each func(inbox.Delivery) error) (err error) {
	if next.Sum, err = f.sum(ctx); err != nil {
		return err
	}
	switch next.Settings = o.settingsHash(); {
	case next == at:
		return nil
	case next.Sum == at.Sum && next.Settings == at.Settings:
		return each(nothing(f, next))
	}
	return each(o.delivery(ctx, ask, f, next))
}

// nothing is a delivery that only moves the position.
func nothing(f *file, next position) inbox.Delivery {
	return inbox.Delivery{Name: f.name, Next: next.encode(), Records: func(func(record.Record) error) error { return f.unchanged() }}
}

func (o origin) delivery(ctx context.Context, ask inbox.Ask, f *file, next position) inbox.Delivery {
	snapshot := o.settings.Contents != config.ContentsChanges
	if !snapshot && f.size == 0 { // no changes, which must not hold up the files after it
		return nothing(f, next)
	}
	return inbox.Delivery{
		Name: f.name, Snapshot: snapshot, Tabular: true, Next: next.encode(),
		Records: func(each func(record.Record) error) error {
			var err error
			if snapshot {
				err = o.readLayer(ctx, f, ask.Known, each)
			} else {
				err = o.read(ctx, f, ask.Known, markingDeletes(o.settings.Operation, each))
			}
			if changed := f.unchanged(); changed != nil { // which explains any other error
				return changed
			}
			return err
		},
	}
}

// poll returns once lag shows something. It waits first, so that a file which cannot be taken yet causes no busy loop.
func (o origin) poll(ctx context.Context, at inbox.Position, lag func(context.Context, inbox.Position) (source.Lag, error)) error {
	for {
		if err := sleep(ctx, o.settings.Poll); err != nil {
			return err
		}
		if waiting, err := lag(ctx, at); err != nil || waiting.Changes > 0 {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
