package analyzer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// relation is an analyzed plan, and the names by which a query can read it. The node may give more columns than
// have names.
type relation struct {
	node  plan.Node
	names names
	// beneath are the names that projections at the top of the node left out. A frame can still be filtered and sorted
	// by them.
	beneath *scope
	// hint waits for the next join above.
	hint *waitingHint
}

func relationOf(node plan.Node) relation { return relation{node: node, names: namesOf(node.Output())} }

// exact returns a plan that gives just the columns that * stands for.
func (r relation) exact() plan.Node { return algebra.Only(r.node, r.columns()) }

func (r relation) columns() []expr.Column { return r.names.visible().columns() }

// attribute is a column as a query names it.
type attribute struct {
	expr.Column
	qualifier []string
	// hidden columns are the two that USING makes one. They need their qualifier, and a bare * leaves them out.
	hidden bool
	// unlisted columns have a name, and no * stands for them.
	unlisted bool
}

// endsWith reports whether a name, such as t, is short for a full one, such as db.t.
func (a *analyzer) endsWith(full, name []string) bool {
	return len(name) <= len(full) && slices.EqualFunc(name, full[len(full)-len(name):], a.env.SameName)
}

func (a *analyzer) isQualifiedBy(attr attribute, qualifier []string) bool {
	if len(qualifier) == 0 {
		return !attr.hidden
	}
	return a.endsWith(attr.qualifier, qualifier)
}

func (attr attribute) String() string {
	database := max(0, len(attr.qualifier)-2) // the one catalog tells nothing apart
	return quote(append(slices.Clip(attr.qualifier[database:]), attr.Name)...)
}

func quote(path ...string) string {
	quoted := list.Map(path, func(part string) string { return "`" + strings.ReplaceAll(part, "`", "``") + "`" })
	return strings.Join(quoted, ".")
}

type names []attribute

func namesOf(columns []expr.Column) names {
	return list.Map(columns, func(column expr.Column) attribute { return attribute{Column: column} })
}

func (n names) columns() []expr.Column {
	return list.Map(n, func(attr attribute) expr.Column { return attr.Column })
}

// visible returns the columns that a bare * stands for.
func (n names) visible() names {
	return list.Filter(n, func(attr attribute) bool { return !attr.hidden && !attr.unlisted })
}

// match returns the columns that the start of a path names, and the struct fields that follow. The longest qualifier
// wins: a.b is the column b of the table a if there is one, and otherwise the field b of the column a.
func (a *analyzer) match(n names, path []string) (found names, fields []string) {
	for at := len(path) - 1; at >= 0; at-- {
		for i := range n {
			if a.env.SameName(n[i].Name, path[at]) && a.isQualifiedBy(n[i], path[:at]) {
				found = append(found, n[i])
			}
		}
		if len(found) > 0 {
			return found, path[at+1:]
		}
	}
	return nil, nil
}

// nearest spells the columns that a mistyped path may have meant.
func (n names) nearest(path []string) string {
	spelled := map[string]string{}
	var candidates []string
	for _, attr := range n {
		parts := []string{attr.Name}
		if len(path) > 1 && len(attr.qualifier) > 0 {
			parts = []string{attr.qualifier[len(attr.qualifier)-1], attr.Name}
		}
		candidate := strings.Join(parts, ".")
		candidates = append(candidates, candidate)
		spelled[candidate] = quote(parts...)
	}
	nearest := spelling.Nearest(strings.Join(path, "."), candidates, 5)
	return list.Join(list.Map(nearest, func(c string) string { return spelled[c] }))
}

// scope is the names that an expression can use. Those of next are tried if none of its own match.
type scope struct {
	names names
	next  *scope
	// values, if set, gives what stands for a column, such as a lambda's variable or the definition of an alias.
	values algebra.Substitution
	// ambiguity is the error class for a name that matches twice, if that is not the usual one.
	ambiguity string
	// inAggregates, if set, takes the place of this scope in the arguments of an aggregate.
	inAggregates *scope
	// accepts, if set, may turn a match down, which leaves the name to the next scope.
	accepts func(found names, fields []string) bool
	// claims, if set, may resolve a whole expression in its own way.
	claims  func(expr.Expr) (expr.Expr, bool)
	windows map[string]expr.Window
}

