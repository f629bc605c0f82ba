package logical

import "github.com/keel/keel/plan"

// Piped is a pipe operator that is a SELECT with rules of its own. Analysis replaces it.
type Piped struct {
	plan.Select
	Operator PipeOperator
}

// PipeOperator says what a [Piped] makes of its SELECT. Only PipeAggregate may aggregate.
type PipeOperator string

const (
	// PipeSelect gives the results.
	PipeSelect PipeOperator = "SELECT"
	// PipeExtend also passes on the columns that USING hid. DROP and ORDER BY are forms of it.
	PipeExtend PipeOperator = "EXTEND"
	// PipeSet does so too, and puts the last result in the place of the column of its name.
	PipeSet PipeOperator = "SET"
	// PipeAggregate gives the keys before the results. A key may have an alias, or be the position of an input column.
	PipeAggregate PipeOperator = "AGGREGATE"
)

// WithInputs implements [plan.Node].
func (p Piped) WithInputs(inputs ...plan.Node) plan.Node {
	p.Input = inputs[0]
	return p
}
