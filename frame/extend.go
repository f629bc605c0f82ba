package frame

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/custom"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/extend"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/physical/portable"
	"github.com/keel/keel/internal/physical/usercode"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// WithExtensions gives the engine functions and optimizer rules. A name that is taken is an error.
func WithExtensions(extensions ...extend.Extension) Option {
	return func(s *setup) { s.extensions = append(s.extensions, extensions...) }
}

// FromSource returns the rows of your own source.
func (e *Engine) FromSource(source extend.Source) DataFrame {
	return e.source("FromSource", extend.Scan(source))
}

// FromDataset returns the rows of your own source, which gives the engine's own batches. For a cluster, list the type
// of the [exec.Source] that it plans in [extend.Portable].
func (e *Engine) FromDataset(dataset exec.Dataset) DataFrame {
	return e.source("FromDataset", usercode.Scan(dataset))
}

// TableFunction returns the rows of a call, such as of an [extend.TableFunction]. The arguments are as for [expr.Call].
// On the right of a [DataFrame.LateralJoin] they may read the columns of the left.
func (e *Engine) TableFunction(name string, args ...any) DataFrame {
	return e.source("TableFunction", plan.TableFunction{Call: expr.Call(name, args...)})
}

// Pipe passes the rows through your own operator.
func (df DataFrame) Pipe(operator extend.Operator) DataFrame {
	return df.then("Pipe", extend.Pipe(df.node, operator))
}

// Apply returns what your own step makes of this frame and any others. A step that is a sink gives no rows: use
// [DataFrame.Run].
func (df DataFrame) Apply(step custom.Step, others ...DataFrame) DataFrame {
	inputs := list.Map(others, func(other DataFrame) plan.Node { return other.node })
	return df.then("Apply", extend.Apply(step, df.node, inputs...), others...)
}

// Transform puts your own node, a [plan.Analyzable], on top of the frame's plan.
func (df DataFrame) Transform(node func(input plan.Node) plan.Node) DataFrame {
	return df.then("Transform", node(df.node))
}

// MapBatches gives the record that the function makes of each record. Its columns must have the schema's types.
func (df DataFrame) MapBatches(schema types.Schema, function func(arrow.Record) (arrow.Record, error)) DataFrame {
	return df.then("MapBatches", extend.Pipe(df.node, newMapper(schema, function, extend.Needs{})))
}

// MapBorrowedBatches is MapBatches for a function that neither keeps nor changes its record, which is then lent to it
// and not copied. The record that it returns may share the memory of that one.
func (df DataFrame) MapBorrowedBatches(
	schema types.Schema, function func(arrow.Record) (arrow.Record, error),
) DataFrame {
	operator := mapper{Output: schema, Function: portable.Box{Value: function}, IsBorrower: true}
	return df.then("MapBorrowedBatches", extend.Pipe(df.node, operator))
}

// MapPartitions calls the function with the rows of each partition that has any, and gives what it emits.
func (df DataFrame) MapPartitions(
	schema types.Schema, function func(*extend.Task, iter.Seq[arrow.Record]) error,
) DataFrame {
	operator := newMapper(schema, function, extend.Needs{WholePartitions: true})
	return df.then("MapPartitions", extend.Pipe(df.node, operator))
}

// MapPartitionsWithIndex is MapPartitions, with all rows of a small frame indexed once by the named columns, as the
// task's Index. It is a join written by hand: no row of df moves, and the small frame must fit the memory budget.
func (df DataFrame) MapPartitionsWithIndex(
	small DataFrame, keys []string, schema types.Schema, function func(*extend.Task, iter.Seq[arrow.Record]) error,
) DataFrame {
	operator := newMapper(schema, function, extend.Needs{WholePartitions: true})
	node := extend.PipeWithIndex(df.node, operator, small.node, slices.Clone(keys))
	return df.then("MapPartitionsWithIndex", node, small)
}

