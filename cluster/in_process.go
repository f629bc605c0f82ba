package cluster

import (
	"context"
	"slices"
	"sync"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/physical"
	"github.com/keel/keel/internal/physical/host"
)

// InProcess returns a cluster that needs no Spark, for tests. Each task is encoded, gets its rows as blocks and runs in
// an engine of its own, as on an executor, but in this process. So a job that cannot be shipped fails here too. The
// options are those that [Serve] would be given.
//
// It cuts even a few rows into several tasks, runs them one after another, and keeps their blocks in Go's heap.
func InProcess(options ...frame.Option) frame.Cluster {
	return host.NewCluster(func(host.Engine) (host.Connect, func() error, error) {
		here := &inProcess{options: slices.Clone(options), kept: map[string][]block{}}
		return func(job *exec.Job) (physical.Cluster, error) {
			const cores, leastTaskBytes = 2, 16
			return newDispatcher(job, here, cores, leastTaskBytes), nil
		}, nil, nil
	})
}

type inProcess struct {
	options []frame.Option

	mu   sync.Mutex
	kept map[string][]block
}

func (p *inProcess) run(ctx context.Context, w wave, use func(block) error) (string, error) {
	received := make([][]block, w.tasks)
	for number := range received {
		received[number] = []block{{port: controlPort, bucket: number}}
	}
	for _, r := range w.routes {
		for _, b := range slices.Concat(list.Map(r.from.kept, p.blocksOf)...) {
			b.port = r.port
			for _, number := range r.tasksOf(b) {
				received[number] = append(received[number], b)
			}
		}
	}
	var kept []block
	emit := func(b block) error {
		if !w.isKept || b.port == controlPort {
			return use(b)
		}
		b.data = slices.Clone(b.data)
		kept = append(kept, b)
		return nil
	}
	// Spark promises no order of tasks or of blocks, so both go backwards.
	for _, blocks := range slices.Backward(received) {
		t, err := newTask(w.envelope, emit)
		if err == nil {
			slices.Reverse(blocks)
			err = t.run(ctx, p.options, func(use func(block) error) error { return useEach(blocks, use) })
		}
		if err != nil {
			return "", err
		}
	}
	if !w.isKept {
		return "", nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	name := newViewName()
	p.kept[name] = kept
	return name, nil
}

func useEach(blocks []block, use func(block) error) error {
	for _, b := range blocks {
		if err := use(b); err != nil {
			return err
		}
	}
	return nil
}

func (p *inProcess) blocksOf(kept string) []block {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.kept[kept]
}

func (p *inProcess) read(_ context.Context, kept string, use func(block) error) error {
	return useEach(p.blocksOf(kept), use)
}

func (p *inProcess) drop(kept []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range kept {
		delete(p.kept, name)
	}
}
