package simd

// LineSlots is how many slots of a key and a value fill a cache line.
const LineSlots = 4

// Seek searches for each key in the cache line of slots that starts at its place. A slot whose value is 0 is empty, and
// so are those after it in its line. Seek sets each key's value, or 0 if the line has room and lacks the key. It
// returns, in open, the numbers of the keys that met a full line without them. Their values are arbitrary.
func Seek(values []uint64, open []int32, places []uint32, slots [][2]uint64, keys []uint64) []int32 {
	values, open, keys = values[:len(places)], open[:len(places)], keys[:len(places)]
	if hasAVX2 && len(places) > 0 {
		return open[:seekAVX2(values, open, places, &slots[0][0], keys)]
	}
	// With no prefetch, this loop keeps many misses in flight by doing nothing but load.
	for i, place := range places {
		values[i] = slots[place][1]
	}
	n := 0
	for i, key := range keys {
		line := (*[LineSlots][2]uint64)(slots[places[i]:])
		first := bit(line[0][0] != key)
		second := first & bit(line[1][0] != key)
		slot := &line[(first+second+second&bit(line[2][0] != key))%LineSlots]
		values[i], open[n] = slot[1], int32(i)
		n += bit(slot[0] != key) & bit(slot[1] != 0)
	}
	return open[:n]
}
