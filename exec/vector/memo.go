package vector

import "github.com/keel/keel/internal/base/memory"

// Memo remembers something of each row of the base of encoded vectors, for as long as that base is sealed and the same.
// T holds no pointers.
type Memo[T any] struct {
	Scope *memory.Scope
	// Entries are zero until the user sets them.
	Entries []T
	seal    uint64
}

// Use readies the memo for an encoded vector, and reports whether that pays and takes at most so many entries.
func (m *Memo[T]) Use(v *Vector, most int) (ok bool, err error) {
	if v.Encoding == Flat || v.Base.Len > most || v.Base.seal == 0 && 2*v.Base.Len > v.Len {
		return false, nil
	}
	if m.seal == 0 || m.seal != v.Base.seal {
		m.Forget()
		if m.Entries, err = memory.Scratch(m.Scope, m.Entries, v.Base.Len); err != nil {
			return false, err
		}
		clear(m.Entries)
		m.seal = v.Base.seal
	}
	return true, nil
}

// Forget makes the next use start afresh.
func (m *Memo[T]) Forget() { m.seal = 0 }