// MapGroups calls the function with the rows that share each value of the named columns, and gives what it emits. A
// group need not fit in memory. For many small ones, [extend.Groups] is quicker.
func (df DataFrame) MapGroups(
	keys []string, schema types.Schema, function func(*extend.Task, iter.Seq[arrow.Record]) error,
) DataFrame {
	if len(keys) == 0 {
		return df.refuse("MapGroups", badArgument("MapGroups needs a key"))
	}
	operator := newMapper(schema, function, extend.Needs{GroupBy: slices.Clone(keys)})
	return df.then("MapGroups", extend.Pipe(df.node, operator))
}

var _ = portable.Declare(mapper{}, sinkWriter{})

// mapper makes a function an operator.
type mapper struct {
	Output      types.Schema
	Function    portable.Box
	Arrangement extend.Needs
	IsBorrower  bool
}

func newMapper(output types.Schema, function any, needs extend.Needs) mapper {
	return mapper{Output: output, Function: portable.Box{Value: function}, Arrangement: needs}
}

func (m mapper) String() string                            { return m.Function.Name() }
func (m mapper) Needs() extend.Needs                       { return m.Arrangement }
func (m mapper) Borrows() bool                             { return m.IsBorrower }
func (m mapper) Schema(types.Schema) (types.Schema, error) { return m.Output, nil }

func (m mapper) Run(task *extend.Task, input iter.Seq[arrow.Record]) error {
	function, mapsBatches := m.Function.Value.(func(arrow.Record) (arrow.Record, error))
	if !mapsBatches {
		return portable.As[func(*extend.Task, iter.Seq[arrow.Record]) error](m.Function)(task, input)
	}
	for record := range input {
		mapped, err := function(record)
		if err == nil {
			err = task.Emit(mapped)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// CoalesceWith makes partitions of those that the frame has, as a function of their number says: its result lists the
// old partitions of each new one. Each is used at most once, and no work is done for those that are left out.
func (df DataFrame) CoalesceWith(groups func(partitions int) ([][]int, error)) DataFrame {
	return df.then("CoalesceWith", plan.Retain{Input: df.node, Groups: func(partitions int) (made [][]int, _ error) {
		err := usercode.Guard("the coalescer", func() (err error) {
			made, err = groups(partitions)
			return err
		})
		return made, err
	}})
}

// WriteTo stores the rows through your own sink.
func (df DataFrame) WriteTo(ctx context.Context, sink extend.Sink) error {
	w := sinkWriter{portable.Box{Value: sink}}
	if narrow, ok := sink.(extend.Narrow); ok {
		named := func(name string) expr.Expr { return expr.Expr{Kind: expr.KindName, Path: []string{name}} }
		df = df.Select(list.Map(narrow.Reads(), named))
	}
	receipts, err := Collect[[]byte](ctx, df.then("WriteTo", extend.Pipe(df.node, w)))
	if err == nil {
		err = usercode.Guard("the commit of "+w.String(), func() error { return sink.Commit(ctx, receipts) })
	}
	if err != nil {
		abort := func() error { return sink.Abort(context.WithoutCancel(ctx)) }
		err = errors.Join(err, usercode.Guard("the abort of "+w.String(), abort))
	}
	return err
}

// sinkWriter makes a sink an operator that gives receipts.
type sinkWriter struct{ Sink portable.Box }

func (w sinkWriter) String() string                          { return w.Sink.Name() }
func (sinkWriter) Schema(types.Schema) (types.Schema, error) { return extend.SchemaOf[[]byte](), nil }

func (w sinkWriter) Needs() (needs extend.Needs) {
	if arranged, ok := w.Sink.Value.(extend.Arranged); ok {
		needs = arranged.Needs()
	}
	needs.WholePartitions = true
	return needs
}

func (w sinkWriter) Borrows() bool {
	borrower, ok := w.Sink.Value.(extend.Borrower)
	return ok && borrower.Borrows()
}

func (w sinkWriter) Dictionaries() []string {
	if encoded, ok := w.Sink.Value.(extend.Encoded); ok {
		return encoded.Dictionaries()
	}
	return nil
}

func (w sinkWriter) Run(task *extend.Task, input iter.Seq[arrow.Record]) error {
	receipt, err := portable.As[extend.Sink](w.Sink).Write(task, input)
	if err != nil {
		return err
	}
	return extend.Emit(task, receipt)
}
