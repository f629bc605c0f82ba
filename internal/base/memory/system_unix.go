//go:build unix && !linux

package memory

import "golang.org/x/sys/unix"

func adviseHugePages([]byte) {}

func systemMemory() int64 {
	for _, name := range []string{"hw.memsize", "hw.physmem"} {
		if total, err := unix.SysctlUint64(name); err == nil {
			return int64(total)
		}
	}
	return assumedMemory
}
