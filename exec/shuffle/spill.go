package shuffle

import (
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
)

// spillFile holds a store's spilled blocks. It has no name, so the system frees it even if the process is killed.
// Each block is followed by its checksum, and is compressed unless that would not make it shorter.
type spillFile struct {
	job *exec.Job

	mu   sync.Mutex
	file *os.File
	size int64
}

const checksumSize = 4

// Spilling happens when the budget has nothing left, so its buffers come from Go's heap.
var spillBuffers = sync.Pool{New: func() any { return new([]byte) }}

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

// write appends the blocks of a page, and returns where they start and where each ends after that.
func (f *spillFile) write(blocks []byte, ends []uint32) (start int64, diskEnds []uint32, err error) {
	buffer := spillBuffers.Get().(*[]byte)
	defer spillBuffers.Put(buffer)
	out := (*buffer)[:0]
	worthwhile := true
	diskEnds = make([]uint32, 0, len(ends))
	for i := range ends {
		from, to := span(ends, uint16(i))
		first := len(out)
		if worthwhile {
			out = slices.Grow(out, s2.MaxEncodedLen(int(to-from))+checksumSize)
			out = out[:first+len(s2.Encode(out[first:cap(out)], blocks[from:to]))]
			// A page's blocks are alike, so if one hardly shrinks, the rest are not compressed.
			worthwhile = len(out)-first < int(to-from)*3/4
		}
		if !worthwhile {
			out = append(out[:first], blocks[from:to]...)
		}
		out = binary.LittleEndian.AppendUint32(out, checksum(out[first:]))
		diskEnds = append(diskEnds, uint32(len(out)))
	}
	*buffer = out
	if start, err = f.extend(int64(len(out))); err != nil {
		return 0, nil, err
	}
	if _, err := f.file.WriteAt(out, start); err != nil {
		return 0, nil, f.failure(err)
	}
	return start, diskEnds, nil
}

func (f *spillFile) extend(bytes int64) (start int64, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		if f.file, err = createNameless(f.folder()); err != nil {
			return 0, f.failure(err)
		}
	}
	if err := f.job.ReserveSpill(bytes); err != nil {
		return 0, err
	}
	f.size += bytes
	return f.size - bytes, nil
}

// read returns the block that fills stored on disk. It uses stored, or plain, which has the block's length.
func (f *spillFile) read(offset int64, stored, plain []byte) ([]byte, error) {
	if _, err := f.file.ReadAt(stored, offset); err != nil {
		return nil, f.failure(err)
	}
	data := stored[:len(stored)-checksumSize]
	if checksum(data) != binary.LittleEndian.Uint32(stored[len(data):]) {
		return nil, f.failure(errors.New("a block came back from the disk damaged"))
	}
	if len(data) == len(plain) {
		return data, nil
	}
	return s2.Decode(plain, data)
}

func (f *spillFile) folder() string { return cmp.Or(f.job.Settings.SpillFolder, os.TempDir()) }

func (f *spillFile) failure(cause error) error {
	return fault.New("SPILL_FAILED", "cannot spill to %s: %w. Free some space, choose another folder with "+
		"keel.spill.folder, or raise the memory budget", f.folder(), cause)
}

func (f *spillFile) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file != nil {
		f.file.Close()
		f.job.ReleaseSpill(f.size)
	}
	f.file, f.size = nil, 0
}
