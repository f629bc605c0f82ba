package dataset

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Pruning is the filters of a scan that read only partition columns.
type Pruning struct {
	// Filters call each column by the name that the dataset gives it.
	Filters []expr.Expr
	columns []expr.Column
	// positions has the place of each of those columns among a partition's values.
	positions []int
}

// NewPruning takes the position in the schema of each partition column.
func NewPruning(request plan.ScanRequest, schema types.Schema, partitionFields []int) (p Pruning) {
	for i, column := range request.Columns {
		if position := slices.Index(partitionFields, request.Fields[i]); position >= 0 {
			column.Name = schema[request.Fields[i]].Name
			p.columns, p.positions = append(p.columns, column), append(p.positions, position)
		}
	}
	p.Filters = list.Map(filtersOver(p.columns, request.Filters), p.withOwnNames)
	return p
}

func (p Pruning) withOwnNames(e expr.Expr) expr.Expr {
	if e.Kind == expr.KindColumn {
		e.Name = p.columns[scalar.IndexOf(p.columns, e.ID)].Name
	} else if len(e.Args) > 0 {
		e.Args = list.Map(e.Args, p.withOwnNames)
	}
	return e
}

// Prune returns the files or partitions whose values pass the filters.
func Prune[T any](job *exec.Job, p Pruning, all []T, valuesOf func(T) []types.Value) ([]T, error) {
	if len(p.Filters) == 0 {
		return all, nil
	}
	predicate, err := job.Env().CompilePredicate(*scalar.Conjunction(p.Filters), p.columns, &function.Position{})
	if err != nil {
		return nil, err
	}
	var kept []T
	for some := range slices.Chunk(all, vector.BatchRows) {
		batch := &vector.Batch{Len: len(some)}
		for i, column := range p.columns {
			values := list.Map(some, func(item T) types.Value { return valuesOf(item)[p.positions[i]] })
			batch.Columns = append(batch.Columns, vector.FromValues(column.Type, values...))
		}
		rows, err := predicate.Select(batch)
		if err != nil {
			// The plan checks the filters again, and fails then only if a row gets that far.
			kept = append(kept, some...)
			continue
		}
		for _, row := range rows {
			kept = append(kept, some[row])
		}
	}
	return kept, nil
}
