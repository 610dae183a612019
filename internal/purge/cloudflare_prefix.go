package purge

import (
	"slices"
	"strconv"
	"strings"

	"github.com/georefresh/georefresh/internal/tile"
)

// prefixesOf returns folders that hold all dirty tiles, each with its host and
// no scheme. They are columns as far as room allows, and otherwise whole zooms
// or the whole layer. There is at least one for each URL, whatever the room.
func prefixesOf(set *tile.Set, urls []string, room int) []string {
	var prefixes []string
	for _, url := range urls {
		_, address, _ := strings.Cut(url, "://")
		prefixes = append(prefixes, foldersOf(set, address, room/len(urls))...)
	}
	slices.Sort(prefixes)
	return slices.Compact(prefixes)
}

func foldersOf(set *tile.Set, address string, room int) []string {
	grid := set.Grid()
	if set.All() || room <= grid.MaxZoom-grid.MinZoom {
		return []string{folderOf(address)}
	}
	patches := set.Cover(16 * room)
	var folders []string
	for z := grid.MinZoom; z <= grid.MaxZoom; z++ {
		zoom := strings.ReplaceAll(address, "{z}", strconv.Itoa(z))
		// Each deeper zoom needs room for its own folder.
		columns, fit := columnsOf(blocksAt(patches, z), room-len(folders)-(grid.MaxZoom-z))
		if !fit {
			folders = append(folders, folderOf(zoom))
		}
		for _, x := range columns {
			folders = append(folders, folderOf(strings.ReplaceAll(zoom, "{x}", strconv.Itoa(x))))
		}
	}
	return folders
}

// columnsOf returns the blocks' columns, or false if they are more than limit.
func columnsOf(blocks []block, limit int) ([]int, bool) {
	var columns []int
	seen := map[int]bool{}
	for _, b := range blocks {
		for x := b.X; x < b.X+b.side; x++ {
			if seen[x] {
				continue
			}
			if seen[x], columns = true, append(columns, x); len(columns) > limit {
				return nil, false
			}
		}
	}
	return columns, true
}

// folderOf cuts an address at the last slash before its first placeholder or its query string.
func folderOf(address string) string {
	known := address[:strings.IndexAny(address, "{?")]
	return known[:strings.LastIndex(known, "/")]
}
