package metastore

// This file finds what a server can do of a scan's filters. The engine checks them all again, so a partition too many
// costs only time, and one too few is a wrong answer.

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/lazy"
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

// mostPatterns bounds the calls that one scan makes to match names.
const mostPatterns = 16

// namePatterns returns lists of values, of which each wanted partition matches one. An empty value matches any. A
// server finds the names that start with given values by an index, and reads all names for any other pattern.
func namePatterns(t *catalog.Table, filters []expr.Expr) (patterns [][]string) {
	choices := make([][]string, t.PartitionColumns)
	for _, filter := range filters {
		if c, ok := comparisonOf(t, filter); ok && c.operator == "=" {
			spelled := list.Map(c.values, spellings)
			if !slices.ContainsFunc(spelled, func(s []string) bool { return s == nil }) {
				choices[c.column] = slices.Concat(spelled...)
			}
		}
	}
	patterns = [][]string{nil}
	isIndexed, isNarrowed := true, false
	for _, values := range choices {
		if len(values) == 0 || len(patterns)*len(values) > mostPatterns || !isIndexed && len(values) > 1 {
			values, isIndexed = []string{""}, false
		} else {
			isNarrowed = true
		}
		var longer [][]string
		for _, leading := range patterns {
			for _, value := range values {
				longer = append(longer, append(slices.Clip(leading), value))
			}
		}
		patterns = longer
	}
	if !isNarrowed {
		return nil
	}
	return patterns
}

// plainValue is text that means itself, or more, in the regular expression that a server makes of a pattern.
var plainValue = lazy.Regexp(`^[-\w.]+$`)

// spellings returns the ways in which a partition may have a value, or nil if those cannot be matched. A number can
// have any count of leading zeros.
func spellings(value expr.Expr) (texts []string) {
	const secondsPerDay = 24 * 60 * 60
	switch day := time.Unix(value.Value.Low*secondsPerDay, 0).UTC(); {
	case value.Type.Kind == types.KindString && plainValue().MatchString(value.Value.Text):
		return []string{value.Value.Text}
	case value.Type.Kind == types.KindDate && day.Year() >= 1000 && day.Year() <= 9999:
		texts = list.Map([]string{"2006-01-02", "2006-01-2", "2006-1-02", "2006-1-2"}, day.Format)
	}
	return slices.Compact(slices.Sorted(slices.Values(texts)))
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
	case value.Type.IsIntegral() && operator == "=": // which Hive 4 compares as text, so that 01 is not 1
		return "(" + termText(column, ">=", value) + " and " + termText(column, "<=", value) + ")"
	case value.Type.IsIntegral():
		return column + " " + operator + " " + strconv.FormatInt(value.Value.Low, 10)
	case value.Type.Kind == types.KindString && operator == "=" && text != "" && !strings.ContainsAny(text, `"\`):
		return column + ` = "` + text + `"`
	}
	return ""
}
