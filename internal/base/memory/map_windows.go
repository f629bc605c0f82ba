package memory

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

type mapping struct {
	bytes   []byte
	address uintptr
}

func mapMemory(size int) (mapping, error) {
	address, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_COMMIT|windows.MEM_RESERVE, windows.PAGE_READWRITE)
	if err != nil {
		return mapping{}, err
	}
	return mapping{bytes: unsafe.Slice((*byte)(unsafe.Add(nil, address)), size), address: address}, nil
}

func (m mapping) unmap() {
	_ = windows.VirtualFree(m.address, 0, windows.MEM_RELEASE) // fails only for a range that was not mapped
}

func systemMemory() int64 { return assumedMemory }
