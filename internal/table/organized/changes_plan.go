package organized

import (
	"math"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/internal/physical/portable"
	"github.com/keel/keel/internal/table/feed"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

var commitsSchema = types.Schema{
	{Name: "commit", Type: types.Int},
	{Name: feed.CommitVersion, Type: types.Long}, {Name: feed.CommitTimestamp, Type: types.Timestamp},
}

// image is the rows of one side of the comparison, by the prefix of its columns' names.
type image string

const preimage, postimage image = "old ", "new "

func (i image) column(at int) expr.Expr { return plans.Named(string(i) + plans.ColumnName(at)) }

// commit is null in a joined row that this side has no part in.
func (i image) commit() expr.Expr { return plans.Named(string(i) + "commit") }

// rows returns the plan of the changes. However many versions there are, it has one join, by version and key.
func (c *changedFiles) rows() (plan.Node, error) {
	schema := c.final.schema
	for _, name := range []string{feed.ChangeType, feed.CommitVersion, feed.CommitTimestamp} {
		if spelling.IndexOfField(schema, name) >= 0 {
			return nil, fault.New("COLUMN_ALREADY_EXISTS",
				"the changes of a table have a column `%s`, and so does this table. Rename its column", name)
		}
	}
	keys := []plan.JoinKey{{Left: preimage.commit(), Right: postimage.commit()}}
	for _, at := range c.final.key.At {
		keys = append(keys, plan.JoinKey{Left: preimage.column(at), Right: postimage.column(at)})
	}
	left, err := c.side(preimage, c.left)
	if err != nil {
		return nil, err
	}
	came, err := c.side(postimage, c.came)
	if err != nil {
		return nil, err
	}
	return c.changesOf(differing(plan.Join{Left: left, Right: came, Type: plan.FullJoin, Keys: keys}, schema)), nil
}

// changesOf makes one row of each pair that has one side, and two of each that has both.
func (c *changedFiles) changesOf(pairs plan.Node) plan.Node {
	kinds := expr.If(preimage.commit().IsNull(), expr.Lit([]string{"insert"}),
		expr.If(postimage.commit().IsNull(), expr.Lit([]string{"delete"}),
			expr.Lit([]string{"update_preimage", "update_postimage"})))
	changes := plan.LateralView{Input: pairs, Call: expr.Explode(kinds), Columns: []string{feed.ChangeType}}

	kind := plans.Named(feed.ChangeType)
	isOld := kind.Eq(expr.Lit("delete")).Or(kind.Eq(expr.Lit("update_preimage")))
	var results []expr.Expr
	for at, field := range c.final.schema {
		results = append(results, expr.If(isOld, preimage.column(at), postimage.column(at)).As(field.Name))
	}
	dated := plan.Join{Left: changes, Right: plans.Constants(commitsSchema, c.commits), Keys: []plan.JoinKey{
		{Left: expr.Coalesce(preimage.commit(), postimage.commit()), Right: plans.Named("commit")},
	}}
	results = append(results, kind, plans.Named(feed.CommitVersion), plans.Named(feed.CommitTimestamp))
	return plans.Select(dated, results...)
}

// side returns the rows of the files, with the columns of the final version.
func (c *changedFiles) side(i image, sets []fileSet) (plan.Node, error) {
	var schema types.Schema
	for at, field := range c.final.schema {
		schema = append(schema, types.Field{Name: i.column(at).Path[0], Type: field.Type})
	}
	schema = append(schema, types.Field{Name: i.commit().Path[0], Type: types.Int})
	if len(sets) == 0 {
		return plans.Constants(schema, nil), nil
	}
	parts, err := list.TryMap(sets, func(set fileSet) (plan.Node, error) {
		rows, err := set.rowsAs(c.final.schema)
		return plan.Alias{Input: rows, Columns: schema.Names()}, err
	})
	if len(parts) == 1 {
		return parts[0], err
	}
	return plan.Union{Parts: parts}, err
}

// rowsAs returns the rows with the columns of a later version, and then the number of each row's file.
func (set fileSet) rowsAs(schema types.Schema) (_ plan.Node, err error) {
	reader := *set.reader
	read := slices.Clone(reader.schema)
	var values []expr.Expr
	for _, field := range schema {
		at := spelling.IndexOfField(read, field.Name)
		if at < 0 {
			values = append(values, plans.Null(field.Type))
			continue
		}
		// A scan can give a struct more fields, and a cast cannot.
		if field.Type.IsNested() {
			read[at].Type = field.Type
		}
		values = append(values, plans.Column(at).Cast(field.Type))
	}
	if reader.shape, err = newShape(read, reader.Annotations, reader.Layout); err != nil {
		return nil, err
	}
	return plans.Select(inNoOrder(reader.rowsOf(set.files)), append(values, plans.FileNumber)...), nil
}

// inNoOrder keeps the planner from taking the files of several versions for the sorted files of one.
func inNoOrder(node plan.Node) plan.Node {
	if scan, ok := node.(plan.Scan); ok {
		return plan.Scan{Dataset: unsorted{scan.Dataset.(exec.Dataset)}}
	}
	return algebra.MapInputs(node, inNoOrder)
}

// unsorted hides all that a dataset can do besides being read.
type unsorted struct{ exec.Dataset }

// differing leaves out the pairs of a row and its mere copy.
func differing(pairs plan.Node, schema types.Schema) plan.Node {
	differs := preimage.commit().IsNull().Or(postimage.commit().IsNull())
	// SQL's equality takes -0.0 for 0.0, and has none for maps.
	var inexact types.Schema
	var operands []expr.Expr
	for at, field := range schema {
		old, now := preimage.column(at), postimage.column(at)
		if slices.ContainsFunc([]types.Kind{types.KindFloat, types.KindDouble, types.KindMap}, field.Type.Contains) {
			inexact = append(inexact, field)
			operands = append(operands, old.As("first "+plans.ColumnName(at)), now.As("second "+plans.ColumnName(at)))
		} else {
			differs = differs.Or(expr.Not(old.EqNullSafe(now)))
		}
	}
	if len(inexact) == 0 {
		return plans.Where(pairs, differs)
	}
	marked := plans.Step{Input: plans.Select(pairs, append(operands, plans.All)...), Work: contrasting{inexact}}
	return plans.Where(marked, differs.Or(plans.Named("differs")))
}

// contrasting marks the rows that differ in any pair of their leading columns. It has a field for each pair.
type contrasting struct{ Fields types.Schema }

var _ = portable.Declare(contrasting{})

func (contrasting) String() string     { return "Compare old and new values exactly" }
func (contrasting) Gives() types.Field { return types.Field{Name: "differs", Type: types.Boolean} }

func (c contrasting) NewMarker() (plans.MarkFunc, error) {
	return func(batch *vector.Batch, marks *vector.Vector) error {
		differs := vector.Values[bool](marks)
		clear(differs)
		for i, field := range c.Fields {
			old, now := batch.Columns[2*i], batch.Columns[2*i+1]
			for row := range differs {
				differs[row] = differs[row] || !identical(field.Type, old.Value(row), now.Value(row))
			}
		}
		return nil
	}, nil
}

// identical is [types.Value.Equal], except that one NaN is as good as another.
func identical(t types.Type, a, b types.Value) bool {
	switch {
	case !a.Valid || !b.Valid:
		return a.Valid == b.Valid
	case t.IsFloating() && math.IsNaN(a.Float()):
		return math.IsNaN(b.Float())
	case !t.IsNested():
		return a.Equal(b)
	case len(a.Items) != len(b.Items):
		return false
	}
	for i := range a.Items {
		// The items of an array or a map take its fields in turn.
		if !identical(t.Fields[i%len(t.Fields)].Type, a.Items[i], b.Items[i]) {
			return false
		}
	}
	return true
}
