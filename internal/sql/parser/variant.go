package parser

import (
	"strconv"
	"strings"

	"github.com/keel/keel/expr"
)

// variantPath reads what follows the colon of v:orders[0].id. The last key names the result.
func (p *parser) variantPath(origin expr.Origin, v expr.Expr) expr.Expr {
	var path strings.Builder
	name := v.DefaultName()
	for isFirst := true; p.err == nil; isFirst = false {
		switch {
		case p.at("[") && p.peek(1).kind == tokenNumber:
			path.WriteString("[" + strconv.Itoa(inBrackets(p, p.typeParameter)) + "]")
			continue
		case p.at("["):
			name = inBrackets(p, p.stringLiteral)
		case isFirst || p.accept("."):
			name = p.identifier()
		default:
			return call(origin, "variant path", v, expr.Lit("$"+path.String()), expr.Lit(name))
		}
		quote := "'"
		if strings.Contains(name, quote) {
			quote = `"`
		}
		if strings.Contains(name, quote) {
			p.failAt(origin, "INVALID_VARIANT_GET_PATH", "a key in a path cannot hold both kinds of quotes")
		}
		path.WriteString("[" + quote + name + quote + "]")
	}
	return v
}

func inBrackets[T any](p *parser, read func() T) T {
	p.expect("[")
	defer p.expect("]")
	return read()
}
