package output

import (
	"sync/atomic"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/io/internal/scratch"
)

// Footers bounds the memory of the indexes that wait for the footers of some files. Many goroutines may use it.
type Footers struct {
	most    int64
	held    atomic.Int64
	spilled *scratch.File
}

// NewFooters returns room for the files that so many workers write.
func NewFooters(job *exec.Job, workers int) *Footers {
	return &Footers{most: int64(workers) * MostIndexBytes(job), spilled: scratch.New(job)}
}

// MostIndexBytes returns a worker's share of the memory for indexes, which are in Go's heap.
func MostIndexBytes(job *exec.Job) int64 { return max(job.Budget()/int64(32*job.Threads()), 256<<10) }

// Close frees what was spilled, once no file is under way. More files can follow.
func (f *Footers) Close() { f.spilled.Close() }

// Footer collects the indexes of one file. The zero Footer has none.
type Footer struct {
	indexes []any
	bytes   int64
	// parts describe the blocks before those.
	parts []scratch.Part
	state any
}

// Add takes the next block of a file.
func (f *Footer) Add(room *Footers, format Format, block Block) error {
	f.indexes, f.bytes = append(f.indexes, block.Index), f.bytes+block.IndexBytes
	long, isLong := format.(LongFooter)
	if room.held.Add(block.IndexBytes) <= room.most || !isLong {
		return nil
	}
	return f.spill(room, long)
}

func (f *Footer) spill(room *Footers, format LongFooter) error {
	var described []byte
	described, f.state = format.Describe(f.state, f.indexes)
	room.held.Add(-f.bytes)
	f.indexes, f.bytes = nil, 0
	part, err := room.spilled.Extend(len(described))
	if err != nil {
		return err
	}
	f.parts = append(f.parts, part)
	return part.Write(described, 0)
}

// Write passes the footer's bytes to put, and leaves it empty for another file.
func (f *Footer) Write(room *Footers, format Format, put func([]byte) error) error {
	defer func() {
		room.held.Add(-f.bytes)
		*f = Footer{}
	}()
	long, isLong := format.(LongFooter)
	if !isLong || f.parts == nil {
		return put(format.Footer(f.indexes))
	}
	if err := f.spill(room, long); err != nil {
		return err
	}
	size := int64(0)
	for _, part := range f.parts {
		size += int64(part.Size)
	}
	before, after := long.Enclose(f.state, size)
	if err := put(before); err != nil {
		return err
	}
	for _, part := range f.parts {
		described := make([]byte, part.Size)
		if err := part.Read(described, 0); err != nil {
			return err
		}
		if err := put(described); err != nil {
			return err
		}
	}
	return put(after)
}
