package join

const (
	sketchSlots = 8 << 10
	// A sketch counts every row up to exactRows, and then one in sketchStride.
	exactRows    = 32 << 10
	sketchStride = 8
)

// sketch finds heavy keys in fixed memory, for one worker. Each slot holds a majority vote among the keys that fall
// in it, so a key's count is short by about the rows of the other keys there.
type sketch struct {
	slots         [sketchSlots]heavyKey
	rows, batches int64
}

type heavyKey struct {
	hash      uint64
	rows      int64
	partition int32
}

func (s *sketch) add(hashes []uint64, partitions []int32, void []bool) {
	first, stride := 0, 1
	if s.rows > exactRows {
		// Moving the first row keeps the sample out of step with data that repeats.
		first, stride = int(s.batches%sketchStride), sketchStride
	}
	s.rows, s.batches = s.rows+int64(len(hashes)), s.batches+1
	for i := first; i < len(hashes); i += stride {
		if partitions[i] < 0 || void != nil && void[i] {
			continue
		}
		switch slot, weight := &s.slots[hashes[i]%sketchSlots], int64(stride); {
		case slot.hash == hashes[i] && slot.rows > 0:
			slot.rows += weight
		case slot.rows >= weight:
			slot.rows -= weight
		default:
			*slot = heavyKey{hashes[i], weight - slot.rows, partitions[i]}
		}
	}
}

// heavyKeys returns the keys that the workers met often enough to be sure of, and how many rows they routed.
func (e *Exchange) heavyKeys() (keys map[uint64]heavyKey, rows int64) {
	keys = map[uint64]heavyKey{}
	for _, s := range e.sketches {
		rows += s.rows
		noise := int64(1)
		if s.rows > exactRows {
			noise = 3 * sketchStride
		}
		for _, slot := range s.slots[:] {
			if slot.rows > noise {
				slot.rows += keys[slot.hash].rows
				keys[slot.hash] = slot
			}
		}
	}
	return keys, rows
}
