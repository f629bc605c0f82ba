package expr

import (
	"fmt"
	"strings"
	"time"

	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/types"
)

// String spells the expression as SQL. An analyzed column shows its ID, as in "amount#3".
func (e Expr) String() string { return newPrinter(e, false).print(e) }

// DefaultName returns the name that Spark gives a result column that has no alias, such as "(a + 1)".
func (e Expr) DefaultName() string { return newPrinter(e, true).print(e) }

// String spells the key as in ORDER BY.
func (k SortKey) String() string {
	text := k.Expr.String()
	if k.Descending {
		text += " DESC"
	}
	switch {
	case k.Descending && k.NullsFirst:
		text += " NULLS FIRST"
	case !k.Descending && !k.NullsFirst:
		text += " NULLS LAST"
	}
	return text
}

// String gives the column's name and ID.
func (c Column) String() string { return fmt.Sprintf("%s#%d", c.Name, c.ID) }

// longestList bounds how many arguments are spelled, so that a huge IN list does not swamp a plan or a message.
const longestList = 25

type printer struct {
	asName bool
	// spelled is set for a tangled expression, whose shared parts are spelled only once.
	spelled *Memo[bool]
}

func newPrinter(e Expr, asName bool) printer {
	if e.IsTangled() {
		return printer{asName, &Memo[bool]{}}
	}
	return printer{asName: asName}
}

func (p printer) print(e Expr) string {
	if p.spelled == nil {
		return p.node(e)
	}
	text := "…"
	p.spelled.Of(&e, func() bool {
		text = p.node(e)
		return true
	})
	return text
}

func (p printer) node(e Expr) string {
	switch e.Kind {
	case KindLiteral:
		return p.literal(e)
	case KindName:
		if p.asName {
			return e.Path[len(e.Path)-1]
		}
		return strings.Join(e.Path, ".")
	case KindStar:
		return strings.Join(append(e.Path[:len(e.Path):len(e.Path)], "*"), ".")
	case KindColumn, KindVariable:
		return p.name(e)
	case KindLambda:
		return p.lambda(e)
	case KindSubquery:
		return p.subquery(e)
	case KindAlias:
		return p.print(e.Args[0]) + " AS " + p.name(e)
	case KindInvalid:
		return "<invalid>"
	}
	return p.call(e) + p.clauses(e.Clauses)
}

func (p printer) lambda(e Expr) string {
	parameters := strings.Join(e.Path, ", ")
	if len(e.Args) > 1 {
		parameters = p.list(e.Args[1:], ", ")
	}
	return "(" + parameters + ") -> " + p.print(e.Args[0])
}

func (p printer) subquery(e Expr) string {
	switch e.Name {
	case "in":
		return "(" + p.list(e.Args, ", ") + " IN (listquery()))"
	case "exists":
		return "exists()"
	}
	return "scalarsubquery()"
}

func (p printer) name(e Expr) string {
	if p.asName || e.ID == 0 {
		return e.Name
	}
	return e.Column().String()
}

func (p printer) literal(e Expr) string {
	text := textconv.Value(e.Type, e.Value, time.UTC)
	switch kind := e.Type.Kind; {
	case !e.Value.Valid:
		return "NULL"
	case kind == types.KindString && !p.asName:
		return quoted(text)
	case e.Type.IsNested() && !p.asName:
		return strings.ToUpper(kind.String()) + " " + quoted(text)
	case kind == types.KindBinary:
		return fmt.Sprintf("X'%X'", e.Value.Text)
	case e.Type.IsDatetime() || kind == types.KindTime:
		return strings.ToUpper(kind.String()) + " '" + text + "'"
	}
	return text
}

var escapeQuotes = strings.NewReplacer("'", `\'`, `\`, `\\`)

func quoted(text string) string { return "'" + escapeQuotes.Replace(text) + "'" }

func (p printer) list(args []Expr, separator string) string {
	var parts []string
	for _, arg := range args[:min(len(args), longestList)] {
		parts = append(parts, p.print(arg))
	}
	if len(args) > longestList {
		parts = append(parts, fmt.Sprintf("… %d more", len(args)-longestList))
	}
	return strings.Join(parts, separator)
}

func (p printer) call(e Expr) string {
	if text, ok := p.operator(e); ok {
		return text
	}
	switch {
	case e.Distinct:
		return e.Name + "(DISTINCT " + p.list(e.Args, ", ") + ")"
	case e.Name == "count" && (len(e.Args) == 0 || e.Args[0].Kind == KindStar):
		return "count(1)"
	}
	return e.Name + "(" + p.list(e.Args, ", ") + ")"
}

func (p printer) operator(e Expr) (text string, ok bool) {
	if len(e.Args) == 0 {
		return "", false
	}
	switch e.Name {
	case "+", "-", "*", "/", "%", "div", "=", "<=>", "!=", "<", "<=", ">", ">=", "&", "|", "^", "and", "or":
		return "(" + p.list(e.Args, " "+strings.ToUpper(e.Name)+" ") + ")", true
	case "not":
		return "(NOT " + p.list(e.Args, ", ") + ")", true
	case "negative":
		return "(- " + p.list(e.Args, ", ") + ")", true
	case "isnull":
		return "(" + p.list(e.Args, ", ") + " IS NULL)", true
	case "isnotnull":
		return "(" + p.list(e.Args, ", ") + " IS NOT NULL)", true
	case "in":
		return "(" + p.print(e.Args[0]) + " IN (" + p.list(e.Args[1:], ", ") + "))", true
	case "cast", "try_cast":
		return strings.ToUpper(e.Name) + "(" + p.print(e.Args[0]) + " AS " + strings.ToUpper(e.Type.String()) + ")", true
	case "variant path":
		if p.asName {
			return e.Args[len(e.Args)-1].Value.Text, true
		}
	case "case":
		return p.branches(e.Args), true
	}
	return "", false
}

func (p printer) branches(args []Expr) string {
	var text strings.Builder
	text.WriteString("CASE")
	for ; len(args) >= 2; args = args[2:] {
		text.WriteString(" WHEN " + p.print(args[0]) + " THEN " + p.print(args[1]))
	}
	if len(args) == 1 {
		text.WriteString(" ELSE " + p.print(args[0]))
	}
	return text.String() + " END"
}
