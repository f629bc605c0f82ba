package output

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/kernel/hashtable"
	"github.com/keel/keel/types"
)

// router finds the output of each row, for one worker.
type router struct {
	*write
	groups *hashtable.Groups
	// keys are views of the key columns. Floats are seen as integers, since 0.0 and -0.0 name different folders.
	keys []*vector.Vector
	// destinations and numbers hold the output of each group.
	destinations []*destination
	numbers      []int32
}

func (w *write) newRouter(worker *exec.Worker) *router {
	r := &router{write: w}
	keyTypes := typesAt(w.schema, w.Layout.keys)
	for i, t := range keyTypes {
		switch t.Kind {
		case types.KindFloat:
			keyTypes[i] = types.Int
		case types.KindDouble:
			keyTypes[i] = types.Long
		}
		r.keys = append(r.keys, vector.New(keyTypes[i]))
	}
	r.groups = hashtable.NewGroups(worker.Memory.Child("the list of outputs"), keyTypes, w.job.Settings.CollideHashes)
	return r
}

// route returns the group of each row. The numbers are valid until the next call.
func (r *router) route(batch *vector.Batch) ([]int32, error) {
	for i, position := range r.Layout.keys {
		r.keys[i].View(batch.Columns[position].Flat(), 0, batch.Len)
	}
	groups, err := r.groups.Assign(r.keys, batch.Len)
	if err != nil || len(r.destinations) == r.groups.Len() {
		return groups, err
	}
	for len(r.destinations) < r.groups.Len() {
		values := make([]types.Value, len(r.keys))
		for i, key := range r.groups.Keys().Columns {
			typed := vector.New(r.outputs.keys[i].Type)
			typed.View(key, 0, key.Len)
			values[i] = typed.Value(len(r.destinations))
		}
		d, err := r.outputs.find(values)
		if err != nil {
			return nil, err
		}
		r.destinations = append(r.destinations, d)
		r.numbers = append(r.numbers, int32(d.number))
	}
	return groups, nil
}
