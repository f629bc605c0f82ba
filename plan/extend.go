package plan

import (
	"github.com/keel/keel/expr"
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
	// NewColumn returns a column with an ID of its own.
	NewColumn(name string, t types.Type) expr.Column
	// Resolve analyzes an expression over the columns of the node's inputs.
	Resolve(e expr.Expr) (expr.Expr, error)
	// Analyze analyzes another plan, for a node that stands for one.
	Analyze(root Node) (Node, error)
}
