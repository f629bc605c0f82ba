package vector

import "github.com/keel/keel/internal/memory"

// Memo remembers a number for each row of the base of encoded vectors, for as long as that base is sealed and the same.
type Memo struct {
	Scope *memory.Scope
	// Numbers are 0 until the user sets them.
	Numbers []int32
	seal    uint64
}

// Use readies the memo for an encoded vector, and reports whether that pays and takes at most so many numbers.
func (m *Memo) Use(v *Vector, most int) (ok bool, err error) {
	if v.Encoding == Flat || v.Base.Len > most || v.Base.seal == 0 && 2*v.Base.Len > v.Len {
		return false, nil
	}
	if m.seal == 0 || m.seal != v.Base.seal {
		m.seal = 0
		if m.Numbers, err = memory.Scratch(m.Scope, m.Numbers, v.Base.Len); err != nil {
			return false, err
		}
		clear(m.Numbers)
		m.seal = v.Base.seal
	}
	return true, nil
}
