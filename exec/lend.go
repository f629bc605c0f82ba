package exec

import (
	"slices"
	"unsafe"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/invariants"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/types"
)

// lend pushes a batch that the consumer must not keep. Under [invariants.Enabled] the consumer gets a copy, which is
// overwritten afterwards, so that one which does keep it gives wrong rows every time and not only now and then.
func lend(batch *vector.Batch, consumer Consumer) error {
	if !invariants.Enabled {
		return consumer.Push(batch)
	}
	copied := vector.NewBatchBuilder(nil, list.Map(batch.Columns, func(v *vector.Vector) types.Type { return v.Type }))
	if err := copied.Append(batch); err != nil {
		return err
	}
	defer poison(slices.Clone(copied.Batch().Columns))
	return consumer.Push(copied.Batch())
}

func poison(columns []*vector.Vector) {
	const pattern = 0x5b
	for _, column := range columns {
		switch layout := column.Layout(); {
		case layout == vector.String:
			for _, text := range vector.Values[string](column) {
				bytes := unsafe.Slice(unsafe.StringData(text), len(text))
				for i := range bytes {
					bytes[i] = pattern
				}
			}
		case layout.IsFixed():
			for i := range column.Bytes() {
				column.Bytes()[i] = pattern
			}
		}
		for row := range column.Nulls {
			column.Nulls[row] = !column.Nulls[row]
		}
		poison(column.Children)
	}
}
