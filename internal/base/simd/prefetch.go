package simd

import "unsafe"

// cachedBytes is about what a table can keep in a core's own cache. Smaller ones gain nothing from prefetching.
const cachedBytes = 512 << 10

// IsLarge reports whether reading a table at random misses the cache.
func IsLarge[T any](table []T) bool { return len(table)*int(unsafe.Sizeof(*new(T))) > cachedBytes }

// Prefetch starts to bring the given elements of a large table into the cache. Unlike loads, prefetches do not hold up
// the instructions after them, so many more misses are in flight at once. Places outside the table do no harm.
func Prefetch[T any, P int32 | uint32](table []T, places []P) {
	width := int(unsafe.Sizeof(*new(T)))
	if hasAVX2 && IsLarge(table) && len(places) >= 4 {
		inFours := unsafe.Slice((*uint32)(unsafe.Pointer(&places[0])), len(places)&^3)
		prefetchElements((*byte)(unsafe.Pointer(&table[0])), width, inFours)
	}
}

// PrefetchTexts is like [Prefetch], for the first bytes of each string.
func PrefetchTexts(texts []string) {
	if hasAVX2 && len(texts) >= 4 {
		prefetchTexts(texts[:len(texts)&^3])
	}
}
