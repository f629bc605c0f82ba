package dataset

import (
	"sync"
	"sync/atomic"

	"github.com/keel/keel/exec"
)

// readersShare is the part of the budget that the readers of all workers hold. See [exec.Job.ExpectReaders].
const readersShare = 3

// room is the memory that the files of a dataset share.
type room struct {
	budget int64
	// left is the bytes that they may still keep.
	left atomic.Int64
	turn sync.Mutex
}

func shareRoom(job *exec.Job, files []*file) {
	shared := &room{budget: job.Budget()}
	shared.left.Store(job.Budget() / keptShare)
	for _, f := range files {
		f.room = shared
	}
}

// FooterRoom returns the size up to which a footer may be held and decoded whole, as many are at once. Whoever reads a
// larger one takes turns by the lock.
func (f File) FooterRoom() (bytes int64, turn sync.Locker) {
	const budgetShare = 512
	shared := f.handle.file.room
	return shared.budget / budgetShare, &shared.turn
}

// Holding returns the Holds of a piece whose reader would like so many bytes, and can spill to make do with less.
func (f File) Holding(bytes int64) int64 {
	const whenSpilling = 16 << 20
	if most := f.handle.file.room.budget / readersShare; bytes > most {
		return min(whenSpilling, most)
	}
	return bytes
}

// Room returns about how many bytes the reader of a piece may hold.
func (p Piece) Room(job *exec.Job) int64 {
	const least = 1 << 20
	return max(p.Holds, job.Budget()/int64(readersShare*job.Threads()), least)
}
