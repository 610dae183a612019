package event

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/record"
)

func isEnvelope(o object) bool {
	op := o.get("op")
	return op.isString() && (o.has("after") || o.has("before") || o.get("source").isObject() && (op.Text == "t" || op.Text == "m"))
}

// isNotice recognises what a connector says beside its rows: a heartbeat, a transaction's bounds, a change of schema.
func isNotice(o object) bool {
	status := o.get("status").Text
	return o.only("ts_ms") ||
		(status == "BEGIN" || status == "END") && o.has("event_count") && o.has("data_collections") ||
		o.has("ddl") && o.has("source") && o.has("databaseName")
}

// isUnwrapped recognises what ExtractNewRecordState leaves of an event, if it leaves a mark.
func isUnwrapped(o object) bool { return o.has("__deleted") || o.has("__op") }

func (d *Decoder) debezium(m message) (Event, error) {
	op := m.envelope.get("op").Text
	switch op {
	case "t":
		return Event{Kind: Truncate}, nil
	case "m":
		return Event{}, nil
	case "c", "r", "u", "d":
	default:
		return Event{}, fmt.Errorf("the op %.40q is none of Debezium's", op)
	}
	if err := d.checkKey(m.key); err != nil {
		return Event{}, err
	}
	before, _ := m.envelope.get("before").members()
	if op == "d" {
		return change(d.deletion(m, before, byConnect)), nil
	}
	after, err := m.envelope.get("after").members()
	if after == nil {
		return Event{}, fmt.Errorf("the event has no row: %w", err)
	}
	row := d.plain(m, after, byConnect)
	if err != nil {
		row.Problem = err.Error()
	}

	if op == "u" && len(d.key) == 0 && row.Problem == "" { // keyed by content, the old row would stay beside the new one
		if before == nil {
			return Event{}, errors.New("the update has no old row, which `key_by: content` needs; set source.key, or give the table REPLICA IDENTITY FULL")
		}
		return change(d.deletion(m, before, byConnect), row), nil
	}
	// Debezium splits a change of the primary key in two by itself, but source.key may be another.
	if op == "u" && before != nil && row.Problem == "" && !sameValues(before, after, d.keyPaths()) {
		if old := d.plain(m, before, byConnect); isFull(old) && d.hasKey(old) {
			return change(d.deletion(m, before, byConnect), row), nil
		}
	}
	return change(row), nil
}

func sameValues(a, b object, paths []string) bool {
	return !slices.ContainsFunc(paths, func(path string) bool {
		x, _ := a.at(path)
		y, _ := b.at(path)
		return x.Text != y.Text
	})
}

// unwrapped reads a row whose envelope is gone, but for fields that begin with two underscores.
func (d *Decoder) unwrapped(m message) (Event, error) {
	op := m.envelope.get("__op").Text
	if op == "t" {
		return Event{Kind: Truncate}, nil
	} else if isUnwrapped(m.envelope) {
		if err := d.checkKey(m.key); err != nil {
			return Event{}, err
		}
	}
	row := slices.DeleteFunc(slices.Clone(m.envelope), func(v value) bool { return strings.HasPrefix(v.Name, "__") })
	if op == "d" || m.envelope.get("__deleted").Text == "true" {
		return change(d.deletion(m, row, byConnect)), nil
	}
	return change(d.plain(m, row, byConnect)), nil
}

// isFull reports whether an old row has its real values. Without REPLICA IDENTITY FULL,
// all but the primary key is null, zero, or the column's default. The geometry shows it best.
func isFull(old record.Record) bool {
	return old.Problem != "" || old.KeepGeometry || !isBlank(old.Geometry)
}
