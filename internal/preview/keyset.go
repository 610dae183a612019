package preview

import (
	"hash/maphash"
	"slices"
)

// maxKeys bounds a preview's memory, at 8 bytes a key.
const maxKeys = 8_000_000

// keySet remembers which keys earlier batches have read, and which of them they
// would have written. A key that was changed twice may come in two batches, and
// a refresh finds the target up to date the second time.
type keySet struct {
	seed maphash.Seed
	// Each entry is a key's hash, with the lowest bit set if it was written.
	buckets    [1 << 16][]uint64
	room       int
	overflowed bool
}

func newKeySet(room int) *keySet { return &keySet{seed: maphash.MakeSeed(), room: room} }

func (s *keySet) locate(key string) (bucket *[]uint64, hash uint64) {
	hash = maphash.String(s.seed, key) &^ 1
	return &s.buckets[hash>>48], hash
}

func (s *keySet) add(key string, written bool) {
	if s.room == 0 {
		s.overflowed = true
		return
	}
	bucket, entry := s.locate(key)
	if written {
		entry |= 1
	}
	*bucket, s.room = append(*bucket, entry), s.room-1
}

func (s *keySet) has(key string) bool {
	bucket, hash := s.locate(key)
	return slices.ContainsFunc(*bucket, func(entry uint64) bool { return entry&^1 == hash })
}

func (s *keySet) written(key string) bool {
	bucket, hash := s.locate(key)
	return slices.Contains(*bucket, hash|1)
}
