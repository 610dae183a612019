package shapefile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/record"
)

const (
	// The header is one block, and one more for each column.
	blockBytes   = 32
	nameBytes    = 10
	endOfColumns = '\r'
	deletedMark  = '*'
)

// table reads a .dbf, whose rows all have one size.
type table struct {
	*stream
	count    int64
	rowBytes int
	language byte
	columns  []column
	decode   decodeFunc

	row    []byte
	values []record.Field
}

type column struct {
	name          string
	kind          byte
	offset, width int
	decimals      bool
}

func openTable(ctx context.Context, l layer) (*table, error) {
	s, err := openStream(ctx, l[".dbf"])
	if err != nil {
		return nil, err
	}
	t := &table{stream: s}
	if err := t.readHeader(); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

func (t *table) readHeader() error {
	header, err := t.read(nil, blockBytes)
	if err != nil {
		return err
	}
	t.count, t.rowBytes, t.language = int64(binary.LittleEndian.Uint32(header[4:])), int(binary.LittleEndian.Uint16(header[10:])), header[29]
	blocks, err := t.read(nil, int(binary.LittleEndian.Uint16(header[8:]))-blockBytes)
	if err != nil {
		return err
	}
	offset := 1 // after the mark of a deleted row
	for ; len(blocks) >= blockBytes && blocks[0] != endOfColumns; blocks = blocks[blockBytes:] {
		name, _, _ := bytes.Cut(blocks[:nameBytes+1], []byte{0})
		c := column{name: string(name), kind: blocks[11], offset: offset, width: int(blocks[16]), decimals: blocks[17] > 0}
		t.columns, offset = append(t.columns, c), offset+c.width
	}

	if len(blocks) == 0 && t.columns == nil || offset > t.rowBytes {
		return fault.Permanentf(resend, "%s is no dBase table, or its header is damaged", t.member)
	} else if whole := (t.member.Size() - t.offset) / int64(t.rowBytes); whole < t.count {
		return fault.Permanentf(resend, "%s is cut off after %d of its %d rows", t.member, whole, t.count)
	} else if len(t.columns) > record.MaxColumns {
		return fault.Permanentf("export it with fewer", "%s has over %d columns", t.member, record.MaxColumns)
	}
	for _, c := range t.columns {
		if !strings.ContainsRune("CNFDL", rune(c.kind)) && (c.kind != 'I' || c.width != 4) {
			return fault.Permanentf("export it without that column, or as a GeoPackage",
				"%s has the column %q of the dBase type %q, which is none of a Shapefile's", t.member, c.name, c.kind)
		}
	}
	return nil
}

// useEncoding decodes the columns' names, and numbers those that being cut to ten bytes has made alike.
func (t *table) useEncoding(decode decodeFunc) {
	t.decode = decode
	taken := map[string]bool{"": true}
	for i := range t.columns {
		name := strings.TrimSpace(decode([]byte(t.columns[i].name), nameBytes))
		t.columns[i].name = name
		for n := 2; taken[record.Fold(t.columns[i].name)]; n++ {
			t.columns[i].name = fmt.Sprintf("%s_%d", name, n)
		}
		taken[record.Fold(t.columns[i].name)] = true
	}
}

// next moves to the next row, and reports whether it has not been deleted.
func (t *table) next() (live bool, err error) {
	t.row, err = t.read(t.row, t.rowBytes)
	return err == nil && t.row[0] != deletedMark, err
}

// cell returns a column's bytes in the present row, without their padding.
func (t *table) cell(c column) []byte {
	cell, _, _ := bytes.Cut(t.row[c.offset:][:c.width], []byte{0})
	return bytes.Trim(cell, " ")
}

func (t *table) fields() []record.Field {
	t.values = t.values[:0]
	for _, c := range t.columns {
		f := t.value(c)
		f.Name, f.Null = c.name, f.Text == ""
		t.values = append(t.values, f)
	}
	return t.values
}
