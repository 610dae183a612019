package tile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

const formatVersion = 1

var errCorrupt = errors.New("the stored tile set is corrupt")

// header starts the stored form, in big-endian order. A byte for each node
// follows, parents first, with two bits for each child; then a CRC-32 of it all.
type header struct {
	Version, MinZoom, MaxZoom uint8
	Buffer                    uint16
	All                       bool
	Depth, Root               uint8
	Bounds                    [4]float64
}

// MarshalBinary returns the set in 44 bytes, plus one for each node.
func (s *Set) MarshalBinary() ([]byte, error) {
	data, err := binary.Append(nil, binary.BigEndian, header{
		Version: formatVersion,
		MinZoom: uint8(s.grid.MinZoom),
		MaxZoom: uint8(s.grid.MaxZoom),
		Buffer:  uint16(s.grid.Buffer),
		All:     s.all,
		Depth:   uint8(s.tree.depth),
		Root:    s.tree.root.kind(),
		Bounds:  s.Bounds(),
	})
	if err != nil {
		return nil, fmt.Errorf("encode the tile set: %w", err)
	}
	data = s.tree.encode(data, s.tree.root)
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), nil
}

// UnmarshalBinary replaces s, grid included, with what MarshalBinary wrote. On
// an error it leaves s as it was.
func (s *Set) UnmarshalBinary(data []byte) error {
	if len(data) > 0 && data[0] != formatVersion {
		return fmt.Errorf("the stored tile set has format %d, and this version reads only %d", data[0], formatVersion)
	}
	end := len(data) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return errCorrupt
	}
	var h header
	n, err := binary.Decode(data[:end], binary.BigEndian, &h)
	if err != nil {
		return errCorrupt
	}
	grid := Grid{MinZoom: int(h.MinZoom), MaxZoom: int(h.MaxZoom), Buffer: int(h.Buffer)}
	bounds := box{h.Bounds[0], h.Bounds[1], h.Bounds[2], h.Bounds[3]}
	if grid != grid.clamped() || h.Depth > h.MaxZoom || h.All && ref(h.Root) != clean ||
		!(box{-180, -90, 180, 90}).covers(bounds) {
		return errCorrupt
	}

	read := NewSet(grid)
	read.all, read.bounds, read.tree.depth = h.All, bounds, int(h.Depth)
	nodes := data[n:end]
	if read.tree.root, err = read.tree.decode(&nodes, h.Root, 0); err != nil || len(nodes) > 0 {
		return errCorrupt
	}
	*s = *read
	return nil
}

// kind is r without the position of its node.
func (r ref) kind() uint8 { return uint8(min(r, firstNode)) }

func (t *tree) encode(data []byte, r ref) []byte {
	if r < firstNode {
		return data
	}
	n := t.at(r)
	data = append(data, n[0].kind()|n[1].kind()<<2|n[2].kind()<<4|n[3].kind()<<6)
	for _, c := range n {
		data = t.encode(data, c)
	}
	return data
}

// decode takes a tile of the given kind and zoom off the front of data.
func (t *tree) decode(data *[]byte, kind uint8, z int) (ref, error) {
	if ref(kind) < firstNode {
		return ref(kind), nil
	}
	r, ok := t.alloc()
	if !ok || ref(kind) > firstNode || z >= t.depth || len(*data) == 0 {
		return clean, errCorrupt
	}
	kinds := (*data)[0]
	*data = (*data)[1:]
	for q := range 4 {
		child, err := t.decode(data, kinds>>(2*q)&3, z+1)
		if err != nil {
			return clean, err
		}
		t.at(r)[q] = child
	}
	return r, nil
}
