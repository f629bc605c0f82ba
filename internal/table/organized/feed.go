package organized

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/assignment"
	"github.com/keel/keel/internal/logical/lineage"
	feeds "github.com/keel/keel/internal/table/feed"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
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

var op, sequence, firstOp = named("op"), named("sequence"), named("first")

// Apply merges a change feed into the table.
func (t *Table) Apply(source plan.Node, feed table.Feed) (table.Result, error) {
	if feed.Format != "" {
		schema, layout, err := t.Describe()
		if err != nil {
			return table.Result{}, err
		}
		changes, err := feeds.Read(t.feedEngine(), feed.Format, source, feeds.Target{Schema: schema, Key: layout.Key})
		if err != nil || changes.Rows == nil {
			return table.Result{}, err
		}
		source, feed.OpColumn, feed.SequenceColumn, feed.Upsert = changes.Rows, feeds.OpColumn, feeds.SequenceColumn, true
	} else if feed.OpColumn == "" && !feed.Upsert {
		return table.Result{}, fault.New("INVALID_PARAMETER_VALUE", "a feed needs an op column, unless it is an upsert")
	}
	if feed.OmittedIsNull = feed.OmittedIsNull || t.job.Settings.OmittedIsNull; !feed.OmittedIsNull && feed.Format == "" {
		source = lineage.WithOmitted{Input: source}
	}
	return t.change(t.current, func(base *version) (table.Result, error) {
		how := change{operation: "merge", dryRun: feed.DryRun}
		v, changes, err := t.readFeed(base, source, feed)
		if err != nil {
			return table.Result{}, err
		}
		isText, err := t.hasTextSequence(changes)
		if err == nil && isText && feed.BatchID == "" {
			changes, _, err = t.hold(changes)
		}
		if err != nil {
			return table.Result{}, err
		}
		how.widened = v != base
		if feed.BatchID != "" {
			if changes, how.batch, err = t.identify(v, changes, feed.BatchID); err != nil {
				return table.Result{}, err
			}
			if earlier, err := t.replay(v, how.batch); err != nil || earlier.Replayed {
				return earlier, err
			}
		}
		if isText {
			if changes, err = t.orderText(v, changes, feed.SequenceColumn); err != nil {
				return table.Result{}, err
			}
		}
		net, err := t.netEffect(v, changes, feed.SequenceColumn != "")
		if err != nil {
			return table.Result{}, err
		}
		edit, err := t.address(v, net, feed.Upsert)
		if err != nil {
			return table.Result{}, err
		}
		return t.edit(v, edit, how)
	})
}

// readFeed returns the version with any new columns, and the feed as its columns, an op and a sequence.
func (t *Table) readFeed(v *version, source plan.Node, feed table.Feed) (*version, plan.Node, error) {
	schema, err := t.schemaOf(source)
	if err != nil {
		return nil, nil, err
	}
	control := list.Filter([]string{feed.OpColumn, feed.SequenceColumn}, func(name string) bool { return name != "" })
	for _, name := range control {
		if fieldNamed(schema, name) < 0 {
			return nil, nil, noSuchColumn(name, schema)
		}
	}
	control = append(control, lineage.OmittedColumn)
	lacking := omittedOf(schema, v.schema.Names()...)
	extra := list.Filter(schema, func(f types.Field) bool {
		isControl := slices.ContainsFunc(control, func(name string) bool { return strings.EqualFold(name, f.Name) })
		return fieldNamed(v.schema, f.Name) < 0 && !isControl
	})
	if len(extra) > 0 && !feed.AddColumns {
		return nil, nil, fault.New("INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_COLUMNS",
			"the table has no column `%s`. Drop it from the feed, or choose to add columns (--add-columns)", extra[0].Name)
	} else if len(extra) > 0 {
		if v, err = t.widenedBy(v, extra, source); err != nil {
			return nil, nil, err
		}
	}
	kind, order := expr.Lit("U"), expr.Lit(0)
	var isDelete *expr.Expr
	if feed.OpColumn != "" {
		kind = opOf(feed.OpColumn)
		isDelete = new(kind.Eq("D"))
	}
	columns, err := v.conform(schema, isDelete, feed.OmittedIsNull)
	if err != nil {
		return nil, nil, err
	}
	if name := feed.SequenceColumn; name != "" {
		refusal := assignment.Raise("INVALID_CHANGE_FEED", expr.Lit("the sequence column `"+name+"` holds a null"))
		order = expr.Coalesce(named(name), refusal)
	}
	return v, selecting(source, append(columns, kind.As("op"), order.As("sequence"), lacking.As("omitted"))...), nil
}

