package analyzer

import (
	"slices"
	"strings"
	"unicode"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/regex"
	"github.com/keel/keel/types"
)

// result is one column of a SELECT: its name, and its value.
type result struct {
	attribute
	value expr.Expr
}

func (r result) definition() expr.Expr { return r.Define(r.value) }

// star returns what a star stands for. The results that are not plain columns have no ID yet.
func (a *analyzer) star(star expr.Expr, s *scope) []result {
	defer a.leave(a.at(star.Origin))
	results := a.listed(s, star.Path)
	if len(star.Path) > 0 && len(results) == 0 {
		results = a.beyondTables(star.Path, s)
	}
	if star.Name != "" {
		results = a.matching(results, star.Name)
	}
	for _, except := range star.Args {
		results = a.without(results, except.Path)
	}
	return results
}

// tables returns the scope that has the input's columns, beneath any of lambdas.
func (s *scope) tables() *scope {
	for s.next != nil && s.values != nil {
		s = s.next
	}
	return s
}

// listed returns the columns of the tables that a qualifier names, or of all.
func (a *analyzer) listed(s *scope, qualifier []string) (results []result) {
	for _, attr := range s.tables().names {
		if !attr.unlisted && a.isQualifiedBy(attr, qualifier) {
			attr.hidden = false
			results = append(results, result{attr, attr.Ref()})
		}
	}
	return results
}

// beyondTables expands a star whose path names no table of this query, but a struct or a table of an outer query.
func (a *analyzer) beyondTables(path []string, s *scope) []result {
	if _, _, isColumn := a.find(path, s, nil); !isColumn {
		if results := a.listedOutside(a.outer, path); len(results) > 0 {
			return results
		}
	}
	if _, _, isColumn := a.find(path, s, a.outer); !isColumn {
		a.fail("CANNOT_RESOLVE_STAR_EXPAND", "there is no table or struct called %s. The nearest columns are %s",
			quote(path...), s.tables().names.nearest(append(slices.Clip(path), "")))
	}
	return a.fieldsOf(a.name(path, s))
}

func (a *analyzer) listedOutside(c *correlation, qualifier []string) []result {
	if c == nil {
		return nil
	}
	results := list.Map(a.listed(c.scope, qualifier), func(r result) result {
		r.value = c.scope.value(r.attribute)
		return r
	})
	if len(results) == 0 {
		results = a.listedOutside(c.outer, qualifier)
	}
	return list.Map(results, func(r result) result {
		return result{attribute{Column: expr.Column{Name: r.Name, Type: r.Type}}, a.capture(c, r.value)}
	})
}

// withPatterns turns each name that needs its backticks into a star, whose Name is a pattern for the columns.
func withPatterns(e expr.Expr) expr.Expr {
	needsBackticks := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return e.Rewrite(func(e expr.Expr) expr.Expr {
		if last := len(e.Path) - 1; e.Kind == expr.KindName && strings.ContainsFunc(e.Path[last], needsBackticks) {
			e.Kind, e.Name, e.Path = expr.KindStar, e.Path[last], e.Path[:last]
		}
		return e
	})
}

// matching keeps the results whose whole name matches a regular expression.
func (a *analyzer) matching(results []result, pattern string) []result {
	flags := "i"
	if a.env.CaseSensitive {
		flags = ""
	}
	matcher, err := regex.Compile(`\A(?` + flags + ":" + pattern + `)\z`)
	if err != nil {
		a.fail("INVALID_PARAMETER_VALUE.PATTERN", "%s is no pattern for columns: %v", quote(pattern), err)
		return nil
	}
	return list.Filter(results, func(r result) bool {
		matcher.Reset(r.Name, 0)
		found := matcher.Find()
		a.report(matcher.Err())
		return found
	})
}

func (a *analyzer) fieldsOf(e expr.Expr) []result {
	if e.Type.Kind != types.KindStruct {
		a.fail("STAR_EXPAND_ON_NON_STRUCT", "only a struct has fields for a star, and %s is %s", e.DefaultName(), e.Type)
		return nil
	}
	return list.Map(e.Type.Fields, func(field types.Field) result {
		return result{attribute{Column: expr.Column{Name: field.Name, Type: field.Type}}, a.field(e, field.Name)}
	})
}

// without removes the column, or the field of one, at a path.
func (a *analyzer) without(results []result, path []string) []result {
	known := names(list.Map(results, func(r result) attribute { return r.attribute }))
	found, fields := a.match(known, path)
	if len(found) == 0 {
		a.unresolved(path, known)
		return nil
	}
	if len(found) > 1 {
		a.fail("AMBIGUOUS_REFERENCE", "%s could mean any of %s", quote(path...), list.Join(found))
	}
	i := slices.IndexFunc(results, func(r result) bool {
		return r.ID == found[0].ID && a.env.SameName(r.Name, found[0].Name)
	})
	if len(fields) == 0 {
		return slices.Delete(results, i, i+1)
	}
	value := a.structOf(a.without(a.fieldsOf(results[i].value), fields))
	results[i] = result{attribute{Column: expr.Column{Name: results[i].Name, Type: value.Type}}, value}
	return results
}

func (a *analyzer) structOf(fields []result) expr.Expr {
	var args []expr.Expr
	for _, field := range fields {
		args = append(args, expr.Lit(field.Name), field.value)
	}
	return a.call("named_struct", args...)
}
