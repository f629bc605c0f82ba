//go:build unix

package storage

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// TryLock implements [Locker].
func (Local) TryLock(_ context.Context, folder string) (unlock func(), err error) {
	dir, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		_ = dir.Close()
		if errors.Is(err, unix.EWOULDBLOCK) {
			return nil, ErrLocked
		}
		return nil, errors.Join(errors.ErrUnsupported, err)
	}
	return func() { _ = dir.Close() }, nil
}
