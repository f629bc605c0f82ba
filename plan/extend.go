package plan

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/memory"
	"github.com/keel/keel/internal/vector"
	"github.com/keel/keel/types"
)

// Analyzable is a node defined outside this package. The optimizer moves nothing across it, and gives it all columns
// of its inputs.
type Analyzable interface {
	Node
	// Analyze is called on a copy of the node over analyzed inputs, once for each place where a plan uses it. It
	// returns an analyzed node, each of whose columns is one of its inputs' or a new one from the analysis.
	Analyze(analysis Analysis) (Node, error)
}

// Analysis is what an [Analyzable] node can ask of the analyzer.
type Analysis interface {
	Job() *exec.Job
	// NewColumn returns a column with an ID of its own.
	NewColumn(name string, t types.Type) expr.Column
	// Resolve analyzes an expression over the columns of the node's inputs.
	Resolve(e expr.Expr) (expr.Expr, error)
	// Analyze analyzes another plan, for a node that stands for one.
	Analyze(root Node) (Node, error)
}

// Executable is an analyzed node, defined outside this package, that passes the rows of its first input through an
// operator. Package extend makes one of a user's operator. To run on a cluster it must be plain data that [encoding/gob] can write.
type Executable interface {
	Node
	// Needs says how the rows must reach the operator. The planner adds what exchanges and sorts are missing.
	Needs() Needs
	// Operator is called once for each run, with all rows of the other inputs and with memory that lasts as long. Its
	// batches have the first input's columns, and it gives those of Output.
	Operator(job *exec.Job, scope *memory.Scope, others []*vector.Batch) (exec.Operator, error)
}

// Permeable is a node defined outside this package beneath which filters may be moved.
type Permeable interface {
	// Passes returns the columns of its first input that a filter may read to be moved there.
	Passes() []expr.Column
}

// Needs is what an [Executable] asks of its input. Its expressions are analyzed ones.
type Needs struct {
	// Together brings the rows that are equal in these into one morsel, one after another.
	Together []expr.Expr
	// Order sorts the rows that are together or, if none are, those of each partition.
	Order []expr.SortKey
	// WholePartitions gives all rows of a partition to one worker, in order.
	WholePartitions bool
}

// Sized is a node defined outside this package that knows about how much it gives.
type Sized interface {
	Size() (rows, bytes int64)
}

// Prunable is a leaf defined outside this package that can leave out columns.
type Prunable interface {
	// Prune returns the leaf with at least the given columns, which are some of its own, in order.
	Prune(keep []expr.Column) Node
}

// VariableCatalog is a [Catalog] that has variables. They are tried where a name matches no column.
type VariableCatalog interface {
	// Variable returns a variable's value, as a literal.
	Variable(name []string) (expr.Expr, bool)
}

// TypeCatalog is a [Catalog] that reads the schemas given to functions such as from_json.
type TypeCatalog interface {
	ParseType(text string) (types.Type, error)
}

// RoutineCatalog is a [Catalog] that has functions written in SQL. They are tried where no built-in has the name.
type RoutineCatalog interface {
	// Routine returns nil if there is no such function.
	Routine(job *exec.Job, name []string) (*Routine, error)
}

// Routine is a function that analysis puts in the place of each call. It sees only its parameters.
type Routine struct {
	Params []Parameter
	// Body gives a scalar function's value, which is cast to Returns unless that is Void.
	Body    expr.Expr
	Returns types.Type
	// Query is set for a function that gives a table. Columns, if set, names and casts its results.
	Query   Node
	Columns types.Schema
	// Catalog, if set, holds the tables and functions that the body names.
	Catalog Catalog
}

// Parameter is a parameter of a [Routine]. Default is nil if a call must give it.
type Parameter struct {
	Name    string
	Type    types.Type
	Default *expr.Expr
}

// Scoped is Input with its names looked up in another catalog, as the query of a view is. It sees none of the common
// tables and columns around it. Analysis replaces it.
type Scoped struct {
	Input   Node
	Catalog Catalog
}

// Inputs implements [Node].
func (s Scoped) Inputs() []Node { return []Node{s.Input} }

// WithInputs implements [Node].
func (s Scoped) WithInputs(inputs ...Node) Node {
	s.Input = inputs[0]
	return s
}

// Output implements [Node].
func (Scoped) Output() []expr.Column { return nil }

func (Scoped) String() string { return "Scoped" }
