package event

import (
	"errors"
	"fmt"
	"strings"
)

// flat reads {op, ts_ms, data}, whose data is a plain row or a feature.
func (d *Decoder) flat(m message) (Event, error) {
	op, data := m.envelope.get("op"), m.envelope.get("data")
	row, err := data.members()
	switch strings.ToLower(op.Text) {
	case "c", "r", "u", "i", "create", "read", "snapshot", "insert", "update", "upsert":
		if err != nil {
			return Event{}, fmt.Errorf("the event has no row: %w", err)
		} else if isGeoJSON(row) {
			return d.features(m, data, row)
		}
		return change(d.plain(m, row, byHand)), nil
	case "d", "delete":
		if isGeoJSON(row) {
			return change(d.asDelete(m, d.feature(m, data.Text, d.srid))), nil
		}
		return change(d.deletion(m, row, byHand)), nil
	case "t", "truncate":
		return Event{Kind: Truncate}, nil
	case "heartbeat":
		return Event{}, nil
	case "":
		return Event{}, errors.New(`the event has no "op"`)
	}
	return Event{}, fmt.Errorf("the op %.40q is none of insert, update, upsert and delete", op.Text)
}
