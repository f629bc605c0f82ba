package join

import (
	"sync/atomic"

	"github.com/keel/keel/internal/base/memory"
)

// marks is a bit for each row of a side, set once the row has matched. Many workers may set bits at once.
type marks struct {
	scope *memory.Scope
	words []uint32
}

// grow makes room for so many rows. No other worker may be using the marks.
func (m *marks) grow(rows int64) (err error) {
	m.words, err = memory.Resize(m.scope, m.words, max(int(rows/32+1), len(m.words)))
	return err
}

func (m *marks) free() {
	memory.Free(m.scope, m.words)
	m.words = nil
}

func (m *marks) has(row int64) bool { return atomic.LoadUint32(&m.words[row>>5])&(1<<(row&31)) != 0 }

// set reports whether the mark is new. It looks first, so that a hot key's mark stays in every core's cache.
func (m *marks) set(row int64) bool {
	word, bit := &m.words[row>>5], uint32(1)<<(row&31)
	if atomic.LoadUint32(word)&bit != 0 {
		return false
	}
	atomic.OrUint32(word, bit)
	return true
}

// place gives the numbers, within their side, of a batch's rows. With first 100, the offsets {0, 5} are the rows 100
// and 105, and nil offsets are 100, 101 and so on.
type place struct {
	first   int64
	offsets []int32
}

func (p place) of(i int) int64 {
	if p.offsets == nil {
		return p.first + int64(i)
	}
	return p.first + int64(p.offsets[i])
}

func (m *marks) load(matched []bool, at place) {
	for i := range matched {
		matched[i] = m.has(at.of(i))
	}
}

func (m *marks) store(matched []bool, at place) {
	for i, is := range matched {
		if is {
			m.set(at.of(i))
		}
	}
}
