package merge

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/function/assignment"
	"github.com/keel/keel/internal/logical/lineage"
	"github.com/keel/keel/internal/table/feed"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// opWords are those of common change-capture tools, in upper case.
var opWords = []struct {
	op    string
	words []any
}{
	{"I", []any{"I", "INSERT", "INSERTED", "C", "CREATE", "CREATED"}},
	{"U", []any{"U", "UPDATE", "UPDATED"}},
	{"D", []any{"D", "DELETE", "DELETED"}},
}

// Changes have the table's columns, these two, and those that [applying.omissions] gives.
var op, sequence = plans.Named("op"), plans.Named("sequence")

// decode returns a source whose op and sequence columns the feed's options name. It is nil if there is no change.
func (a *applying) decode(source plan.Node, s *Shape) (plan.Node, error) {
	engine := a.table.FeedEngine()
	target := feed.Target{
		Schema: s.Schema, Key: s.KeyNames, PartitionBy: s.PartitionBy[:s.Trailing], Renamed: a.newNames(),
		Widens: a.WidenColumns,
	}
	if a.Format != "" {
		changes, err := feed.Read(engine, a.Format, source, target)
		a.OpColumn, a.SequenceColumn, a.ordering = feed.OpColumn, feed.SequenceColumn, changes.Ordering
		return changes.Rows, err
	}
	a.ordering = orderingOfColumn(a.SequenceColumn)
	source, err := engine.ReadLike(source, target)
	if a.OmittedIsNull {
		return source, err
	}
	return lineage.WithOmitted{Input: source}, err
}

// FeedEngine returns what package feed needs to read changes for the table.
func (t Table) FeedEngine() feed.Engine {
	return feed.Engine{
		Job: t.Job, SchemaOf: t.SchemaOf,
		Collect: func(node plan.Node) ([][]types.Value, error) {
			rows, err := t.Collect(node)
			return list.Map(rows, func(row plans.Tuple) []types.Value { return row }), err
		},
		Hold: func(node plan.Node) (plan.Node, error) {
			held, _, err := t.Hold(node)
			return held, err
		},
	}
}

// dataColumns returns a source's columns without those that only say how to apply it.
func (a *applying) dataColumns(source types.Schema, s *Shape) (types.Schema, error) {
	for _, name := range []string{a.OpColumn, a.SequenceColumn} {
		if name != "" && spelling.IndexOfField(source, name) < 0 {
			return nil, NoSuchColumn(name, source)
		}
	}
	control := []string{a.OpColumn, a.SequenceColumn, lineage.OmittedColumn, feed.UnchangedColumn}
	return list.Filter(source, func(f types.Field) bool {
		return spelling.IndexOfField(s.Schema, f.Name) >= 0 || !hasName(control, f.Name)
	}), nil
}

// opOfChange reads the op of a source's row.
func (a *applying) opOfChange() expr.Expr {
	switch {
	case a.Format != "":
		return plans.Named(a.OpColumn)
	case a.OpColumn != "":
		return opOf(a.OpColumn)
	}
	return expr.Lit("U")
}

func opOf(name string) expr.Expr {
	text := plans.Named(name).Cast(types.String)
	var cases []expr.Expr
	for _, o := range opWords {
		cases = append(cases, expr.Call("upper", expr.Call("trim", text)).In(o.words...), expr.Lit(o.op))
	}
	cases = append(cases,
		feed.Refusing(expr.Lit("the op column `"+name+"` holds "), text, ", and takes I, U, D, insert, update or delete"))
	return expr.Expr{Kind: expr.KindCall, Name: "case", Args: cases}
}

func isWrite(op expr.Expr) expr.Expr { return op.In("I", "U") }

// changesOf returns a source's rows as changes of a table of the given shape.
func (a *applying) changesOf(source plan.Node, schema types.Schema, s *Shape) (plan.Node, error) {
	kind, order := a.opOfChange(), expr.Lit(0)
	columns, err := s.conform(schema, func(at int, refusal error) (expr.Expr, error) {
		absent := plans.Null(s.Schema[at].Type)
		switch {
		case a.Format != "": // a truncation has no key, and for other changes the omissions tell
			return absent, nil
		case slices.Contains(s.Key.At, at):
			return absent, refusal
		case a.OmittedIsNull || a.Partial || hasName(s.Generated, s.Schema[at].Name):
			return absent, nil
		case a.OpColumn == "":
			return absent, refusal
		}
		raised := assignment.Raise(classMissing, expr.Lit(missingColumn(s.Schema[at], schema)))
		return expr.When(kind.Eq("D"), absent).Otherwise(raised), nil
	})
	if err != nil {
		return nil, err
	}
	if name := a.SequenceColumn; name != "" {
		refusal := assignment.Raise("INVALID_CHANGE_FEED", expr.Lit("the sequence column `"+name+"` holds a null"))
		order = expr.Coalesce(plans.Named(name), refusal)
	}
	columns = append(columns, kind.As("op"), order.As("sequence"))
	return plans.Select(source, append(columns, a.omissions(schema, s)...)...), nil
}
