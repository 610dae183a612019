package check

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// definition compares the file with the state, and settles which definition the next run uses.
func (c *pipelineChecker) definition(ctx context.Context) error {
	old, err := c.find(ctx)
	if err != nil {
		return err
	}
	if old != nil && old.State.Paused {
		c.notef(Warning, "the pipeline is paused, so runs do nothing; run `georefresh resume %s`", c.name)
	}
	if old == nil || !old.Defined() {
		c.notef(Change, "the first run reads the whole source")
		return nil
	}
	c.old = old

	if hash := c.settings.Definition().Hash(); hash != old.Hash {
		edits, err := differences(old.Config.Definition(), c.settings.Definition())
		if err != nil {
			return err
		}
		stale, err := old.Replaced(ctx, hash, c.modified)
		if err != nil {
			return err
		}
		if !stale {
			c.notef(Change, "the definition was edited (%s), so the next run is a backfill of the whole source", edits)
			return nil
		}
		c.notef(Warning, "the file is older than the stored definition, which differs (%s) and stays; "+
			"update the file, or run `georefresh backfill %s` with it to go back to it", edits, c.name)
		c.settings = old.Config
	}
	if old.State.Baseline != sqlc.BaselineDone {
		c.notef(Change, "a read of the whole source is due or under way, because %s", old.State.BaselineReason)
	}
	c.settled, err = old.Target.Exists(ctx, old.DB)
	return err
}

// differences names the settings in which two definitions differ.
func differences(a, b config.Definition) (string, error) {
	var sections [2]map[string]map[string]any
	for i, d := range []config.Definition{a, b} {
		text, err := json.Marshal(d)
		if err := errors.Join(err, json.Unmarshal(text, &sections[i])); err != nil {
			return "", err
		}
	}
	var names []string
	for i, mine := range sections {
		for section, settings := range mine {
			for key, value := range settings {
				if !reflect.DeepEqual(value, sections[1-i][section][key]) {
					names = append(names, section+"."+key)
				}
			}
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", "), nil
}

// verify looks for what has happened to the source since the checkpoint: a broken capture, or a drifted column.
func (c *pipelineChecker) verify(ctx context.Context) error {
	err := c.old.Capture.Verify(ctx, c.old.State.Checkpoint)
	switch gap := source.AsGap(err); {
	case c.explained(err):
	case gap == nil:
		return err
	case gap.Routine:
		c.notef(Change, "the next run reads the whole source, because %s", gap.Cause)
	default:
		c.notef(Error, "%s; run `georefresh backfill %s`, which sets the capture up again and reads the whole source", gap.Cause, c.name)
	}
	return nil
}
