package sortkey

import "math/bits"

const (
	// fewItems is the most that an insertion sort orders faster than one more radix pass.
	fewItems = 20
	// maxDigitBits keeps a pass's counts, and the lines that it writes to, within the nearest caches.
	maxDigitBits = 11
)

// radix sorts items that exceed base by less than 2^width, most significant digit first. Items that differ only in
// their row numbers are in order already. Level counts the passes under way.
func (s *Sorter) radix(items, spare []uint64, base uint64, width, level int) {
	if len(items) <= fewItems {
		insertionSort(items)
		return
	}
	digitBits := min(bits.Len(uint(len(items))), maxDigitBits, width-s.rowBits)
	shift := uint(width-digitBits) & 63
	if level == len(s.counts) {
		s.counts = append(s.counts, make([]uint32, 1<<maxDigitBits))
	}
	ends := s.counts[level][:1<<digitBits]
	largest := distribute(spare, items, ends, base, shift)
	copy(items, spare)
	if int(shift) == s.rowBits {
		return
	}
	if largest <= fewItems {
		insertionSort(items)
		return
	}
	// Each stretch of small buckets takes one insertion sort, in which no item leaves its bucket.
	var start, stretch uint32
	for _, end := range ends {
		if end-start > fewItems {
			insertionSort(items[stretch:start])
			stretch = end
			least, greatest := extremes(items[start:end])
			if least &^= 1<<s.rowBits - 1; (greatest-least)>>s.rowBits != 0 {
				s.radix(items[start:end], spare[start:end], least, bits.Len64(greatest-least), level+1)
			}
		}
		start = end
	}
	insertionSort(items[stretch:])
}

// distribute copies src to dst in order of one digit. It sets where each digit's bucket ends, and returns the size of
// the largest. Inlined, its loops would run out of registers.
//
//go:noinline
func distribute(dst, src []uint64, ends []uint32, base uint64, shift uint) (largest uint32) {
	clear(ends)
	shift &= 63
	for _, item := range src {
		ends[(item-base)>>shift]++
	}
	var total uint32
	for digit, count := range ends {
		ends[digit], total, largest = total, total+count, max(largest, count)
	}
	for _, item := range src {
		next := &ends[(item-base)>>shift]
		dst[*next] = item
		*next++
	}
	return largest
}

func insertionSort(items []uint64) {
	if len(items) < 2 {
		return
	}
	// The last two places are settled without a branch, which is all that most items need after a radix pass.
	greatest := max(items[0], items[1])
	items[0], items[1] = min(items[0], items[1]), greatest
	for i := 2; i < len(items); i++ {
		item, j := min(items[i], greatest), i-1
		greatest = max(items[i], greatest)
		items[i] = greatest
		for ; j > 0 && items[j-1] > item; j-- {
			items[j] = items[j-1]
		}
		items[j] = item
	}
}
