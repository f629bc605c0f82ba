//go:build !amd64 || purego

package csvio

func markWords(marks []uint64, text []byte, special *[4]byte) { markPortably(marks, text, special) }
