// Package placement applies partitioners to batches.
//
// This package is the engine's own, and its names may change in any release.
package placement

import (
	"math"
	"math/bits"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/internal/kernel/sparkhash"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/types"
)

// Func returns the partition of each row, given its flat keys. The numbers are valid until the next call.
type Func func(keys []*vector.Vector, rows int) ([]int32, error)

const (
	classInvalid    = "INVALID_PARTITIONER"
	classMismatch   = "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE"
	classOutOfRange = "PARTITION_NUMBER_OUT_OF_RANGE"
)

// Check returns the mistake in a partitioner, if any, so that a plan can fail before it reads a row.
func Check(p partitioner.Partitioner, keyTypes []types.Type) error {
	switch {
	case p.Method > partitioner.MethodCustom:
		return fault.New(classInvalid, "there is no partitioner of method %d", p.Method)
	case p.Method != partitioner.MethodRoundRobin && len(keyTypes) == 0:
		return fault.New(classInvalid, "%s needs a key", p)
	case p.Method == partitioner.MethodOrganized && p.Rows < 1:
		return fault.New(classInvalid, "%s needs at least 1 row in a partition, not %d", p, p.Rows)
	case p.Method == partitioner.MethodCustom && p.Assigner == nil,
		p.Method == partitioner.MethodBounds && p.Bounds == nil:
		return fault.New(classInvalid, "%s was given nil for its rule", p)
	case p.Method == partitioner.MethodBounds:
		return checkBounds(p, keyTypes)
	case p.Method == partitioner.MethodDirect && !keyTypes[0].IsIntegral():
		return fault.New(classMismatch, "a partition number is an integer, but %s is of type %s", p.Keys[0].Expr, keyTypes[0])
	}
	return nil
}

// New returns one worker's function for a partitioner that passed [Check], and whose count is resolved. A range or an
// organized one must first be replaced by its bounds. The worker keeps position current.
func New(p partitioner.Partitioner, keyTypes []types.Type, position *function.Position) (Func, error) {
	if p.Count < 1 || p.Count > math.MaxInt32 {
		return nil, fault.New("INVALID_PARTITION_COUNT", "cannot make %d partitions by %s", p.Count, p)
	}
	switch p.Method {
	case partitioner.MethodHash:
		return byHash(uint32(p.Count)), nil
	case partitioner.MethodRoundRobin:
		return inTurn(int32(p.Count), position), nil
	case partitioner.MethodDirect:
		return direct(p, keyTypes[0])
	case partitioner.MethodBounds:
		return byBounds(p.Bounds)
	case partitioner.MethodCustom:
		return custom(p, keyTypes), nil
	}
	return nil, fault.Internal("%s has no bounds yet", p)
}

// IsSequential reports whether p counts the rows of each input partition, so that one worker must be given all of
// them in order (see exec.Stage.WholePartitions).
func IsSequential(p partitioner.Partitioner) bool {
	return p.Method == partitioner.MethodRoundRobin && p.Count != 1
}

func byHash(count uint32) Func {
	var numbers []int32
	hasher := sparkhash.NewMurmur3()
	// A remainder by two multiplications (Lemire, Kaser and Kurz, 2019). It is of the hash plus 2³¹, which is never
	// negative; shift takes that addend out again.
	inverse := math.MaxUint64/uint64(count) + 1
	shift := int32(1 << 31 % count)
	return func(keys []*vector.Vector, rows int) ([]int32, error) {
		numbers = vector.Sized(numbers, rows)
		hasher.Hash(numbers, keys)
		for i, hash := range numbers {
			remainder, _ := bits.Mul64(inverse*uint64(uint32(hash)+1<<31), uint64(count))
			number := int32(remainder) - shift
			numbers[i] = number + number>>31&int32(count)
		}
		return numbers, nil
	}
}

// inTurn is round-robin partitioning. It starts each input partition where Spark does, so the partitions have the
// sizes that Spark's have.
func inTurn(count int32, position *function.Position) Func {
	var numbers []int32
	partition, last := -1, int32(0)
	return func(_ []*vector.Vector, rows int) ([]int32, error) {
		if partition != position.Partition {
			partition = position.Partition
			random := sparkhash.NewRandom(int64(partition))
			last = random.Below(count)
		}
		numbers = vector.Sized(numbers, rows)
		for i := range numbers {
			last++
			if last == count {
				last = 0
			}
			numbers[i] = last
		}
		return numbers, nil
	}
}

func direct(p partitioner.Partitioner, t types.Type) (Func, error) {
	switch t.Kind {
	case types.KindByte:
		return directOf[int8](p), nil
	case types.KindShort:
		return directOf[int16](p), nil
	case types.KindInt:
		return directOf[int32](p), nil
	case types.KindLong:
		return directOf[int64](p), nil
	}
	return nil, Check(p, []types.Type{t})
}

func directOf[T int8 | int16 | int32 | int64](p partitioner.Partitioner) Func {
	var numbers []int32
	return func(keys []*vector.Vector, rows int) ([]int32, error) {
		numbers = vector.Sized(numbers, rows)
		for i, number := range vector.Values[T](keys[0]) {
			if keys[0].IsNull(i) {
				return nil, outOfRange(p.Keys[0].Expr, "NULL", p.Count)
			}
			if uint64(number) >= uint64(p.Count) {
				return nil, outOfRange(p.Keys[0].Expr, number, p.Count)
			}
			numbers[i] = int32(number)
		}
		return numbers, nil
	}
}

func outOfRange(rule, number any, count int) error {
	return fault.New(classOutOfRange, "%v gave the partition number %v, but the partitions are 0 to %d",
		rule, number, count-1)
}