func opOf(name string) expr.Expr {
	text := named(name).Cast(types.String)
	var cases []expr.Expr
	for _, o := range opWords {
		cases = append(cases, expr.Call("upper", expr.Call("trim", text)).In(o.words...), expr.Lit(o.op))
	}
	quoted := expr.Coalesce(expr.Call("concat", "'", text, "'"), expr.Lit("null"))
	message := expr.Call("concat", "the op column `"+name+"` holds ", quoted,
		", and takes I, U, D, insert, update or delete")
	cases = append(cases, assignment.Raise("INVALID_CHANGE_FEED", message))
	return expr.Expr{Kind: expr.KindCall, Name: "case", Args: cases}
}

// conform returns the table's columns from those of the same names in a schema. A value that would change is an error.
// The rows for which isDelete holds, if it is given, need only the key.
func (s *shape) conform(schema types.Schema, isDelete *expr.Expr, omittedIsNull bool) (columns []expr.Expr, _ error) {
	if err := checkNames(schema); err != nil {
		return nil, err
	}
	for at, field := range s.schema {
		position := fieldNamed(schema, field.Name)
		if position < 0 && omittedIsNull && !slices.Contains(s.key.at, at) {
			columns = append(columns, null(field.Type).As(columnName(at)))
			continue
		} else if position < 0 {
			const class = "INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_FIND_DATA"
			given := list.Filter(schema.Names(), func(name string) bool { return name != lineage.OmittedColumn })
			message := fmt.Sprintf("the table's column `%s` is missing: there are only %s", field.Name, list.Join(given))
			if isDelete == nil || slices.Contains(s.key.at, at) {
				return nil, fault.New(class, "%s", message)
			}
			null := expr.When(*isDelete, expr.Lit(nil).Cast(field.Type)).Otherwise(assignment.Raise(class, expr.Lit(message)))
			columns = append(columns, null.As(columnName(at)))
			continue
		}
		value, err := assignment.Exactly(named(field.Name), schema[position].Type, field)
		if err != nil {
			return nil, err
		}
		columns = append(columns, value.As(columnName(at)))
	}
	return columns, nil
}

// identify holds the changes, and sums up their content.
func (t *Table) identify(v *version, changes plan.Node, id string) (plan.Node, *batch, error) {
	changes, _, err := t.hold(changes)
	if err != nil {
		return nil, nil, err
	}
	fields := slices.Concat(v.schema, types.Schema{{Name: " op"}, {Name: " sequence"}})
	sums, err := t.collect(grouping(step{Input: changes, Work: hashing{fields}}, nil, counting...))
	if err != nil {
		return nil, nil, err
	}
	return changes, &batch{ID: id, Content: tallyOf(sums[0])}, nil
}

