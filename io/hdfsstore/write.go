package hdfsstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/io/hdfsstore/internal/namenode"
	"github.com/keel/keel/io/storage"
)

// writeAttempts is how often a block is sent. It is enough to leave out each of three replicas in turn.
const writeAttempts = 6

// Create implements [storage.Store]. Each block waits in the spill folder until it is full or the file is closed. So
// thousands of files can be under way at no cost to the datanodes, and a block can be sent again if one of them fails.
func (s *Store) Create(ctx context.Context, name string) (storage.Writer, error) {
	p, err := s.find(ctx, name)
	if err != nil {
		return nil, err
	}
	w, err := p.newWriter(ctx)
	if err != nil {
		return nil, p.explain("create", err)
	}
	return w, nil
}

type writer struct {
	place
	ctx   context.Context
	shape namenode.Shape
	next  spool
	// file is nil until there is a block to send, and last until one has been sent.
	file *namenode.File
	last *namenode.Block
	// failure keeps a file that has lost bytes from being completed.
	failure error
}

func (p place) newWriter(ctx context.Context) (*writer, error) {
	terms, err := p.terms(ctx)
	if err != nil {
		return nil, err
	}
	return &writer{place: p, ctx: ctx, shape: terms.Shape, next: spool{folder: settings.Of(ctx).SpillFolder}}, nil
}

func (w *writer) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0 && w.failure == nil; {
		n := min(int64(len(rest)), w.shape.BlockSize-w.next.size)
		w.failure = w.next.write(rest[:n])
		if w.failure == nil && w.next.size == w.shape.BlockSize {
			w.failure = w.flush()
		}
		rest = rest[n:]
	}
	if w.failure != nil {
		return 0, w.explain("write", w.failure)
	}
	return len(p), nil
}

// Pause implements [storage.Pauser].
func (w *writer) Pause() error {
	w.failure = cmp.Or(w.failure, w.next.pause())
	return w.explain("write", w.failure)
}

// Close leaves no file if it fails.
func (w *writer) Close() error {
	if err := w.finish(); err != nil {
		if !errors.Is(err, fs.ErrClosed) {
			w.Abort()
		}
		return w.explain("write", err)
	}
	return nil
}

func (w *writer) finish() error {
	if w.failure != nil {
		return w.failure
	}
	err := w.flush()
	if err == nil {
		err = w.complete()
	}
	if err == nil {
		w.file.Release()
		w.failure = fs.ErrClosed
	}
	return err
}

// Abort leaves alone a file that has since replaced its own.
func (w *writer) Abort() {
	w.next.clear()
	w.failure = fs.ErrClosed
	if w.file == nil {
		return
	}
	w.file.Release()
	ctx := context.WithoutCancel(w.ctx)
	if status, err := w.namenode.Stat(ctx, w.path); err == nil && status.ID == w.file.ID {
		_ = w.namenode.Delete(ctx, w.path) // what is left lies in a staging folder, which a later job clears
	}
	w.file = nil
}

// start makes the file. It replaces none where the new one would then be refused.
func (w *writer) start() (err error) {
	if err := w.ctx.Err(); err != nil {
		return err
	}
	// A call that was cancelled on its way might still make the file, after Abort has looked for it.
	ctx := context.WithoutCancel(w.ctx)
	isEmpty := w.next.size == 0
	w.file, err = w.namenode.Create(ctx, w.path, w.shape, isEmpty)
	if errors.Is(err, fs.ErrExist) && !isEmpty {
		if err := w.checkReplaceable(); err != nil {
			return err
		}
		w.file, err = w.namenode.Create(ctx, w.path, w.shape, true)
	}
	if err != nil || isEmpty {
		return err
	}
	return refuseUnsupported(w.file.Status)
}

func (w *writer) checkReplaceable() error {
	for _, name := range []string{w.path, path.Dir(w.path)} {
		status, err := w.namenode.Stat(w.ctx, name)
		if err := cmp.Or(err, refuseUnsupported(status)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// flush adds what is spooled to the file, as its next block.
func (w *writer) flush() error {
	select {
	case w.uploads <- struct{}{}:
		defer func() { <-w.uploads }()
	case <-w.ctx.Done():
		return w.ctx.Err()
	}
	if w.file == nil {
		if err := w.start(); err != nil {
			return err
		}
	}
	if w.next.size == 0 {
		return nil
	}
	defer w.next.clear()
	return w.sendBlock()
}

// sendBlock gives a block up if its pipeline fails, and sends it anew through other datanodes.
func (w *writer) sendBlock() error {
	var doubted []namenode.Datanode
	for attempt := 1; ; attempt++ {
		terms, err := w.terms(w.ctx)
		if err != nil {
			return err
		}
		content, err := w.next.content()
		if err != nil {
			return err
		}
		block, err := w.addBlock(append(w.suspects.all(), doubted...))
		if err != nil {
			return err
		}
		block.Size = w.next.size
		if err = terms.Write(w.ctx, block, content); err == nil {
			w.last = &block
			return nil
		} else if w.ctx.Err() != nil || attempt == writeAttempts {
			nodes := list.Map(block.Replicas, func(node namenode.Datanode) string { return node.Address(terms.ByName) })
			return fmt.Errorf("the datanodes %s do not take a block: %w", strings.Join(nodes, ", "), err)
		}
		if err := w.file.Abandon(w.ctx, block); err != nil {
			return err
		}
		doubted = w.blame(terms, block.Replicas, attempt)
		namenode.Sleep(w.ctx, time.Duration(attempt-1)*firstPause)
	}
}

// addBlock falls back on the excluded datanodes if there are no others.
func (w *writer) addBlock(excluded []namenode.Datanode) (namenode.Block, error) {
	block, err := w.file.AddBlock(w.ctx, w.last, excluded)
	if _, isRefusal := errors.AsType[*namenode.Error](err); isRefusal && len(excluded) > 0 {
		return w.file.AddBlock(w.ctx, w.last, nil)
	}
	return block, err
}

// blame suspects the datanodes of a failed pipeline that cannot be reached. If all can, the error does not tell which
// is at fault. Then the same may be tried once more, and after that it returns each in turn, to be left out.
func (w *writer) blame(terms *terms, pipeline []namenode.Datanode, attempt int) []namenode.Datanode {
	isAlive := func(node namenode.Datanode) bool { return terms.IsReachable(w.ctx, node) }
	dead := slices.DeleteFunc(slices.Clone(pipeline), isAlive)
	if w.ctx.Err() == nil {
		w.suspects.add(dead...)
	}
	if len(dead) > 0 || attempt == 1 {
		return nil
	}
	pipeline = slices.SortedFunc(slices.Values(pipeline), func(a, b namenode.Datanode) int {
		return cmp.Compare(a.Address(false), b.Address(false))
	})
	return pipeline[attempt%len(pipeline):][:1]
}

// complete waits until the datanodes have told the namenode of the last block.
func (w *writer) complete() error {
	started := time.Now()
	for pause := 4 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		done, err := w.file.Complete(w.ctx, w.last)
		remote, _ := errors.AsType[*namenode.Error](err)
		if w.last == nil && remote != nil && (remote.Class == "LeaseExpiredException" || errors.Is(err, fs.ErrNotExist)) {
			return nil // an empty file was whole from the start, and another job has replaced or removed it since
		}
		if done || err != nil {
			return err
		}
		if time.Since(started) > w.namenode.CallTimeout {
			return errors.New("too few datanodes have reported the file's last block to the namenode")
		}
		namenode.Sleep(w.ctx, pause)
	}
}
