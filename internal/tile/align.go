package tile

import "iter"

// differences yields the stretches in which two paths part, each with the shared
// vertices at its ends. The edges outside them are the same in both paths, in
// direction and in order, which comparing sets of edges would not ensure. A
// poor alignment only makes the stretches longer.
func differences(a, b []point) iter.Seq2[[]point, []point] {
	return func(yield func(a, b []point) bool) {
		for i, j := 0, 0; i < len(a) || j < len(b); i, j = i+1, j+1 {
			if i < len(a) && j < len(b) && a[i] == b[j] {
				continue
			}
			fromA, fromB := max(i-1, 0), max(j-1, 0)
			skipA, skipB := rejoin(a[i:], b[j:])
			i, j = i+skipA, j+skipB
			if !yield(a[fromA:min(i+1, len(a))], b[fromB:min(j+1, len(b))]) {
				return
			}
		}
	}
}

// rejoin returns the places of the nearest vertex that a and b share, or else
// their lengths. It looks no further than it skips, so an alignment takes linear time.
func rejoin(a, b []point) (int, int) {
	inA, inB := map[point]int{}, map[point]int{}
	for k := range max(len(a), len(b)) {
		if k < len(a) {
			if j, ok := inB[a[k]]; ok {
				return k, j
			}
			inA[a[k]] = k
		}
		if k < len(b) {
			if i, ok := inA[b[k]]; ok {
				return i, k
			}
			inB[b[k]] = k
		}
	}
	return len(a), len(b)
}
