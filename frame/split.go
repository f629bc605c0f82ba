package frame

import (
	"context"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/io/write"
	"github.com/keel/keel/internal/kernel/sortkey"
	"github.com/keel/keel/internal/physical"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Split is a frame that is to be cut into a part for each value of some keys. Like a frame, it has not run.
type Split struct {
	df   DataFrame
	keys []expr.Expr
}

// SplitBy cuts the frame by the keys, in one pass over its rows. A key is a column, or an expression that was given a
// name with As. A computed key is not added to the rows.
func (df DataFrame) SplitBy(keys ...any) Split {
	s := Split{df: df, keys: columns(keys)}
	if len(s.keys) == 0 {
		s.df = df.refuse("SplitBy", badArgument("it needs a key"))
	}
	return s
}

// Write stores each part in the folder that the template gives it, in which {name} stands for a key's value:
// "out/{day}/{digit}". A folder of the form name={key} is a Hive folder, and takes the column of that name out of the
// files. Each part gets one file, or more if that is full. All else is as for [DataFrame.Write].
func (s Split) Write(ctx context.Context, template string, options ...WriteOption) (Manifest, error) {
	to := newTarget(template, options)
	to.SplitBy = s.keys
	return s.df.write(ctx, to)
}

// Parts holds the rows of a split, in memory while the budget allows and on disk beyond that.
type Parts struct {
	// All is in order of the keys, with nulls first.
	All []Part
	set *physical.Parts
}

// Part is the rows that share their values of a split's keys.
type Part struct {
	// Values holds each key's value by its name, as [Collect] gives it in an any.
	Values map[string]any
	Rows   int64
	// Frame reads the part's rows, in the order that they had, and no others.
	Frame DataFrame
}

// Close frees the rows, once the actions that are reading them have ended. Closing the engine does that too.
func (p Parts) Close() {
	if p.set != nil {
		p.set.Close()
	}
}

// Parts runs the frame once, and returns its parts as frames, which may be used until they are closed.
func (s Split) Parts(ctx context.Context) (result Parts, err error) {
	e := s.df.engine
	keys := list.Map(s.keys, expr.Expr.Unaliased)
	withKeys := s.df.then("SplitBy", write.WithKeys(s.df.node, keys))
	err = withKeys.inspect(ctx, "SplitBy", func(job *exec.Job, analyzed plan.Node) error {
		keyed, err := write.FindKeys(analyzed, keys)
		if err != nil {
			return err
		}
		keySchema, err := s.keySchema(keyed)
		if err != nil {
			return err
		}
		root, err := e.optimize(job, keyed.Node)
		if err != nil {
			return err
		}
		if result.set, err = e.runner.Parts(job, root, keyed.Inputs, keyed.Positions); err != nil {
			return err
		}
		e.onClose(result.set.Close)
		result.All, err = e.listParts(job, result.set, keySchema)
		return err
	})
	if err != nil {
		result.Close()
		return Parts{}, err
	}
	return result, nil
}

func (s Split) keySchema(keyed write.Keyed) (types.Schema, error) {
	names, err := write.KeyNames(s.keys)
	schema := list.Pick(plan.SchemaOf(keyed.Node.Output()), keyed.Positions)
	for i, name := range names {
		schema[i].Name = name
		if !coerce.Orderable(schema[i].Type) {
			return nil, fault.New("GROUP_EXPRESSION_TYPE_IS_NOT_ORDERABLE",
				"`%s` is of type %s, which cannot be a key", name, schema[i].Type)
		}
	}
	return schema, err
}

func (e *Engine) listParts(job *exec.Job, set *physical.Parts, keys types.Schema) ([]Part, error) {
	upwards := slices.Repeat([]sortkey.Order{{NullsFirst: true}}, len(keys))
	order, err := sortkey.NewSorter(job.Memory, upwards).Sort(set.Keys.Columns, set.Keys.Len)
	values := keyValues(keys, set.Keys, job.Settings.Zone)
	return list.Map(order, func(number int32) Part {
		part := physical.Part{Of: set, Number: int(number)}
		return Part{Values: values[number], Rows: part.Size().Rows, Frame: e.source("SplitBy", plan.Scan{Dataset: part})}
	}), err
}