func over(n names) *scope { return &scope{names: n} }

// then returns a scope that tries n before s.
func (s *scope) then(n names) *scope { return &scope{names: n, next: s, windows: s.windows} }

// find looks for a path in the scope, and then in the queries around this one.
func (a *analyzer) find(path []string, s *scope, outer *correlation) (value expr.Expr, fields []string, ok bool) {
	for ; s != nil; s = s.next {
		found, fields := a.match(s.names, path)
		if len(found) == 0 || s.accepts != nil && !s.accepts(found, fields) {
			continue
		}
		value := s.value(found[0])
		differs := func(attr attribute) bool {
			return !s.value(attr).SameAs(value) && a.firstTwin(attr.ID) != a.firstTwin(found[0].ID)
		}
		if slices.ContainsFunc(found, differs) {
			class := s.ambiguity
			if class == "" {
				class = "AMBIGUOUS_REFERENCE"
			}
			a.fail(class, "%s could mean any of %s; qualify it, or rename all but one", quote(path...), list.Join(found))
		}
		return value, fields, true
	}
	if outer == nil {
		return value, nil, false
	}
	if value, fields, ok = a.find(path, outer.scope, outer.outer); ok {
		value = a.capture(outer, value)
	}
	return value, fields, ok
}

func (a *analyzer) firstTwin(column expr.ID) expr.ID { return cmp.Or(a.twins[column], column) }

func (s *scope) value(attr attribute) expr.Expr {
	if value, ok := s.values[attr.ID]; ok {
		return value
	}
	return attr.Ref()
}

func (a *analyzer) name(path []string, s *scope) expr.Expr {
	value, fields, ok := a.find(path, s, a.outer)
	if ok {
		return a.field(value, fields...)
	}
	if call, isCall := a.bareCall(path, s); isCall {
		return a.resolve(call, s)
	}
	if len(path) == 1 && strings.EqualFold(path[0], "grouping__id") { // Hive's spelling
		return a.groupingCall(expr.Call("grouping_id"), s)
	}
	if variables, has := a.catalog.(logical.VariableCatalog); has {
		for end := len(path); end > 0; end-- {
			if value, ok = variables.Variable(path[:end]); ok {
				return a.field(value, path[end:]...)
			}
		}
	}
	var known names
	for ; s != nil; s = s.next {
		known = append(known, s.names...)
	}
	a.unresolved(path, known)
	return expr.Expr{}
}

func (a *analyzer) unresolved(path []string, known names) {
	if len(known) == 0 {
		a.fail("UNRESOLVED_COLUMN.WITHOUT_SUGGESTION", "there is no column or variable called %s", quote(path...))
		return
	}
	a.fail("UNRESOLVED_COLUMN.WITH_SUGGESTION", "there is no column called %s. The nearest are %s",
		quote(path...), known.nearest(path))
}

// reach makes the node give the columns that the expressions read, through the projections that left them out.
func reach(node plan.Node, exprs ...expr.Expr) plan.Node {
	switch n := node.(type) {
	case plan.Project:
		given := algebra.SetOf(n.Output())
		if !slices.ContainsFunc(exprs, func(e expr.Expr) bool { return !given.Covers(e) }) {
			return n
		}
		wanted := algebra.Reads(exprs...)
		n.Input = reach(n.Input, exprs...)
		missing := list.Filter(n.Input.Output(), func(c expr.Column) bool { return wanted[c.ID] && !given[c.ID] })
		n.Exprs = slices.Concat(n.Exprs, algebra.Refs(missing))
		return n
	case plan.Filter, plan.Sort, plan.Compute:
		return n.WithInputs(reach(n.Inputs()[0], exprs...))
	}
	return node
}

// scope returns the names by which a relation can be filtered or sorted.
func (r relation) scope() *scope { return &scope{names: r.names, next: r.beneath} }
