package cluster

import (
	"cmp"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
)

// A block ends at the first batch that takes it to either size.
const (
	blockBytes = 1 << 20
	blockRows  = 32 << 10
)

// Send implements [physical.Executor]. It writes the rows of a store as blocks, and closes it.
func (t *task) Send(store *shuffle.Store, hot map[int]bool) error {
	defer store.Close()
	store.ReadOnce()
	scope := t.job.Memory.Child("blocks for the cluster")
	defer scope.Close()
	reader, rows := store.NewReader(scope), vector.NewBatchBuilder(scope, store.Types())
	encoder := newEncoder(unnamed(store.Types()))
	t.Sizes = map[int]shuffle.Size{}
	for partition, size := range store.Sizes() {
		if size.Rows == 0 {
			continue
		}
		t.Sizes[partition] = size
		next := block{port: rowsPort, partition: partition, bucket: bucketOf(partition, len(store.Sizes())),
			producer: t.FirstProducer + t.Task}
		endBlock := func() (err error) {
			if rows.Len() == 0 {
				return nil
			}
			if next.data, err = encoder.encode(rows.Batch()); err != nil {
				return err
			}
			rows.Reset()
			t.PackedBytes += int64(len(next.data))
			err = t.emit(next)
			next.turn++
			return cmp.Or(err, t.job.Context().Err())
		}
		// A partition with a hot key is cut finer, so that its pieces are even although it is small.
		mostRows := int64(blockRows)
		if hot[partition] {
			mostRows = min(mostRows, size.Rows/16+1)
		}
		err := reader.Read(exec.PushFunc(func(batch *vector.Batch) error {
			if err := rows.Append(batch); err != nil || rows.Size() < blockBytes && int64(rows.Len()) < mostRows {
				return err
			}
			return endBlock()
		}), store.Whole(partition))
		if err = cmp.Or(err, endBlock()); err != nil {
			return err
		}
	}
	t.ShuffledBytes = store.Total().Bytes
	return nil
}
