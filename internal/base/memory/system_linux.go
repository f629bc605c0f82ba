package memory

import (
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Huge pages make fresh memory several times cheaper to touch, and spare hash tables most TLB misses.
func adviseHugePages(b []byte) {
	_ = unix.Madvise(b, unix.MADV_HUGEPAGE) // only a hint
}

// systemMemory returns the machine's memory, or the tightest limit of the process's cgroups.
func systemMemory() int64 {
	total := int64(assumedMemory)
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) == nil {
		total = int64(info.Totalram) * int64(info.Unit)
	}
	memberships, _ := os.ReadFile("/proc/self/cgroup") // without cgroups there is no limit to find
	for _, file := range cgroupLimitFiles(string(memberships)) {
		text, _ := os.ReadFile(file) // absent where that level sets no limit
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			total = min(total, limit)
		}
	}
	return total
}

func cgroupLimitFiles(memberships string) (files []string) {
	for line := range strings.Lines(memberships) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) != 3 || fields[1] != "" && fields[1] != "memory" {
			continue
		}
		root, name := "/sys/fs/cgroup", "memory.max"
		if fields[1] == "memory" {
			root, name = "/sys/fs/cgroup/memory", "memory.limit_in_bytes"
		}
		for group := path.Join("/", fields[2]); group != "/"; group = path.Dir(group) {
			files = append(files, path.Join(root, group, name))
		}
		files = append(files, path.Join(root, name))
	}
	return files
}
