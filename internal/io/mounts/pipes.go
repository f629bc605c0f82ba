package mounts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"sync"

	"github.com/keel/keel/io/storage"
)

// Standard is the path of standard input and output, and the key of [Pipes] among [Stores].
const Standard = "-"

var pipeName = regexp.MustCompile(`^(-|/dev/stdin|(/dev|/proc/self)/fd/\d+)$`)

// Pipes is the store of standard input, and of the pipes that a shell passes as /dev/fd/N. A pipe can be read only once
// and in order, so it is copied to a temporary file when it is first asked for. The zero value is ready for use.
type Pipes struct {
	// Folder holds the copies. It is empty for the system's temporary folder.
	Folder string

	mu     sync.Mutex
	copies map[string]*pipeCopy
}

type pipeCopy struct {
	file *os.File
	// done is closed once size and err are set.
	done chan struct{}
	size int64
	err  error
}

func (p *Pipes) start(name string) (_ *pipeCopy, err error) {
	if !pipeName.MatchString(name) {
		return nil, os.ErrNotExist // nothing lies below a pipe
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if name == "/dev/stdin" {
		name = Standard
	}
	if c := p.copies[name]; c != nil {
		return c, nil
	}
	c := &pipeCopy{done: make(chan struct{})}
	if c.file, err = os.CreateTemp(p.Folder, "keel-input-"); err != nil {
		return nil, err
	}
	_ = os.Remove(c.file.Name()) // where that is allowed, not even a killed process leaves the file
	if p.copies == nil {
		p.copies = map[string]*pipeCopy{}
	}
	p.copies[name] = c
	// Reading a pipe cannot be cancelled, so no job's goroutine does it.
	go func() {
		defer close(c.done)
		source := os.Stdin
		if name != Standard {
			if source, c.err = os.Open(name); c.err != nil {
				return
			}
			defer source.Close()
		}
		c.size, c.err = io.Copy(c.file, source)
	}()
	return c, nil
}

func (p *Pipes) copyOf(ctx context.Context, name string) (*pipeCopy, error) {
	c, err := p.start(name)
	if err != nil {
		return nil, err
	}
	select {
	case <-c.done:
		return c, c.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Stat implements [Store]. It waits for the end of the pipe.
func (p *Pipes) Stat(ctx context.Context, name string) (storage.Entry, error) {
	c, err := p.copyOf(ctx, name)
	if err != nil {
		return storage.Entry{}, err
	}
	return storage.Entry{Name: name, Size: c.size}, nil
}

// Open implements [Store].
func (p *Pipes) Open(ctx context.Context, name string) (storage.Reader, error) {
	return p.copyOf(ctx, name)
}

func (c *pipeCopy) ReadAt(p []byte, offset int64) (int, error) { return c.file.ReadAt(p, offset) }
func (c *pipeCopy) Close() error                               { return nil }

// Close removes the copies.
func (p *Pipes) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.copies {
		_ = errors.Join(c.file.Close(), os.Remove(c.file.Name())) // it is only scratch
	}
}

func notAFolder(name string) error { return fmt.Errorf("%s is a pipe, and not a folder", name) }

// List implements [Store].
func (*Pipes) List(context.Context, string) ([]storage.Entry, error) { return nil, os.ErrNotExist }

// Create implements [Store].
func (*Pipes) Create(_ context.Context, name string) (storage.Writer, error) {
	return nil, notAFolder(name)
}

// CreateIfAbsent implements [Store].
func (*Pipes) CreateIfAbsent(_ context.Context, name string, _ []byte) error { return notAFolder(name) }

// Delete implements [Store].
func (*Pipes) Delete(_ context.Context, name string) error { return notAFolder(name) }
