package lineage

import (
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// OmittedColumn is the name of the column that [WithOmitted] adds.
const OmittedColumn = "omitted names()"

// Omitting is a dataset whose files or records may leave columns out, which it then gives as null.
type Omitting interface {
	// WithOmitted returns the dataset with a last column that has the names of those columns, each followed by end. It
	// returns nil if no row has any.
	WithOmitted(job *exec.Job) (wider exec.Dataset, end string, err error)
}

// WithOmitted adds an array of the names, in lower case, of the input's columns that are null because their file or
// record left them out. It adds nothing where there are none, or where a row does not come from one row of a scan.
type WithOmitted struct{ Input plan.Node }

// Inputs implements [plan.Node].
func (w WithOmitted) Inputs() []plan.Node { return []plan.Node{w.Input} }

// WithInputs implements [plan.Node].
func (WithOmitted) WithInputs(inputs ...plan.Node) plan.Node { return WithOmitted{inputs[0]} }

// Output implements [plan.Node].
func (WithOmitted) Output() []expr.Column { return nil }

func (WithOmitted) String() string { return "WithOmitted" }

// Analyze implements [plan.Analyzable].
func (w WithOmitted) Analyze(analysis plan.Analysis) (plan.Node, error) {
	t := trace{
		job: logical.JobOf(analysis), omitted: analysis.NewColumn("omitted", types.String), names: map[expr.ID]string{},
	}
	node, ok := t.carry(w.Input)
	if !ok {
		return w.Input, t.err
	}
	listed := expr.Call("split", t.omitted.Ref(), expr.Lit(t.end))
	columns := []any{expr.Lit(nil).Cast(types.String)}
	for _, column := range w.Input.Output() {
		if name, ok := t.names[column.ID]; ok {
			isListed := expr.Call("array_contains", listed, expr.Lit(name))
			columns = append(columns, expr.When(isListed, strings.ToLower(column.Name)))
		}
	}
	compacted := expr.Call("array_compact", expr.Call("array", columns...))
	names, err := analysis.Resolve(expr.When(t.omitted.Ref().IsNotNull(), compacted).As(OmittedColumn))
	return plan.Project{Input: node, Exprs: append(algebra.Refs(w.Input.Output()), names)}, err
}

// trace brings a scan's column of omitted names up through a plan.
type trace struct {
	job     *exec.Job
	omitted expr.Column
	end     string
	// names has the name in the files of each column that is one of theirs, perhaps renamed or cast.
	names map[expr.ID]string
	err   error
}

func (t *trace) carry(node plan.Node) (_ plan.Node, ok bool) {
	switch n := node.(type) {
	case plan.Scan:
		files, ok := n.Dataset.(Omitting)
		if !ok {
			return nil, false
		}
		if n.Dataset, t.end, t.err = files.WithOmitted(t.job); n.Dataset == nil {
			return nil, false
		}
		schema := n.Dataset.Schema()
		for i, column := range n.Columns {
			t.names[column.ID] = schema[n.Fields[i]].Name
		}
		n.Columns = append(slices.Clip(n.Columns), t.omitted)
		n.Fields = append(slices.Clip(n.Fields), len(schema)-1)
		return n, true
	case plan.Project:
		n.Input, ok = t.carry(n.Input)
		t.follow(n.Exprs)
		n.Exprs = append(slices.Clip(n.Exprs), t.omitted.Ref())
		return n, ok
	case plan.Compute:
		n.Input, ok = t.carry(n.Input)
		t.follow(n.Exprs)
		return n, ok
	case plan.Filter, plan.Sample, plan.Limit, plan.Sort, plan.Window, plan.Repartition, plan.Coalesce:
		if input, ok := t.carry(n.Inputs()[0]); ok {
			return n.WithInputs(input), true
		}
	}
	return nil, false
}

// follow gives a name to each column that is defined as one that has it, or as a cast of that.
func (t *trace) follow(definitions []expr.Expr) {
	for _, e := range definitions {
		value := e.Unaliased()
		for algebra.IsCall(value, "cast", "try_cast") {
			value = value.Args[0]
		}
		if name, ok := t.names[value.ID]; ok && value.Kind == expr.KindColumn {
			t.names[e.ID] = name
		}
	}
}
