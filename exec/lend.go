package exec

import (
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/invariants"
)

// Poisons reports whether what is lent must be overwritten after use, as tests ask with keel.test.poisonBatches. Code
// that keeps a borrowed batch then gives wrong rows every time, and not only now and then.
func (j *Job) Poisons() bool { return invariants.Enabled || j.Settings.PoisonBatches }

// lending returns the consumer behind what [Job.Poisons] asks for.
func (j *Job) lending(consumer Consumer) Consumer {
	if !j.Poisons() {
		return consumer
	}
	return PushFunc(func(batch *vector.Batch) error { return pushPoisoned(batch, consumer) })
}

// pushPoisoned pushes a copy of a batch, and then overwrites the copy.
func pushPoisoned(batch *vector.Batch, consumer Consumer) error {
	copied := vector.NewBatchBuilder(nil, vector.TypesOf(batch.Columns))
	if err := copied.Append(batch); err != nil {
		return err
	}
	defer vector.Poison(slices.Clone(copied.Batch().Columns))
	return consumer.Push(copied.Batch())
}
