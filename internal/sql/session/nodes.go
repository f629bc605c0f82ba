package session

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/inmemory"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// reshape is a projection that depends on what columns its input turns out to have.
type reshape struct {
	input plan.Node
	// results returns an alias for each column of the projection.
	results func(input plan.Node) ([]expr.Expr, error)
}

func (r reshape) Inputs() []plan.Node { return []plan.Node{r.input} }
func (reshape) Output() []expr.Column { return nil }
func (reshape) String() string        { return "Reshape" }

func (r reshape) WithInputs(inputs ...plan.Node) plan.Node {
	r.input = inputs[0]
	return r
}

func (r reshape) Analyze(analysis plan.Analysis) (plan.Node, error) {
	results, err := r.results(r.input)
	if err != nil {
		return nil, err
	}
	exprs, err := list.TryMap(results, analysis.Resolve)
	return plan.Project{Input: r.input, Exprs: exprs}, err
}

func literal(t types.Type, value types.Value) expr.Expr { return expr.Expr{Type: t, Value: value} }

func columnNamed(name string) expr.Expr { return expr.Expr{Kind: expr.KindName, Path: []string{name}} }

func oneRow(exprs ...expr.Expr) plan.Node {
	return plan.Select{Input: plan.Values{Rows: [][]expr.Expr{{}}}, Exprs: exprs}
}

func valuesResult(schema types.Schema, rows [][]types.Value) Result {
	return Result{Rows: plan.Scan{Dataset: inmemory.FromRows(schema, rows)}}
}

// stringsResult has a column of strings for each name.
func stringsResult(rows [][]types.Value, names ...string) Result {
	schema := list.Map(names, func(name string) types.Field { return types.Field{Name: name, Type: types.String} })
	return valuesResult(schema, rows)
}

// countsResult is one row, with a bigint for each name.
func countsResult(names []string, counts ...int64) Result {
	schema := list.Map(names, func(name string) types.Field { return types.Field{Name: name, Type: types.Long} })
	return valuesResult(schema, [][]types.Value{list.Map(counts, types.IntValue)})
}

func textResult(name, text string) Result {
	result := stringsResult([][]types.Value{texts(text)}, name)
	result.Text = text
	return result
}

func texts(cells ...string) []types.Value { return list.Map(cells, types.TextValue) }
