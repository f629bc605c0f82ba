package expr

import (
	"strings"
	"unicode"

	"github.com/keel/keel/internal/base/list"
)

// Call applies the SQL function of that name to values. A column needs [Col], since a string is text:
//
//	expr.Call("date_format", expr.Col("paid"), "yyyy-MM")
//
// A string that may have been meant as a column is an error when the frame is analyzed: one that is the name of a
// column, or that is the first argument of an aggregate or a window function, as in Call("max", "name"). [Lit] makes
// any string text, so use it for strings that come from outside the program.
func Call(function string, values ...any) Expr {
	e := call(strings.ToLower(function), values...)
	for i, value := range values {
		text, _ := value.(string)
		if !strings.ContainsFunc(text, isAlphanumeric) || takesWord(e.Name, i) {
			continue
		}
		if column := Col(text); column.Kind == KindName {
			e.Args[i].Path = column.Path
		}
	}
	return e
}

// call is for the builders whose names and docs leave no doubt that a string is text.
func call(function string, values ...any) Expr {
	return Expr{Kind: KindCall, Name: function, Args: list.Map(values, Lit)}
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// takesWord reports whether an argument is a unit of time, a pattern for one, or the name of a field. Columns often
// have such names too, and date_trunc('day', …) does not mean the column day.
func takesWord(function string, position int) bool {
	switch function {
	case "date_trunc", "date_part", "datepart", "extract", "timestampadd", "timestampdiff":
		return position == 0
	case "trunc", "date_format", "getfield":
		return position == 1
	case "named_struct":
		return position%2 == 0
	case "json_tuple":
		return position > 0
	}
	return false
}
