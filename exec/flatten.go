package exec

import "github.com/keel/keel/exec/vector"

// Flatten makes a pipeline a source, so that a task can read morsels of its choice, more than once if need be.
// The operators must keep nothing from one batch to the next.
func Flatten(pipeline Pipeline) Source {
	return &flattened{Pipeline: pipeline, morsels: appendMorsels(nil, 0, pipeline)}
}

type flattened struct {
	Pipeline
	morsels []morsel
}

func (f *flattened) Morsels() []int {
	partitions := make([]int, len(f.morsels))
	for i := range f.morsels {
		partitions[i] = f.morsels[i].finalPartition()
	}
	return partitions
}

func (f *flattened) Open(w *Worker) (Reader, error) {
	var out Consumer
	var readingStep int
	clock := w.thread.clock
	toReader := PushFunc(func(batch *vector.Batch) error { return out.Push(batch) })
	head := clock.within(func() int { return readingStep }, toReader)
	views := make([]Worker, len(f.Operators)+1)
	for i := range views {
		views[i] = *w
		views[i].steps += len(f.Operators)
	}
	for i := len(f.Operators) - 1; i >= 0; i-- {
		if _, ok := f.Operators[i].(Renumberer); ok {
			continue
		}
		consumer, err := f.Operators[i].Open(&views[i+1], checked(w, head))
		if err != nil {
			return nil, err
		}
		head = clock.within(func() int { return clock.stepOf[f.Operators[i]] }, consumer)
	}
	head = checked(w, head)
	reader, err := f.Source.Open(&views[0])
	return ReadFunc(func(number int, to Consumer) error {
		m := &f.morsels[number]
		for i := range views {
			views[i].Morsel, views[i].Partition = number, m.partitions[i]
		}
		out = to
		readingStep = clock.enter(f.Step, 0)
		defer clock.enter(readingStep, 0)
		return reader.Read(m.index, head)
	}), err
}

// checked keeps empty batches, and all batches of a stage that has failed, from a consumer.
func checked(w *Worker, consumer Consumer) Consumer {
	borrower := w.Job.lending(consumer)
	return PushFunc(func(batch *vector.Batch) error {
		if err := w.Err(); err != nil || batch.Len == 0 {
			return err
		}
		return borrower.Push(batch)
	})
}
