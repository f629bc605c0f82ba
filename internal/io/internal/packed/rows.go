package packed

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/types"
)

// AreMany reports whether a writer's buffers for each leaf of the columns would take too much of the scope's budget.
func AreMany(scope *memory.Scope, columns []types.Type) bool {
	const leafBytes, budgetShare = 48 << 10, 32
	leaves := 0
	for _, t := range columns {
		leaves += countLeaves(t)
	}
	return scope != nil && int64(leaves)*leafBytes > scope.Pool().Limit()/budgetShare
}

func countLeaves(t types.Type) (leaves int) {
	for _, field := range t.Fields {
		leaves += countLeaves(field.Type)
	}
	return max(leaves, 1)
}

// Rows takes batches, and gives them back a column at a time.
type Rows struct {
	arena memory.Arena
	// batches has the columns of each that were not yet taken.
	batches    [][]byte
	column     []byte
	rows, size int
}

// NewRows returns no rows, whose memory belongs to the scope.
func NewRows(scope *memory.Scope) *Rows { return &Rows{arena: memory.Arena{Scope: scope}} }

// Len returns the number of rows.
func (r *Rows) Len() int { return r.rows }

// Size returns the bytes that they take.
func (r *Rows) Size() int { return r.size }

// Append copies a batch.
func (r *Rows) Append(batch *vector.Batch) error {
	// Packing twice is cheap beside encoding, and spares a copy of the whole batch outside the budget.
	size := 0
	for _, v := range batch.Columns {
		r.column = pack(r.column[:0], v.Flat())
		size += len(r.column)
	}
	data, err := r.arena.Take(size)
	if err != nil {
		return err
	}
	data = data[:0]
	for _, v := range batch.Columns {
		data = pack(data, v.Flat())
	}
	r.batches = append(r.batches, data)
	r.rows += batch.Len
	r.size += size
	return nil
}

// TakeColumn lends each batch's part of the next column, which has the type.
func (r *Rows) TakeColumn(t types.Type, use func(*vector.Vector) error) error {
	v := vector.New(t)
	for i, data := range r.batches {
		r.batches[i] = unpack(v, data)
		if err := use(v); err != nil {
			return err
		}
	}
	return nil
}

// Reset drops the rows.
func (r *Rows) Reset() {
	r.arena.Reset()
	r.batches, r.rows, r.size = r.batches[:0], 0, 0
}
