package extend

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/keel/keel/exec/custom"
	"github.com/keel/keel/exec/join"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/types"
)

// Index is all rows of a small frame, which a key leads to. It is built once, and all workers share it.
type Index struct {
	rows  arrow.Record
	keys  types.Schema
	index *join.Index
}

// Rows returns the indexed rows.
func (x *Index) Rows() arrow.Record { return x.rows }

// Lookup returns, for each row of the keys, the numbers of the indexed rows that have that key. A null matches nothing.
// The arrays must have the types of the index's keys, and the numbers must not be changed.
func (x *Index) Lookup(keys ...arrow.Array) ([][]int32, error) {
	if len(keys) == 0 || slices.ContainsFunc(keys, func(a arrow.Array) bool { return a.Len() != keys[0].Len() }) {
		return nil, errors.New("a lookup needs an array for each key, all of one length")
	}
	columns, err := x.wrap(keys)
	if err != nil {
		return nil, fmt.Errorf("looking up keys: %w", err)
	}
	found, err := new(join.Finder).Find(x.index, columns...)
	return list.Map(found, x.index.Rows), err
}

func (x *Index) wrap(keys []arrow.Array) ([]*vector.Vector, error) {
	fields := list.Map(keys, func(a arrow.Array) arrow.Field { return arrow.Field{Name: "key", Type: a.DataType()} })
	err := checkFields(fields, x.keys)
	columns := make([]*vector.Vector, len(keys))
	for i := 0; i < len(keys) && err == nil; i++ {
		columns[i], err = arrowconv.NewWrapper(x.keys[i].Type).Wrap(keys[i], keys[i].Len())
	}
	return columns, err
}

func indexKeys(schema types.Schema, names []string) ([]int, error) {
	keys, err := custom.Positions(schema, names...)
	holdsMap := func(position int) bool { return !coerce.Orderable(schema[position].Type) }
	if err == nil && (len(keys) == 0 || slices.ContainsFunc(keys, holdsMap)) {
		err = errors.New("an index needs a key, which holds no map")
	}
	return keys, err
}

// newIndex keeps the index in Go's heap, so that it stays valid however long the user holds it, and reserves as much.
func newIndex(run custom.Run, schema types.Schema, keys []int) (x *Index, err error) {
	const bytesPerRow = 96
	store := run.Inputs[1]
	if err := run.Memory.Reserve(store.Total().Bytes + bytesPerRow*store.Total().Rows); err != nil {
		return nil, err
	}
	loading := run.Memory.Child("the rows of an index")
	defer loading.Close()
	rows, err := store.Load(loading, store.Whole(0))
	if err != nil {
		return nil, err
	}
	x = &Index{keys: list.Pick(schema, keys)}
	if x.rows, err = arrowconv.Export(arrowconv.ExportSchema(schema, run.Job.Settings.Zone), rows); err != nil {
		return nil, err
	}
	x.index, err = join.NewIndex(nil, list.Pick(rows.Columns, keys)...)
	return x, err
}
