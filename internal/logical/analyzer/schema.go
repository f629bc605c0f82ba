package analyzer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/types"
)

// schemaCall resolves a call such as from_json, whose argument at a position spells its type. Like a cast, it then
// holds the type itself.
func (a *analyzer) schemaCall(e expr.Expr, position int, s *scope) expr.Expr {
	parser, ok := a.catalog.(logical.TypeCatalog)
	if !ok {
		a.fail("UNRESOLVED_ROUTINE", "%s cannot be used outside a session", e.Name)
		return expr.Expr{}
	}
	if e.Args = a.arguments(e.Args, s); len(e.Args) != 2 && len(e.Args) != 3 {
		a.fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "%s takes 2 to 3 arguments, not %d", e.Name, len(e.Args))
		return expr.Expr{}
	}
	const class = "INVALID_SCHEMA.NON_STRING_LITERAL"
	schema := a.evaluate(e.Args[position], class, "the schema")
	if schema.Type.Kind != types.KindString || !schema.Value.Valid {
		a.fail(class, "the schema must be a string, such as 'id int, name string'")
		return expr.Expr{}
	}
	t, err := parser.ParseType(schema.Value.Text, a.env.Semantics)
	if err != nil {
		a.report(err)
		return expr.Expr{}
	}
	e.Type, e.Args = t, slices.Delete(e.Args, position, position+1)
	return a.bind(e)
}

func (a *analyzer) variantGet(e expr.Expr, s *scope) expr.Expr {
	if len(e.Args) != 2 {
		return a.schemaCall(e, 2, s)
	}
	e.Type, e.Args = types.Variant, a.arguments(e.Args, s)
	return a.bind(e)
}
