package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback has the disk start on what was written, so that the sync at the end finds little left to do.
func startWriteback(file *os.File) {
	_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE) // that sync reports any failure
}
