package plan

import (
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
)

// The nodes of this file speak of names, so analysis replaces them all.

// Select is the clauses of a SELECT that see both its input and its result. It aggregates if it has GroupBy, Having
// or an aggregate call. Having, DistributeBy and OrderBy may name results as well as input columns.
type Select struct {
	Input    Node
	Exprs    []expr.Expr
	Distinct bool
	// GroupBy may hold calls of "rollup", "cube" and "grouping sets". Within those, a call of "struct" or "tuple"
	// is a list of keys. A call of "grouping keys" lists keys that need be in no set, in the order of grouping_id.
	GroupBy []expr.Expr
	// GroupByAll groups by every result that holds no aggregate.
	GroupByAll bool
	Having     *expr.Expr
	// DistributeBy hashes the results into partitions, before they are sorted.
	DistributeBy []expr.Expr
	OrderBy      []expr.SortKey
	// OrderByAll orders by every result, in the direction of the one key of OrderBy.
	OrderByAll bool
	// WithinPartitions makes OrderBy a SORT BY.
	WithinPartitions bool
	// Windows are those of the WINDOW clause, by their names in lower case.
	Windows map[string]expr.Window
	// Hints apply to the joins of the input, and to the partitioning of the result.
	Hints []Hint
	// Ordinals makes an integer literal in GroupBy or OrderBy the position of a result, as in SQL.
	Ordinals bool
}

// Hint is advice to the planner, such as REPARTITION(4, k). Its name is in upper case.
type Hint struct {
	Name   string
	Args   []expr.Expr
	Origin expr.Origin
}

func (h Hint) String() string { return h.Name + "(" + list.Join(h.Args) + ")" }

// Inputs implements [Node].
func (s Select) Inputs() []Node { return []Node{s.Input} }

// WithInputs implements [Node].
func (s Select) WithInputs(inputs ...Node) Node {
	s.Input = inputs[0]
	return s
}

// Output implements [Node].
func (Select) Output() []expr.Column { return nil }

func (s Select) String() string {
	text := "Select [" + list.Join(s.Exprs) + "]" + list.Labelled("grouped by", s.GroupBy)
	if s.Having != nil {
		text += ", having " + s.Having.String()
	}
	return text + list.Labelled("ordered by", s.OrderBy)
}

// WithColumn adds a column, or replaces the columns of that name.
type WithColumn struct {
	Input Node
	Name  string
	Expr  expr.Expr
}

// Inputs implements [Node].
func (w WithColumn) Inputs() []Node { return []Node{w.Input} }

// WithInputs implements [Node].
func (w WithColumn) WithInputs(inputs ...Node) Node {
	w.Input = inputs[0]
	return w
}

// Output implements [Node].
func (WithColumn) Output() []expr.Column { return nil }

func (w WithColumn) String() string { return "WithColumn " + w.Expr.As(w.Name).String() }

// Alias gives its input a name by which columns can be qualified, and optionally renames all the columns.
type Alias struct {
	Input Node
	// Name is empty for a subquery that has none.
	Name    string
	Columns []string
}

// Inputs implements [Node].
func (a Alias) Inputs() []Node { return []Node{a.Input} }

// WithInputs implements [Node].
func (a Alias) WithInputs(inputs ...Node) Node {
	a.Input = inputs[0]
	return a
}

// Output implements [Node].
func (Alias) Output() []expr.Column { return nil }

func (a Alias) String() string {
	return strings.TrimSpace("Alias "+a.Name) + list.Labelled("columns", a.Columns)
}
