// Package scratch gives readers and writers a spill file for the parts of a file that are too large to hold in memory.
package scratch

import (
	"cmp"
	"io"
	"os"
	"sync"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
)

// File is made when it is first extended, and counts against the job's limit on spilling. Many goroutines may
// extend it and use its parts.
type File struct {
	job  *exec.Job
	mu   sync.Mutex
	file *os.File
	size int64
	// isNamed is set where the system cannot remove a file that is open.
	isNamed bool
}

// New returns an empty file, which is closed with the job at the latest.
func New(job *exec.Job) *File { return &File{job: job} }

// Size returns the bytes of all parts.
func (f *File) Size() int64 { return f.size }

// Extend adds a part at the end.
func (f *File) Extend(size int) (_ Part, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		if f.file, err = os.CreateTemp(f.folder(), "keel-spill-"); err != nil {
			return Part{}, f.failure(err)
		}
		f.isNamed = os.Remove(f.file.Name()) != nil
		f.job.Defer(f.Close)
	}
	if err := f.job.ReserveSpill(int64(size)); err != nil {
		return Part{}, err
	}
	f.size += int64(size)
	return Part{Size: size, file: f, offset: f.size - int64(size), room: size}, nil
}

// Reuse makes a part the given size. It stays in its place if it fits, and its content is then arbitrary.
func (f *File) Reuse(p *Part, size int) (err error) {
	if p.file == nil || size > p.room {
		*p, err = f.Extend(size + min(size, p.room))
	}
	p.Size = size
	return err
}

// Read fills data from an offset in the file.
func (f *File) Read(data []byte, offset int64) error {
	_, err := f.file.ReadAt(data, offset)
	return f.failure(err)
}

// Close drops all parts. The file can be extended again.
func (f *File) Close() {
	if f.file == nil {
		return
	}
	_ = f.file.Close() // nothing in it is needed
	if f.isNamed {
		_ = os.Remove(f.file.Name())
	}
	f.job.ReleaseSpill(f.size)
	f.file, f.size = nil, 0
}

func (f *File) folder() string { return cmp.Or(f.job.Settings.SpillFolder, os.TempDir()) }

func (f *File) failure(cause error) error {
	if cause == nil {
		return nil
	}
	return fault.New("SPILL_FAILED", "cannot spill to %s: %w. Free some space, choose another folder with "+
		"keel.spill.folder, or raise the memory budget", f.folder(), cause)
}

// Part is a range of a file, whose bytes it counts from 0.
type Part struct {
	Size int

	file   *File
	offset int64
	room   int
}

// Write puts data at a place.
func (p Part) Write(data []byte, at int) error {
	_, err := p.file.file.WriteAt(data, p.offset+int64(at))
	return p.file.failure(err)
}

// Read fills data from a place.
func (p Part) Read(data []byte, at int) error { return p.file.Read(data, p.offset+int64(at)) }

// Reader returns all bytes of the part.
func (p Part) Reader() *io.SectionReader {
	return io.NewSectionReader(p.file.file, p.offset, int64(p.Size))
}
