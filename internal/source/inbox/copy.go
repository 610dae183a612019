package inbox

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"math"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/georefresh/georefresh/internal/fault"
)

// Most events are points with a new key. They need neither PostGIS nor an upsert, and COPY takes half the time.

// copySQL stands here because sqlc's :copyfrom would add a method to every database that queries are given.
const copySQL = `COPY georefresh.inbox_row (pipeline_id, key, seq, digest, size, gone, keyless, replayed, version, vals, vertices, geom)
	FROM STDIN (FORMAT binary)`

// copyNew writes the slots that COPY can, and returns the others.
func (m *merger) copyNew(ctx context.Context, slots []*slot) (rest []*slot, err error) {
	var rows copyBuffer
	var room [pointBytes]byte
	for _, s := range slots {
		if !s.isNew || s.Gone || s.entry.problem != "" || s.entry.raw != "" || !isPlainPoint(s.entry.geometry, &room) {
			rest = append(rest, s)
			continue
		}
		if rows == nil {
			rows = append(make(copyBuffer, 0, 256*len(slots)), "PGCOPY\n\xff\r\n\x00"+"\x00\x00\x00\x00"+"\x00\x00\x00\x00"...)
		}
		rows = rows.point(m.pipeline, s, room[:])
	}
	if rows == nil {
		return slots, nil
	}
	err = pgx.BeginFunc(ctx, m.tx, func(tx pgx.Tx) error {
		_, err := tx.Conn().PgConn().CopyFrom(ctx, bytes.NewReader(append(rows, 0xFF, 0xFF)), copySQL)
		return err
	})
	if fault.OfRow(err) { // such as a key that a rollback has just put back
		return slots, nil
	}
	return rest, err
}

const pointBytes = 25

// isPlainPoint decodes a geometry that PostGIS would give back byte for byte: a flat point with an SRID, and not an empty one.
func isPlainPoint(geometry string, ewkb *[pointBytes]byte) bool {
	const header, maxSRID = "0101000020", 998_999
	if len(geometry) != 2*pointBytes || geometry[:len(header)] != header {
		return false
	}
	var text [2 * pointBytes]byte
	copy(text[:], geometry)
	_, err := hex.Decode(ewkb[:], text[:])
	srid := binary.LittleEndian.Uint32(ewkb[5:])
	x, y := math.Float64frombits(binary.LittleEndian.Uint64(ewkb[9:])), math.Float64frombits(binary.LittleEndian.Uint64(ewkb[17:]))
	return err == nil && 0 < srid && srid <= maxSRID && !math.IsNaN(x) && !math.IsNaN(y)
}

// copyBuffer is rows in the binary format of COPY, where each value follows its length.
type copyBuffer []byte

// point appends the columns of copySQL.
func (b copyBuffer) point(pipeline int32, s *slot, ewkb []byte) copyBuffer {
	const columns, vertices = 12, 1
	b = append(b, 0, columns).integer(pipeline).text(s.Key).bigint(s.Seq).bigint(s.Digest).integer(s.size())
	b = b.boolean(s.Gone).boolean(s.entry.keyless).boolean(s.Replayed).text(s.Version).texts(s.entry.filled()).integer(vertices)
	return append(b.word(len(ewkb)), ewkb...)
}

func (b copyBuffer) word(n int) copyBuffer      { return binary.BigEndian.AppendUint32(b, uint32(n)) }
func (b copyBuffer) integer(n int32) copyBuffer { return b.word(4).word(int(n)) }
func (b copyBuffer) text(s string) copyBuffer   { return append(b.word(len(s)), s...) }

func (b copyBuffer) bigint(n int64) copyBuffer {
	return binary.BigEndian.AppendUint64(b.word(8), uint64(n))
}

func (b copyBuffer) boolean(is bool) copyBuffer {
	if is {
		return append(b.word(1), 1)
	}
	return append(b.word(1), 0)
}

func (b copyBuffer) texts(values []*string) copyBuffer {
	const dimensions, flags, firstIndex, null = 1, 0, 1, -1
	length := len(b)
	b = b.word(0).word(dimensions).word(flags).word(pgtype.TextOID).word(len(values)).word(firstIndex)
	for _, value := range values {
		if value == nil {
			b = b.word(null)
		} else {
			b = b.text(*value)
		}
	}
	binary.BigEndian.PutUint32(b[length:], uint32(len(b)-length-4))
	return b
}
