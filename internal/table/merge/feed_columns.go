package merge

import (
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/function/assignment"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/internal/logical/lineage"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// renaming returns the feed's new names that the table does not have yet, so that the same options serve again.
func (a *applying) renaming() (Reshaping, error) {
	s := a.shape
	changes := ColumnChanges{Renamed: map[string]string{}}
	for from, to := range a.RenameColumns {
		if _, isReused := a.newNames()[strings.ToLower(to)]; isReused {
			return Reshaping{}, fault.New("INVALID_PARAMETER_VALUE", "`%s` is both an old and a new name, so nothing tells "+
				"which column a change means by it. Rename those columns with ALTER TABLE, between two merges", to)
		}
		if spelling.IndexOfField(s.Schema, from) >= 0 || spelling.IndexOfField(s.Schema, to) < 0 {
			changes.Renamed[from] = to
		}
	}
	return s.Reshaped(changes)
}

// oldNamesOfKey lets a feed name its key by names that the table is yet to take.
func (a *applying) oldNamesOfKey() []string {
	schema := a.base.Shape().Schema
	return list.Map(a.Key, func(name string) string {
		for from, to := range a.RenameColumns {
			if strings.EqualFold(to, name) && spelling.IndexOfField(schema, to) < 0 {
				return from
			} else if strings.EqualFold(from, name) && spelling.IndexOfField(schema, from) < 0 {
				return to
			}
		}
		return name
	})
}

// newNames returns the new names under the old ones in lower case, unless they differ only in case.
func (a *applying) newNames() map[string]string {
	names := map[string]string{}
	for from, to := range a.RenameColumns {
		if !strings.EqualFold(from, to) {
			names[strings.ToLower(from)] = to
		}
	}
	return names
}

// withNewNames gives the changes from before a rename the column's new name. It also returns the columns.
func (a *applying) withNewNames(source plan.Node) (plan.Node, types.Schema, error) {
	schema, err := a.table.SchemaOf(source)
	for from, to := range a.newNames() {
		if err == nil && spelling.IndexOfField(schema, from) >= 0 {
			if source, err = renamedIn(source, schema, from, to); err == nil {
				schema, err = a.table.SchemaOf(source)
			}
		}
	}
	return source, schema, err
}

func renamedIn(source plan.Node, schema types.Schema, from, to string) (plan.Node, error) {
	old, omissions := schema[spelling.IndexOfField(schema, from)], plans.Named(lineage.OmittedColumn)
	value, isOmitted := plans.Named(old.Name), lists(omissions, old)
	if at := spelling.IndexOfField(schema, to); at >= 0 {
		earlier, err := assignment.Exactly(value, old.Type, schema[at])
		if err != nil {
			return nil, err
		}
		both := assignment.Raise("INVALID_CHANGE_FEED",
			expr.Lit("a change has values for both `"+old.Name+"` and its new name, `"+to+"`"))
		value = expr.When(plans.Named(to).IsNull(), earlier).When(value.IsNull(), plans.Named(to)).Otherwise(both)
		isOmitted = isOmitted.And(lists(omissions, schema[at]))
	}
	columns := []expr.Expr{value.As(to)}
	for _, field := range schema {
		switch {
		case field.Name == lineage.OmittedColumn:
			columns = append(columns, expr.When(isOmitted, expr.Call("array_append", omissions, lowerName(to))).
				Otherwise(expr.Call("array_remove", omissions, lowerName(to))).As(field.Name))
		case !hasName([]string{from, to}, field.Name):
			columns = append(columns, plans.Named(field.Name))
		}
	}
	return plans.Select(source, columns...), nil
}

// reshaping adds to a renaming what else the source does to the table's columns, as far as it is allowed to.
func (a *applying) reshaping(renaming Reshaping, source plan.Node, schema types.Schema) (r Reshaping, err error) {
	s, changes := renaming.To, renaming.ColumnChanges
	given, err := a.dataColumns(schema, s)
	if err != nil {
		return r, err
	}
	a.added = s.lacking(given)
	if len(a.added) > 0 && !a.AddColumns {
		return r, errExtraColumn(a.added[0])
	}
	// A column whose flag is true changes, and is named in the changes as the table has it now.
	var flags []expr.Expr
	var effects []func()
	for at, field := range s.Schema {
		old, position := renaming.From.Schema[renaming.Sources[at]].Name, spelling.IndexOfField(given, field.Name)
		if position < 0 && a.DropColumns && !hasName(s.Generated, field.Name) && !slices.Contains(s.Key.At, at) {
			flags = append(flags, isWrite(a.opOfChange())) // deletes say nothing of the columns
			effects = append(effects, func() { changes.Dropped = append(changes.Dropped, old) })
		} else if position >= 0 && a.WidenColumns {
			wider, ok := evolve.Widen(field.Type, given[position].Type)
			if ok && !wider.Equal(field.Type) && HoldsAll(wider, field.Type) {
				flags = append(flags, outgrows(given[position], field.Type))
				effects = append(effects, func() { changes.Widened = append(changes.Widened, types.Field{Name: old, Type: wider}) })
			}
		}
	}
	if len(flags) > 0 {
		holdForAny := list.Map(flags, func(e expr.Expr) expr.Expr { return expr.Call("bool_or", e) })
		found, err := a.table.Aggregate(source, holdForAny...)
		if err != nil {
			return r, err
		}
		for i, flag := range found {
			if flag.Bool() {
				effects[i]()
			}
		}
	}
	if r, err = renaming.From.Reshaped(changes); err != nil || len(a.added) == 0 {
		return r, err
	}
	analyzed, err := a.table.Engine.Analyze(a.table.Job, source)
	if err != nil {
		return r, err
	}
	return r.Adding(a.added, lineage.Annotations(a.table.Job, analyzed))
}

// outgrows is true for a value that a type cannot hold. A nested one is judged by its type alone.
func outgrows(field types.Field, t types.Type) expr.Expr {
	value := plans.Named(field.Name)
	if t.IsNested() || field.Type.Kind == types.KindVariant {
		return value.IsNotNull()
	}
	return expr.Not(value.TryCast(t).TryCast(field.Type).EqNullSafe(value))
}
