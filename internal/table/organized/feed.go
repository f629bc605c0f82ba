package organized

import (
	"fmt"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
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
func (a *applying) decode(source plan.Node, s *shape) (plan.Node, error) {
	engine := a.table.feedEngine()
	target := feed.Target{
		Schema: s.schema, Key: s.Layout.Key, PartitionBy: s.Layout.PartitionBy, Renamed: a.newNames(), Widens: a.WidenColumns,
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

func (t *Table) feedEngine() feed.Engine {
	return feed.Engine{
		Job: t.job, SchemaOf: t.SchemaOf,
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
func (a *applying) dataColumns(source types.Schema, s *shape) (types.Schema, error) {
	for _, name := range []string{a.OpColumn, a.SequenceColumn} {
		if name != "" && spelling.IndexOfField(source, name) < 0 {
			return nil, noSuchColumn(name, source)
		}
	}
	control := []string{a.OpColumn, a.SequenceColumn, lineage.OmittedColumn, feed.UnchangedColumn}
	return list.Filter(source, func(f types.Field) bool {
		return spelling.IndexOfField(s.schema, f.Name) >= 0 || !hasName(control, f.Name)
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
func (a *applying) changesOf(source plan.Node, schema types.Schema, s *shape) (plan.Node, error) {
	kind, order := a.opOfChange(), expr.Lit(0)
	columns, err := s.conform(schema, func(at int, refusal error) (expr.Expr, error) {
		absent := plans.Null(s.schema[at].Type)
		switch {
		case a.Format != "": // a truncation has no key, and for other changes the omissions tell
			return absent, nil
		case slices.Contains(s.key.At, at):
			return absent, refusal
		case a.OmittedIsNull || a.Partial:
			return absent, nil
		case a.OpColumn == "":
			return absent, refusal
		}
		raised := assignment.Raise(classMissing, expr.Lit(missingColumn(s.schema[at], schema)))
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

// conformed returns rows that have all of a table's columns, by name, and no others.
func (t *Table) conformed(s *shape, source plan.Node) (plan.Node, error) {
	schema, err := t.SchemaOf(source)
	if err != nil {
		return nil, err
	}
	return s.whole(source, schema)
}

// whole is conformed for a source whose columns are known.
func (s *shape) whole(source plan.Node, schema types.Schema) (plan.Node, error) {
	if extra := s.lacking(schema); len(extra) > 0 {
		return nil, errExtraColumn(extra[0])
	}
	columns, err := s.conform(schema, func(_ int, refusal error) (expr.Expr, error) { return expr.Expr{}, refusal })
	return plans.Select(source, columns...), err
}

// lacking returns those of some columns that the table does not have.
func (s *shape) lacking(columns types.Schema) types.Schema {
	return list.Filter(columns, func(f types.Field) bool { return spelling.IndexOfField(s.schema, f.Name) < 0 })
}

func errExtraColumn(field types.Field) error {
	return fault.New("INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_COLUMNS",
		"the table has no column `%s`. Drop it from the feed, or choose to add columns (--add-columns)", field.Name)
}

func missingColumn(field types.Field, source types.Schema) string {
	given := list.Filter(source.Names(), func(name string) bool { return name != lineage.OmittedColumn })
	return fmt.Sprintf("the table's column `%s` is missing: there are only %s", field.Name, list.Join(given))
}

// conform returns the table's columns from those of the same names in a schema. A value that would change is an error.
// For a column that the schema lacks, absent gives a value, or returns the refusal.
func (s *shape) conform(
	schema types.Schema, absent func(at int, refusal error) (expr.Expr, error),
) (columns []expr.Expr, err error) {
	if err := checkNames(schema); err != nil {
		return nil, err
	}
	for at, field := range s.schema {
		var value expr.Expr
		if position := spelling.IndexOfField(schema, field.Name); position >= 0 {
			value, err = assignment.Exactly(plans.Named(field.Name), schema[position].Type, field)
		} else {
			value, err = absent(at, fault.New(classMissing, "%s", missingColumn(field, schema)))
		}
		if err != nil {
			return nil, err
		}
		columns = append(columns, value.As(plans.ColumnName(at)))
	}
	return columns, nil
}

const classMissing = "INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_FIND_DATA"
