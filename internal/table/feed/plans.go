package feed

import (
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/function/assignment"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

func named(name string) expr.Expr { return expr.Expr{Kind: expr.KindName, Path: []string{name}} }

func selecting(input plan.Node, exprs ...expr.Expr) plan.Node {
	return plan.Select{Input: input, Exprs: exprs}
}

func where(input plan.Node, condition expr.Expr) plan.Node {
	return plan.Filter{Input: input, Condition: condition}
}

func (t Target) has(name string) bool { return spelling.IndexOfField(t.Schema, name) >= 0 }

// textTypes returns the columns as CSV and JSON are to give them: under each name that they may have, and with room for
// any digits if the table may widen.
func (t Target) textTypes() types.Schema {
	schema := slices.Clone(t.Schema)
	for from, to := range t.Renamed {
		switch was, is := spelling.IndexOfField(schema, from), spelling.IndexOfField(schema, to); {
		case was >= 0 && is < 0:
			schema = append(schema, types.Field{Name: to, Type: schema[was].Type})
		case was < 0 && is >= 0:
			schema = append(schema, types.Field{Name: from, Type: schema[is].Type})
		}
	}
	return list.Map(schema, func(f types.Field) types.Field {
		if t.Widens && f.Type.IsIntegral() {
			f.Type = types.Long
		} else if t.Widens && f.Type.Kind == types.KindDecimal {
			f.Type = types.Decimal(types.MaxPrecision, f.Type.Scale)
		}
		return f
	})
}

// Refusing returns an expression that fails with a message about a value, which may be null.
func Refusing(before, value expr.Expr, after string) expr.Expr {
	quoted := expr.Coalesce(expr.Call("concat", expr.Lit("'"), value.Cast(types.String), expr.Lit("'")), expr.Lit("null"))
	return assignment.Raise(classInvalid, expr.Call("concat", before, quoted, expr.Lit(after)))
}

// parseColumns reads an option that lists columns with their types.
func (e Engine) parseColumns(text string) (types.Schema, error) {
	if text == "" {
		return nil, nil
	}
	return e.SchemaOf(plan.Read{Format: "csv", Options: map[string]string{"schema": text}})
}

// spellColumns is the inverse of parseColumns.
func spellColumns(schema types.Schema) string {
	return types.Schema(quoted(types.Struct(schema...)).Fields).String()
}

func quoted(t types.Type) types.Type {
	t.Fields = list.Map(t.Fields, func(f types.Field) types.Field {
		return types.Field{Name: "`" + strings.ReplaceAll(f.Name, "`", "``") + "`", Type: quoted(f.Type)}
	})
	return t
}

// withHints returns the columns of the option schemaHints, and then those others that it does not name.
func (e Engine) withHints(read plan.Read, others types.Schema) (types.Schema, error) {
	own, err := e.parseColumns(read.Options["schemahints"])
	isUnhinted := func(f types.Field) bool { return spelling.IndexOfField(own, f.Name) < 0 }
	return append(own, list.Filter(others, isUnhinted)...), err
}

// ReadLike prepares a plan that only reads files for storing in a table. Values are read exactly, and a format with no
// types of its own, such as CSV, takes the table's for the columns that the user gave no hint for.
func (e Engine) ReadLike(source plan.Node, target Target) (plan.Node, error) {
	read, ok := source.(plan.Read)
	if !ok {
		return source, nil
	}
	hints, err := e.withHints(read, target.textTypes())
	options := map[string]string{"exactvalues": "true"}
	maps.Copy(options, read.Options)
	options["schemahints"] = spellColumns(hints)
	read.Options = options
	return read, err
}
