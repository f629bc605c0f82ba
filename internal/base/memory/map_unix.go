//go:build unix

package memory

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

type mapping struct {
	bytes []byte // starts on a huge page's boundary
	whole []byte
}

func mapMemory(size int) (mapping, error) {
	// The padding that alignment skips is never touched, so it takes no physical memory.
	whole, err := unix.Mmap(-1, 0, size+slabSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return mapping{}, err
	}
	skip := int(-uintptr(unsafe.Pointer(&whole[0])) % slabSize)
	bytes := whole[skip : skip+size : skip+size]
	adviseHugePages(bytes)
	return mapping{bytes: bytes, whole: whole}, nil
}

func (m mapping) unmap() {
	_ = unix.Munmap(m.whole) // fails only for a range that was not mapped
}
