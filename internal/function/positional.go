package function

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/types"
)

// The functions here depend on where a row is, and on nothing else, so a task that runs again gives the same values.

func positionalScalars() []Scalar {
	return []Scalar{
		define("spark_partition_id(): the number of the row's partition.",
			fixed(Bound{Positional: true, NewKernel: newPartitionID}, types.Int)),
		define("monotonically_increasing_id(): the row's place in its partition, plus the partition's number times 2^33.",
			fixed(Bound{Sequential: true, NewKernel: newIncreasingID}, types.Long)),
	}
}

func newPartitionID(position *Position) Kernel {
	return func(out vec, _ []vec) error {
		vector.Fill(vector.Values[int32](out), int32(position.Partition))
		return nil
	}
}

func newIncreasingID(position *Position) Kernel {
	partition, next := -1, int64(0)
	return func(out vec, _ []vec) error {
		if partition != position.Partition {
			partition, next = position.Partition, int64(position.Partition)<<33
		}
		first := next
		out.Claim.OnUndo(func() { next = first })
		ids := vector.Values[int64](out)
		for i := range ids {
			ids[i] = next
			next++
		}
		return nil
	}
}
