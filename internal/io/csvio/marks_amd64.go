//go:build !purego

package csvio

// markWords is markPortably in SSE2, which every amd64 processor has.
//
//go:noescape
func markWords(marks []uint64, text []byte, special *[4]byte)
