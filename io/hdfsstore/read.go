package hdfsstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/keel/keel/io/hdfsstore/internal/namenode"
	"github.com/keel/keel/io/storage"
)

const (
	// Each transfer is a new connection, so small reads are served from a window. It grows while they follow each other.
	leastWindow, mostWindow = 64 << 10, 1 << 20
	// A large read is several transfers at once.
	rangeBytes, rangesAtOnce = 8 << 20, 4
	// readRounds is how often all replicas of a block are tried. Between rounds the namenode is asked for them again.
	readRounds = 4
	firstPause = 250 * time.Millisecond
)

var errReplaced = errors.New("it was replaced while it was being read")

// Open implements [storage.Store]. All reads see the file as it is now, or fail. Many may run at once.
func (s *Store) Open(ctx context.Context, name string) (storage.Reader, error) {
	p, err := s.find(ctx, name)
	if err != nil {
		return nil, err
	}
	r := &reader{place: p, ctx: ctx}
	err = r.locate()
	for tries := 1; errors.Is(err, errReplaced) && tries < readRounds; tries++ {
		err = r.locate()
	}
	if err != nil {
		return nil, p.explain("open", err)
	}
	return r, nil
}

type reader struct {
	place
	ctx    context.Context
	status namenode.Status
	blocks []namenode.Block
	window atomic.Pointer[window]

	mu sync.Mutex
	// moved has the blocks that were located again, by their ID.
	moved map[int64]namenode.Block
}

type window struct {
	offset  int64
	content []byte
}

// locate asks for the status last, so that a file that is replaced in between shows the new version.
func (r *reader) locate() error {
	layout, err := r.namenode.Locate(r.ctx, r.path)
	if err != nil {
		return err
	}
	if r.status, err = r.namenode.Stat(r.ctx, r.path); err != nil {
		return err
	}
	if err := refuseUnsupported(r.status); err != nil && r.status.Size > 0 {
		return err
	}
	r.blocks = layout.Blocks
	var size int64
	for _, block := range r.blocks {
		size += block.Size
	}
	if size < r.status.Size || size > r.status.Size && !layout.IsOpen {
		return errReplaced
	}
	return nil
}

func (r *reader) Close() error { return nil }

// Version implements [storage.Versioned].
func (r *reader) Version() string { return versionOf(r.status) }

func (r *reader) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, errors.New("the offset is negative")
	}
	n = int(min(int64(len(p)), max(r.status.Size-offset, 0)))
	switch {
	case n >= mostWindow/4:
		err = r.fetchAll(p[:n], offset)
	case n > 0:
		err = r.readThroughWindow(p[:n], offset)
	}
	if err != nil {
		return 0, r.explain("read", err)
	}
	if n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (r *reader) readThroughWindow(p []byte, offset int64) error {
	w := cmp.Or(r.window.Load(), &window{})
	if end := w.offset + int64(len(w.content)); offset < w.offset || offset+int64(len(p)) > end {
		size := leastWindow
		if w.offset <= offset && offset <= end {
			size = min(max(2*len(w.content), size), mostWindow)
		}
		w = &window{offset, make([]byte, min(int64(max(size, len(p))), r.status.Size-offset))}
		if err := r.fetchAll(w.content, offset); err != nil {
			return err
		}
		r.window.Store(w)
	}
	copy(p, w.content[offset-w.offset:])
	return nil
}

// fetchAll cuts a range where its blocks end, and where it is long.
func (r *reader) fetchAll(p []byte, offset int64) error {
	group, ctx := errgroup.WithContext(r.ctx)
	group.SetLimit(rangesAtOnce)
	for len(p) > 0 {
		i, _ := slices.BinarySearchFunc(r.blocks, offset+1, func(b namenode.Block, end int64) int {
			return cmp.Compare(b.Offset+b.Size, end)
		})
		block := r.blocks[i]
		within := offset - block.Offset
		piece := p[:min(int64(len(p)), rangeBytes, block.Size-within)]
		group.Go(func() error { return r.fetch(ctx, block, piece, within) })
		p, offset = p[len(piece):], offset+int64(len(piece))
	}
	return group.Wait()
}

// fetch reads a range of a block from the first replica that gives all of it, with the right checksums.
func (r *reader) fetch(ctx context.Context, block namenode.Block, p []byte, offset int64) error {
	for round := 0; ; round++ {
		terms, err := r.terms(ctx)
		if err != nil {
			return err
		}
		var failures []string
		var failed []namenode.Datanode
		for _, node := range r.suspects.last(r.latest(block).Replicas) {
			if err = terms.Read(ctx, r.latest(block), node, p, offset); err == nil {
				r.suspects.add(failed...) // where all fail, it is the block that is at fault
				return nil
			} else if ctx.Err() != nil {
				return ctx.Err()
			}
			failures = append(failures, fmt.Sprintf("%s: %v", node.Address(terms.ByName), err))
			failed = append(failed, node)
		}
		if round == readRounds-1 {
			return fmt.Errorf("no datanode gives the block at byte %d (%s)", block.Offset,
				cmp.Or(strings.Join(failures, "; "), "the namenode knows of no replica"))
		}
		namenode.Sleep(ctx, time.Duration(round*round)*firstPause)
		if err := r.locateAgain(ctx, block); err != nil {
			return err
		}
	}
}

func (r *reader) latest(block namenode.Block) namenode.Block {
	r.mu.Lock()
	defer r.mu.Unlock()
	if moved, ok := r.moved[block.ID()]; ok {
		return moved
	}
	return block
}

// locateAgain finds replicas that have moved, and gets a new token for one that has expired.
func (r *reader) locateAgain(ctx context.Context, block namenode.Block) error {
	layout, err := r.namenode.Locate(ctx, r.path)
	if err != nil {
		return err
	}
	moved := map[int64]namenode.Block{}
	for _, found := range layout.Blocks {
		moved[found.ID()] = found
	}
	if moved[block.ID()].Size < block.Size {
		return errReplaced
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.moved = moved
	return nil
}