// netEffect returns the last change of each key, with the op of its first.
func (t *Table) netEffect(v *version, changes plan.Node, sequenced bool) (plan.Node, error) {
	// D sorts before I, so an old image comes before its new one.
	history := expr.Window{PartitionBy: v.key.columns(), OrderBy: []expr.SortKey{sequence.Asc(), op.Asc()}}
	earlier := func(e expr.Expr) expr.Expr { return expr.Lag(e, 1).Over(history) }
	clashes := earlier(sequence).EqNullSafe(sequence).And(expr.Not(earlier(op).Eq("D").And(op.Eq("I"))))
	problem := "these keys come more than once in the feed, and no sequence column says which change is the last"
	if sequenced {
		// A change that was delivered twice is no clash.
		changes = step{Input: changes, Work: hashing{v.schema}}
		clashes = clashes.And(earlier(op).Ne(op).Or(earlier(rowHash).Ne(rowHash)))
		// After an earlier delete, a delete and an insert of one sequence can only have come the other way round.
		clashes = clashes.Or(op.Eq("I").And(earlier(op).Eq("D")).And(earlier(sequence).Eq(sequence)).
			And(expr.Lag(op, 2).Over(history).Eq("D")).And(expr.Lag(sequence, 2).Over(history).Ne(sequence)))
		problem = "these keys have different changes with the same sequence"
	}
	isLast := expr.Lead(op, 1).Over(history).IsNull()
	first := expr.First(op).Over(history)
	// A delete and an insert are tied if they start the key's history with one sequence, so that either may be last.
	isTied := op.Eq("I").And(first.Eq("D")).And(expr.First(sequence).Over(history).Eq(sequence))
	marked := selecting(changes, append(v.columns(), op, first.As("first"), isLast.As("last"), clashes.As("clashes"),
		isTied.As("tied"), omitted, earlier(op).As("previous"))...)
	net, _, err := t.hold(where(marked, named("last").Or(named("clashes"))))
	if err == nil {
		err = t.refuseNullKeys(v.shape, net)
	}
	if err == nil {
		err = t.refuseKeys(v.shape, where(net, named("clashes")), "INVALID_CHANGE_FEED.REPEATED_KEY", problem)
	}
	return net, err
}

// address finds the rows that the keys have now, by reading only the key columns of the files that may hold them.
func (t *Table) address(v *version, net plan.Node, upsert bool) (plan.Node, error) {
	files, err := t.candidates(v, net, v.key.at)
	if err != nil {
		return nil, err
	}
	present := selecting(v.rowsOf(files), append(v.key.columns(), fileNumber, rowNumber)...)
	located := joining(net, present, plan.LeftJoin, v.key.columns()...)
	edit, _, err := t.hold(selecting(located, append(v.columns(), fileNumber, rowNumber, op.Ne("D").As("adds"),
		firstOp, named("tied"), op, omitted, named("previous"))...))
	if err == nil {
		err = t.refuseOmitted(v.shape, edit)
	}
	if err != nil {
		return nil, err
	}
	if upsert {
		tied := where(edit, named("tied").And(fileNumber.IsNull()))
		return edit, t.refuseKeys(v.shape, tied, "INVALID_CHANGE_FEED.REPEATED_KEY",
			"the feed both deletes and inserts keys that the table lacks, and no sequence says which came last")
	}
	missing := where(edit, firstOp.Ne("I").And(fileNumber.IsNull()))
	err = t.refuseKeys(v.shape, missing, "INVALID_CHANGE_FEED.MISSING_KEY",
		"the feed updates or deletes keys that the table lacks (an upsert allows that)")
	if err != nil {
		return nil, err
	}
	existing := where(edit, firstOp.Eq("I").And(fileNumber.IsNotNull()))
	return edit, t.refuseKeys(v.shape, existing, "INVALID_CHANGE_FEED.EXISTING_KEY",
		"the feed inserts keys that the table has (an upsert allows that)")
}

func (t *Table) feedEngine() feeds.Engine {
	return feeds.Engine{
		Job: t.job, SchemaOf: t.schemaOf,
		Collect: func(node plan.Node) ([][]types.Value, error) {
			rows, err := t.collect(node)
			return list.Map(rows, func(row tuple) []types.Value { return row }), err
		},
		Hold: func(node plan.Node) (plan.Node, error) {
			held, _, err := t.hold(node)
			return held, err
		},
	}
}
