package analyzer

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// maxExpansions is Spark's limit on views within views. It also ends a view or a function that uses itself.
const maxExpansions = 100

func (a *analyzer) table(t plan.Table) relation {
	defer a.leave(a.at(t.Origin))
	r, ok := a.commonTable(t.Name)
	if ok {
		return a.applyRelationHints(qualify(r, t.Name), t.Name)
	}
	r = a.catalogTable(t.Name)
	return a.applyRelationHints(qualify(r, a.fullName(t.Name)), t.Name)
}

func (a *analyzer) fullName(table []string) []string {
	if catalog, ok := a.catalog.(logical.NamingCatalog); ok && a.err == nil {
		return catalog.FullName(a.job, table)
	}
	return table
}

func (a *analyzer) catalogTable(name []string) relation {
	if a.catalog == nil {
		a.fail("TABLE_OR_VIEW_NOT_FOUND", "there is no table or view called %s", quote(name...))
		return relation{}
	}
	key := tableKey{a.catalogKey(), quote(name...)}
	node, err := a.tablePlan(key, name)
	a.report(err)
	// Within itself a view is looked up again, for the catalog to refuse.
	delete(a.tablePlans, key)
	defer func() { a.tablePlans[key] = node }()
	defer a.restore(a.expand(quote(name...), nil, nil))
	if a.err == nil && len(node.Inputs()) > 0 {
		a.findRepeats(node)
		a.repeated[algebra.AddressOf(node)] = true
	}
	return a.relation(node)
}

type tableKey struct {
	catalog catalogKey
	name    string
}

// catalogKey is the same wherever a name means the same.
type catalogKey struct {
	// catalog is its key, or itself, or if that cannot be compared its [context.catalogEntry].
	catalog   any
	kind      reflect.Type
	semantics *settings.Semantics
}

func (a *analyzer) catalogKey() catalogKey {
	isSame := func(s *settings.Semantics) bool { return s.Equal(a.env.Semantics) && s.IsStored == a.env.IsStored }
	if !slices.ContainsFunc(a.semanticsMet, isSame) {
		a.semanticsMet = append(a.semanticsMet, a.env.Semantics)
	}
	key := catalogKey{a.catalog, reflect.TypeOf(a.catalog), a.semanticsMet[slices.IndexFunc(a.semanticsMet, isSame)]}
	if keyed, ok := a.catalog.(logical.KeyedCatalog); ok {
		key.catalog = keyed.Key()
	} else if a.catalog != nil && !reflect.ValueOf(a.catalog).Comparable() {
		key.catalog = a.catalogEntry
	}
	return key
}

func (a *analyzer) tablePlan(key tableKey, name []string) (node plan.Node, err error) {
	if a.tablePlans[key] == nil {
		a.tablePlans[key], err = a.catalog.Table(a.job, name)
	}
	return a.tablePlans[key], err
}

// expand enters the body of a view or a function, which sees nothing of the query that uses it.
func (a *analyzer) expand(name string, catalog logical.Catalog, semantics *settings.Semantics) (saved context) {
	saved = a.enter(catalog, semantics)
	a.expansions++
	if a.expansions > maxExpansions {
		a.fail("VIEW_EXCEED_MAX_NESTED_DEPTH", "%s is within more than %d views or functions, or uses itself",
			name, maxExpansions)
	}
	return saved
}

func (a *analyzer) scoped(n logical.Scoped) relation {
	defer a.restore(a.enter(n.Catalog, n.Semantics))
	return a.relation(n.Input)
}

// enter starts an empty context. A nil catalog or nil settings are inherited.
func (a *analyzer) enter(catalog logical.Catalog, semantics *settings.Semantics) (saved context) {
	saved = a.context
	a.context = context{env: a.env, catalog: a.catalog, catalogEntry: a.catalogEntry, expansions: a.expansions}
	if catalog != nil {
		a.catalogEntries++
		a.catalog, a.catalogEntry = catalog, a.catalogEntries
	}
	a.env.Semantics = cmp.Or(semantics, a.env.Semantics)
	return saved
}

func qualify(r relation, qualifier []string) relation {
	r.beneath = nil
	r.names = list.Map(r.columns(), func(column expr.Column) attribute {
		return attribute{Column: column, qualifier: qualifier}
	})
	return r
}

