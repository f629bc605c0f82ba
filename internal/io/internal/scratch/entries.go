package scratch

import "github.com/keel/keel/internal/base/memory"

// Entries is a dictionary whose entries lie end to end in a part of a file.
type Entries struct {
	Part
	// Starts has the place of each entry, and then the end of the last. It is nil if all have the Width.
	Starts []int32
	Width  int
}

func (e *Entries) start(code int32) int {
	if e.Starts == nil {
		return int(code) * e.Width
	}
	return int(e.Starts[code])
}

// Len returns the bytes of an entry.
func (e *Entries) Len(code int32) int { return e.start(code+1) - e.start(code) }

// Gather returns the chosen entries end to end, in buffer or a larger one, with so much capacity to spare.
func (e *Entries) Gather(scope *memory.Scope, buffer []byte, codes []int32, spare int) ([]byte, error) {
	size := 0
	for _, code := range codes {
		size += e.Len(code)
	}
	buffer, err := memory.Scratch(scope, buffer, size+spare)
	for free := buffer; len(codes) > 0 && err == nil; {
		// Values that do not repeat have codes that count up, and are read together.
		n := 1
		for n < len(codes) && codes[n] == codes[n-1]+1 {
			n++
		}
		from, to := e.start(codes[0]), e.start(codes[n-1]+1)
		err = e.Read(free[:to-from], from)
		free, codes = free[to-from:], codes[n:]
	}
	return buffer[:min(size, len(buffer))], err
}
