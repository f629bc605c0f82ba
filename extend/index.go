package extend

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/io/inmemory"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/internal/kernel/hashtable"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Index is all rows of a small frame, which a key leads to. It is built once, and all workers share it.
type Index struct {
	rows     arrow.Record
	keyTypes types.Schema
	keys     []*vector.Vector
	hashes   hashtable.Index
	// The rows of key k are members[starts[k]:starts[k+1]].
	starts, members []int32
}

// Rows returns the indexed rows.
func (x *Index) Rows() arrow.Record { return x.rows }

// Lookup returns, for each row of the keys, the numbers of the indexed rows that have that key. A null matches nothing.
// The arrays must have the types of the index's keys, and the numbers must not be changed.
func (x *Index) Lookup(keys ...arrow.Array) ([][]int32, error) {
	if len(keys) == 0 || slices.ContainsFunc(keys, func(a arrow.Array) bool { return a.Len() != keys[0].Len() }) {
		return nil, errors.New("a lookup needs an array for each key, all of one length")
	}
	batch, err := importAs(x.keyTypes, recordOf("key", keys...))
	if err != nil {
		return nil, fmt.Errorf("looking up keys: %w", err)
	}
	matches, found := make([]hashtable.Match, batch.Len), make([][]int32, batch.Len)
	new(hashtable.Finder).Find(&x.hashes, new(kernel.Hasher).Hash(batch.Columns, batch.Len), matches)
	for row, match := range matches {
		candidates := []int32{match.Start}[:min(match.Count, 1)]
		if match.Count > 1 {
			candidates = x.hashes.Repeats[match.Start:][:match.Count]
		}
		for _, k := range candidates {
			equal := func(a, b *vector.Vector) bool { return !a.IsNull(row) && kernel.Compare(a, row, b, int(k)) == 0 }
			if slices.EqualFunc(batch.Columns, x.keys, equal) {
				found[row] = x.members[x.starts[k]:x.starts[k+1]:x.starts[k+1]]
			}
		}
	}
	return found, nil
}

func indexKeys(columns []expr.Column, names []string) ([]expr.Column, error) {
	keys, err := lookUp(columns, names)
	holdsMap := func(c expr.Column) bool { return !coerce.Orderable(c.Type) }
	if err == nil && (len(keys) == 0 || slices.ContainsFunc(keys, holdsMap)) {
		err = errors.New("an index needs a key, which holds no map")
	}
	return keys, err
}

// newIndex keeps the index in Go's heap, so that it stays valid however long the user holds it, and reserves as much.
func newIndex(
	job *exec.Job, scope *memory.Scope, columns []expr.Column, names []string, rows *vector.Batch,
) (x *Index, err error) {
	const bytesPerRow = 96
	if err := scope.Reserve(inmemory.SizeOf(rows.Columns) + bytesPerRow*int64(rows.Len)); err != nil {
		return nil, err
	}
	keys, err := indexKeys(columns, names)
	if err != nil {
		return nil, err
	}
	x = &Index{keyTypes: plan.SchemaOf(keys)}
	schema := arrowconv.ExportSchema(plan.SchemaOf(columns), job.Settings.Zone)
	if x.rows, err = arrowconv.Export(schema, rows); err != nil {
		return nil, err
	}
	groups := hashtable.NewGroups(nil, scalar.TypesOf(keys), false)
	vectorOf := func(c expr.Column) *vector.Vector { return rows.Columns[scalar.IndexOf(columns, c.ID)] }
	numbers, err := groups.Assign(list.Map(keys, vectorOf), rows.Len)
	if err != nil {
		return nil, err
	}
	x.keys = groups.Keys().Columns
	x.starts, x.members = make([]int32, groups.Len()+2), make([]int32, rows.Len)
	for _, k := range numbers {
		x.starts[k+2]++
	}
	for k := 2; k < len(x.starts); k++ {
		x.starts[k] += x.starts[k-1]
	}
	for row, k := range numbers {
		x.members[x.starts[k+1]] = int32(row)
		x.starts[k+1]++
	}
	if err := x.hashes.Reset(nil, groups.Len()); err != nil {
		return nil, err
	}
	x.hashes.Fill(0, new(kernel.Hasher).Hash(x.keys, groups.Len()), nil)
	return x, nil
}