func (a *analyzer) alias(n plan.Alias) relation {
	hints := a.hints
	a.hints = nil
	r := a.relation(n.Input)
	a.hints = hints
	if n.Columns != nil {
		r = a.renameAll(r, n.Columns, n.Name)
	}
	if n.Name == "" {
		return qualify(r, nil)
	}
	return a.applyRelationHints(qualify(r, []string{n.Name}), []string{n.Name})
}

func (a *analyzer) renameAll(r relation, columnNames []string, table string) relation {
	columns := r.columns()
	if len(columns) != len(columnNames) {
		a.fail("ASSIGNMENT_ARITY_MISMATCH", "%s is given %s for its %s", strings.TrimSpace("the table "+table),
			list.Count(len(columnNames), "name"), list.Count(len(columns), "column"))
		return r
	}
	exprs := make([]expr.Expr, len(columns))
	for i, column := range columns {
		exprs[i] = a.define(columnNames[i], column.Ref())
	}
	return r.project(exprs)
}

// project returns the relation with other columns.
func (r relation) project(exprs []expr.Expr) relation {
	projected := relationOf(plan.Project{Input: r.node, Exprs: exprs})
	projected.hint = r.hint
	return projected
}

func (a *analyzer) read(n plan.Read) relation {
	if a.catalog == nil {
		a.fail("PATH_NOT_FOUND", "no files can be read here: %s", list.Join(n.Paths))
		return relation{}
	}
	key := fmt.Sprintf("%q %q %q", n.Format, n.Paths, n.Options)
	if a.reads[key] == nil {
		rows, err := a.open(n)
		if err != nil {
			a.report(err)
			return relation{}
		}
		a.reads[key] = rows
	}
	return a.scoped(logical.Scoped{Input: a.reads[key], Catalog: a.catalog})
}

func (a *analyzer) open(n plan.Read) (plan.Node, error) {
	if catalog, ok := a.catalog.(logical.HistoryCatalog); ok {
		if rows, err := catalog.ReadTable(a.job, n); rows != nil || err != nil {
			return rows, err
		}
	}
	dataset, err := a.catalog.Open(a.job, n)
	return plan.Scan{Dataset: dataset}, err
}

func (a *analyzer) scan(dataset plan.Dataset) relation {
	scan := plan.Scan{Dataset: dataset}
	for i, field := range dataset.Schema() {
		scan.Columns = append(scan.Columns, a.newColumn(field.Name, field.Type))
		scan.Fields = append(scan.Fields, i)
	}
	if lengths := logical.CharLengths(scan); lengths != nil {
		return relationOf(a.padded(scan, lengths))
	}
	return relationOf(scan)
}

func (a *analyzer) numbers(n plan.Range) relation {
	if n.Step == 0 {
		a.fail("FAILED_FUNCTION_CALL", "the step of a range cannot be 0")
	}
	if n.Partitions != 0 {
		a.requirePartitions(n.Partitions, "a range")
	}
	n.Column = a.newColumn("id", types.Long)
	return relationOf(n)
}

func (a *analyzer) rangeCall(call expr.Expr) relation {
	if len(call.Args) < 1 || len(call.Args) > 4 {
		a.fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION",
			"range takes an end, or a start, an end, a step and a number of partitions")
		return relation{}
	}
	args := list.Map(call.Args, func(arg expr.Expr) int64 {
		value := a.constant(arg, "NON_FOLDABLE_ARGUMENT", "an argument of range")
		var number types.Value
		if a.env.Rules().Implicit(value.Type, types.Long) {
			number = a.evaluate(a.cast(value, types.Long), "NON_FOLDABLE_ARGUMENT", "an argument of range").Value
		}
		if !number.Valid {
			a.fail("UNEXPECTED_INPUT_TYPE", "the arguments of range are whole numbers, and %s is not", value)
		}
		return number.Low
	})
	if len(args) == 1 {
		args = []int64{0, args[0]}
	}
	n := plan.Range{Start: args[0], End: args[1], Step: 1}
	if len(args) > 2 {
		n.Step = args[2]
	}
	if len(args) > 3 {
		n.Partitions = int(args[3])
		a.requirePartitions(n.Partitions, "a range")
	}
	return a.numbers(n)
}

