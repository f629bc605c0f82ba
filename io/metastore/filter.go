package metastore

// This file finds what a server can do of a scan's filters. The engine checks them all again, so a partition too many
// costs only time, and one too few is a wrong answer.

import (
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/types"
)

// comparison is a partition column that is compared with literals: with one, or for "=" with any of several.
type comparison struct {
	column   int
	operator string
	values   []expr.Expr
}

var mirrored = map[string]string{"=": "=", "==": "=", "in": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

func comparisonOf(t *catalog.Table, e expr.Expr) (c comparison, ok bool) {
	if e.Kind != expr.KindCall || mirrored[e.Name] == "" || len(e.Args) < 2 {
		return c, false
	}
	subject := e.Args[0]
	c.operator, c.values = mirrored[mirrored[e.Name]], e.Args[1:]
	if e.Name != "in" && subject.Kind == expr.KindLiteral {
		subject, c.operator, c.values = e.Args[1], mirrored[e.Name], e.Args[:1]
	}
	c.column = slices.IndexFunc(partitionColumns(t), func(own catalog.Column) bool { return own.Name == subject.Name })
	isOther := func(value expr.Expr) bool {
		return value.Kind != expr.KindLiteral || !value.Value.Valid || !value.Type.Equal(subject.Type)
	}
	if subject.Kind != expr.KindColumn || c.column < 0 || slices.ContainsFunc(c.values, isOther) {
		return c, false
	}
	declared, err := parser.ParseColumnType(partitionColumns(t)[c.column].Type)
	return c, err == nil && !declared.Padded
}

// namedKeys returns the only keys that can pass, if the filters give each column a few values that have one spelling.
// The server finds those by an index, where a filter has it read the values of all partitions.
func namedKeys(t *catalog.Table, filters []expr.Expr) (keys []string, ok bool) {
	values := make([][]expr.Expr, t.PartitionColumns)
	for _, filter := range filters {
		if c, ok := comparisonOf(t, filter); ok && c.operator == "=" && c.values[0].Type.Kind == types.KindString {
			values[c.column] = c.values
		}
	}
	combinations := [][]string{nil}
	for _, choices := range values {
		if len(choices) == 0 || len(combinations)*len(choices) > partitionsAtOnce {
			return nil, false
		}
		var longer [][]string
		for _, leading := range combinations {
			for _, choice := range choices {
				longer = append(longer, append(slices.Clip(leading), choice.Value.Text))
			}
		}
		combinations = longer
	}
	keys = list.Map(combinations, func(texts []string) string { return keyOf(t, texts) })
	return slices.Compact(slices.Sorted(slices.Values(keys))), true
}

// mostTerms keeps a filter from overflowing the stack of the server's parser.
const mostTerms = 100

// filterText returns a filter in the server's language that all wanted partitions pass, or "".
func filterText(t *catalog.Table, filters []expr.Expr) string {
	terms := list.Filter(list.Map(filters, func(e expr.Expr) string { return conditionText(t, e) }), isGiven)
	text := strings.Join(terms, " and ")
	if strings.Count(text, " and ")+strings.Count(text, " or ") > mostTerms {
		return ""
	}
	return text
}

func isGiven(text string) bool { return text != "" }

func conditionText(t *catalog.Table, e expr.Expr) string {
	if e.Kind == expr.KindCall && e.Name == "and" {
		return filterText(t, e.Args)
	}
	var choices []string
	if e.Kind == expr.KindCall && e.Name == "or" {
		choices = list.Map(e.Args, func(arg expr.Expr) string { return conditionText(t, arg) })
	} else if c, ok := comparisonOf(t, e); ok {
		choices = list.Map(c.values, func(value expr.Expr) string {
			return termText(strings.ToLower(partitionColumns(t)[c.column].Name), c.operator, value)
		})
	}
	if len(choices) == 0 || slices.Contains(choices, "") {
		return ""
	}
	return "(" + strings.Join(choices, " or ") + ")"
}

// termText leaves the order of text to the engine, since the server's database may sort it by a collation. It leaves
// dates there too, which some servers compare as text, however a partition spells them.
func termText(column, operator string, value expr.Expr) string {
	switch text := value.Value.Text; {
	case !hiveFieldName().MatchString(column):
	case value.Type.IsIntegral():
		return column + " " + operator + " " + strconv.FormatInt(value.Value.Low, 10)
	case value.Type.Kind == types.KindString && operator == "=" && text != "" && !strings.ContainsAny(text, `"\`):
		return column + ` = "` + text + `"`
	}
	return ""
}
