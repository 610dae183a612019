package tile

import "strings"

// Patch is a tile, and if it is Deep, also all tiles under it.
type Patch struct {
	Tile
	Deep bool
}

// Cover returns at most limit patches, and at least one unless the set is empty,
// that together have all of its tiles. They have no others where the limit
// allows that, and otherwise give up the deepest zooms of detail.
func (s *Set) Cover(limit int) []Patch {
	if s.all {
		return []Patch{{Deep: true}}
	}
	var patches []Patch
	for depth := s.tree.depth; depth >= 0; depth-- {
		patches = patches[:0]
		fits := s.tree.cover(s.tree.root, Tile{}, depth, func(p Patch) bool {
			if p.Deep || p.Z >= s.grid.MinZoom {
				patches = append(patches, p)
			}
			return len(patches) <= limit
		})
		if fits {
			break
		}
	}
	return patches
}

func (t *tree) cover(r ref, at Tile, depth int, yield func(Patch) bool) bool {
	if r == clean {
		return true
	}
	deep := r == full || at.Z == depth
	if !yield(Patch{at, deep}) {
		return false
	}
	for q := 0; q < 4 && !deep; q++ {
		if !t.cover(t.at(r)[q], at.child(q), depth, yield) {
			return false
		}
	}
	return true
}

// Tag returns the patch's cache tag, such as roads/3/4/2, or roads/3/4/2/all for a deep one.
func (p Patch) Tag(layer string) string { return string(p.appendTag(nil, layer)) }

func (p Patch) appendTag(b []byte, layer string) []byte {
	b = p.appendName(append(append(b, layer...), '/'))
	if p.Deep {
		b = append(b, "/all"...)
	}
	return b
}

// AppendTags appends the cache tags of all patches that have t, with spaces between them.
func (t Tile) AppendTags(b []byte, layer string) []byte {
	b = Patch{Tile: t}.appendTag(b, layer)
	for up := range t.Z + 1 {
		b = Patch{Tile{t.Z - up, t.X >> up, t.Y >> up}, true}.appendTag(append(b, ' '), layer)
	}
	return b
}

// Tags lists the tags of [Tile.AppendTags].
func (t Tile) Tags(layer string) []string { return strings.Fields(string(t.AppendTags(nil, layer))) }
