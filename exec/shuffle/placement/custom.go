package placement

import (
	"fmt"
	"math"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/types"
)

const (
	classAssigner = "PARTITIONER_FAILED"
	unassigned    = math.MinInt32
)

func custom(p partitioner.Partitioner, keyTypes []types.Type) Func {
	fields := make(types.Schema, len(keyTypes))
	for i, t := range keyTypes {
		fields[i] = types.Field{Name: NameOf(p.Keys[i].Expr), Type: t}
	}
	schema := arrowconv.ExportSchema(fields, time.UTC)
	var numbers []int32
	return func(keys []*vector.Vector, rows int) ([]int32, error) {
		record, err := arrowconv.Export(schema, &vector.Batch{Columns: keys, Len: rows})
		if err != nil {
			return nil, err
		}
		numbers = vector.Sized(numbers, rows)
		vector.Fill(numbers, unassigned)
		if err := callAssigner(p.Assigner, record, numbers[:rows:rows]); err != nil {
			return nil, fault.New(classAssigner, "the partitioner %s failed: %w", p, err)
		}
		for _, number := range numbers {
			if number == unassigned {
				return nil, fault.New(classAssigner, "the partitioner %s left a row without a partition", p)
			}
			if uint32(number) >= uint32(p.Count) {
				return nil, outOfRange(p, number, p.Count)
			}
		}
		return numbers, nil
	}
}

// callAssigner reports a panic as the user's, which the scheduler would take for a bug in Keel.
func callAssigner(assigner partitioner.Assigner, keys arrow.Record, numbers []int32) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return assigner.Assign(keys, numbers)
}
