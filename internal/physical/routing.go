package physical

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/shuffle/placement"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/physical/portable"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/types"
)

type newRouter = func(*exec.Worker) (shuffle.Router, error)

// byOwnHash routes rows by Keel's own hash of some columns, into a number of partitions that is a power of two.
func byOwnHash(columns []int, partitions int) newRouter {
	return func(w *exec.Worker) (shuffle.Router, error) {
		route, keys := shuffle.ByHash(w.Job, len(columns), partitions, 0), &vector.Batch{}
		return func(batch *vector.Batch) ([]int32, error) {
			keys.Columns, keys.Len = keys.Columns[:0], batch.Len
			for _, column := range columns {
				keys.Columns = append(keys.Columns, batch.Columns[column])
			}
			return route(keys)
		}, nil
	}
}

// routingRule routes rows by a partitioner that users can see. It has its count, and its bounds if it needs them.
type routingRule struct {
	By      partitioner.Partitioner
	Columns []expr.Column
	// Assigner holds a user's own, which travels only in a box.
	Assigner *portable.Box
	// If Only is set, rows are dropped unless they are of one of the partitions Wanted. This is how a Retain right
	// above a Repartition spares the exchange all other rows.
	Only   bool
	Wanted []int
}

func newRoutingRule(by partitioner.Partitioner, columns []expr.Column) *routingRule {
	rule := &routingRule{By: by, Columns: columns}
	if by.Assigner != nil {
		rule.Assigner, rule.By.Assigner = &portable.Box{Value: by.Assigner}, nil
	}
	return rule
}

func keyTypes(by partitioner.Partitioner) []types.Type {
	return list.Map(by.Exprs(), func(key expr.Expr) types.Type { return key.Type })
}

func (r *routingRule) newRouter(w *exec.Worker) (shuffle.Router, error) {
	by := r.By
	if r.Assigner != nil {
		if by.Assigner, _ = r.Assigner.Value.(partitioner.Assigner); by.Assigner == nil {
			by.Assigner = portable.As[partitioner.AssignerFunc](*r.Assigner)
		}
	}
	keys, err := w.Env().CompileAll(by.Exprs(), r.Columns, &w.Position)
	if err != nil {
		return nil, err
	}
	partitionsOf, err := placement.New(by, keyTypes(by), &w.Position)
	kept := r.kept()
	var partitions []int32
	route := func(_, keys *vector.Batch) error {
		some, err := partitionsOf(keys.Flatten(), keys.Len)
		partitions = append(partitions, some...)
		return err
	}
	return func(batch *vector.Batch) ([]int32, error) {
		partitions = partitions[:0]
		err := keys.Each(batch, route)
		if r.Only {
			for i, partition := range partitions {
				partitions[i] = kept[partition]
			}
		}
		return partitions, err
	}, err
}

// kept maps each wanted partition to itself, and the others to [shuffle.Drop].
func (r *routingRule) kept() []int32 {
	if !r.Only {
		return nil
	}
	kept := slices.Repeat([]int32{shuffle.Drop}, r.By.Count)
	for _, partition := range r.Wanted {
		if 0 <= partition && partition < len(kept) {
			kept[partition] = int32(partition)
		}
	}
	return kept
}
