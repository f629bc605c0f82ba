package analyzer

import (
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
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
	input := s
	for input.next != nil && input.values != nil {
		input = input.next
	}
	results := list.Map(input.names.qualifiedBy(star.Path), func(attr attribute) result {
		attr.hidden = false
		return result{attr, attr.Ref()}
	})
	if len(star.Path) > 0 && len(results) == 0 {
		if _, _, ok := a.find(star.Path, s, a.outer); !ok {
			a.fail("CANNOT_RESOLVE_STAR_EXPAND", "there is no table or struct called %s. The nearest columns are %s",
				quote(star.Path...), input.names.nearest(append(slices.Clip(star.Path), "")))
		}
		results = a.fieldsOf(a.name(star.Path, s))
	}
	for _, except := range star.Args {
		results = a.without(results, except.Path)
	}
	return results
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
	found, fields := known.match(path)
	if len(found) == 0 {
		a.unresolved(path, known)
		return nil
	}
	if len(found) > 1 {
		a.fail("AMBIGUOUS_REFERENCE", "%s could mean any of %s", quote(path...), list.Join(found))
	}
	i := slices.IndexFunc(results, func(r result) bool {
		return r.ID == found[0].ID && strings.EqualFold(r.Name, found[0].Name)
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