func (a *analyzer) values(n plan.Values) relation {
	if len(n.Rows) == 0 {
		return relationOf(plan.Values{Columns: a.renewed(n.Columns)})
	}
	const class = "INVALID_INLINE_TABLE.CANNOT_EVALUATE_EXPRESSION_IN_INLINE_TABLE"
	width := len(n.Rows[0])
	rows := make([][]expr.Expr, len(n.Rows))
	for i, row := range n.Rows {
		if len(row) != width {
			a.fail("INVALID_INLINE_TABLE.NUM_COLUMNS_MISMATCH", "row %d of VALUES has %s, and the first has %d",
				i+1, list.Count(len(row), "column"), width)
			return relation{}
		}
		rows[i] = a.resolveAll(row, over(nil))
	}
	columns := make([]expr.Column, width)
	constant := true
	for i := range columns {
		name := fmt.Sprintf("col%d", i+1)
		if first := n.Rows[0][i]; first.Kind == expr.KindAlias {
			name = first.Name
		}
		all := list.Map(rows, func(row []expr.Expr) types.Type { return row[i].Type })
		t, ok := a.commonUnmixed(all)
		if a.env.IsStored {
			t, ok = a.env.Rules().Common(all...)
		}
		if !ok {
			a.fail("INVALID_INLINE_TABLE.INCOMPATIBLE_TYPES_IN_INLINE_TABLE",
				"the values in column %d of VALUES have no common type", i+1)
		}
		columns[i] = a.newColumn(name, t)
		for _, row := range rows {
			row[i] = a.cast(row[i], t)
			if a.outer != nil && !scalar.IsConstant(row[i]) && !row[i].Has(expr.Positional) {
				a.requireRowValue(row[i], class, "VALUES")
				constant = false
			} else {
				row[i] = a.evaluate(row[i], class, "a value of VALUES")
			}
		}
	}
	if !constant {
		return relationOf(plan.Expand{Input: oneRow(), Projections: rows, Columns: columns})
	}
	return relationOf(plan.Values{Rows: rows, Columns: columns})
}

// commonUnmixed returns the common type of values that are all strings, or of which none is.
func (a *analyzer) commonUnmixed(all []types.Type) (types.Type, bool) {
	isText := func(t types.Type) bool { return t.Kind == types.KindString }
	isOther := func(t types.Type) bool { return !isText(t) && t.Kind != types.KindVoid }
	t, ok := a.env.Rules().Common(all...)
	return t, ok && !(slices.ContainsFunc(all, isText) && slices.ContainsFunc(all, isOther))
}

func oneRow() plan.Node { return plan.Values{Rows: [][]expr.Expr{{}}} }

// renewed returns columns of the same names and types, with new IDs.
func (a *analyzer) renewed(columns []expr.Column) []expr.Column {
	return list.Map(columns, func(c expr.Column) expr.Column { return a.newColumn(c.Name, c.Type) })
}

// materialize returns a column or a literal with the value of each expression, and the plan that gives those columns.
func (a *analyzer) materialize(node plan.Node, exprs []expr.Expr, keepLiterals bool) (plan.Node, []expr.Expr) {
	var added []expr.Expr
	values := list.Map(exprs, func(e expr.Expr) expr.Expr {
		if e.Kind == expr.KindColumn && !a.isOuter(e.ID) {
			return e
		}
		if folded := a.env.Fold(e); keepLiterals && folded.Kind == expr.KindLiteral {
			return folded
		}
		return a.share(&added, e)
	})
	return algebra.Extend(node, added...), values
}

// share returns the column among the definitions that has the value of e, and adds one if there is none.
func (a *analyzer) share(definitions *[]expr.Expr, e expr.Expr) expr.Expr {
	for _, definition := range *definitions {
		if definition.Unaliased().SameAs(e) {
			return definition.Column().Ref()
		}
	}
	definition := e
	if e.Kind != expr.KindColumn || a.isOuter(e.ID) {
		definition = a.define(shortName(e), e)
	}
	*definitions = append(*definitions, definition)
	return definition.Column().Ref()
}

// shortName names a column that only plans show.
func shortName(e expr.Expr) string {
	if e.Kind == expr.KindAggregate || e.Kind == expr.KindWindow || e.Kind == expr.KindColumn {
		return e.Name
	}
	return "value"
}
