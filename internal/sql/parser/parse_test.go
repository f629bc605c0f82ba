package parser

import (
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

func TestOperatorsBindAsInSpark(t *testing.T) {
	for text, want := range map[string]string{
		"a + b * c - d":                 "((a + (b * c)) - d)",
		"a | b ^ c & d + e":             "(a | (b ^ (c & (d + e))))",
		"NOT a = b AND c OR d":          "(((NOT (a = b)) AND c) OR d)",
		"a = b IS NULL":                 "((a = b) IS NULL)",
		"a NOT BETWEEN b AND c AND d":   "((NOT ((a >= b) AND (a <= c))) AND d)",
		"a || b || c":                   "concat(a, b, c)",
		"- a.b":                         "(- a.b)",
		"a IS DISTINCT FROM b":          "(NOT (a <=> b))",
		"CASE a WHEN b THEN c END":      "CASE WHEN (a = b) THEN c END",
		"a::array<array<int>>":          "CAST(a AS ARRAY<ARRAY<INT>>)",
		"trim(LEADING a FROM b)":        "ltrim(a, b)",
		"substring(a FROM b FOR c) end": "substring(a, b, c) AS end",
		"datediff(day, b)":              "datediff(day, b)",
		"a /* x /* y */ */ -- z\n + 1a": "(a + 1a)",
	} {
		if e, err := ParseExpr(text, Env{}); err != nil || e.String() != want {
			t.Errorf("%s: got %s, %v; want %s", text, e, err, want)
		}
	}
}

func TestLiterals(t *testing.T) {
	for text, want := range map[string]expr.Expr{
		"-2147483648":          literalOf(types.Int, types.IntValue(-2147483648)),
		"2147483648":           literalOf(types.Long, types.IntValue(2147483648)),
		"-128y":                literalOf(types.Byte, types.IntValue(-128)),
		"0.050":                literalOf(types.Decimal(3, 3), types.IntValue(50)),
		"1.5e2BD":              literalOf(types.Decimal(3, 0), types.IntValue(150)),
		"1e-1":                 literalOf(types.Double, types.FloatValue(0.1)),
		"x'abc'":               literalOf(types.Binary, types.TextValue("\x0a\xbc")),
		`'a\n\%\q' "b" r'\n'`:  expr.Lit("a\n\\%qb\\n"),
		`'\uD83D\uDE00\101'''`: expr.Lit("😀A'"),
	} {
		if e, err := ParseExpr(text, Env{}); err != nil || !e.SameAs(want) {
			t.Errorf("%s: got %+v, %v; want %+v", text, e.Value, err, want.Value)
		}
	}
}

func TestErrorsGiveClassAndPlace(t *testing.T) {
	for _, c := range []struct{ text, class, place string }{
		{"SELEC 1", "PARSE_SYNTAX_ERROR", "line 1, column 1"},
		{"SELECT 'é',\n  (1 + FROM t", "PARSE_SYNTAX_ERROR", "line 2, column 8"},
		{"SELECT 'é', 'open", "PARSE_SYNTAX_ERROR", "line 1, column 13"},
		{"SELECT a, FROM t WHERE b", "TRAILING_COMMA_IN_SELECT", "line 1, column 9"},
		{"SELECT 1 /* open", "UNCLOSED_BRACKETED_COMMENT", "line 1, column 10"},
		{"SELECT 128Y", "INVALID_NUMERIC_LITERAL_RANGE", "line 1, column 8"},
		{"SELECT :x", "UNBOUND_SQL_PARAMETER", "line 1, column 8"},
		{"OPTIMIZE t ZORDER BY a", "UNSUPPORTED_FEATURE", "line 1, column 12"},
	} {
		_, err := Parse(Whole(c.text), Env{})
		if !fault.HasClass(err, c.class) || !strings.Contains(err.Error(), c.place) {
			t.Errorf("%s: got %v; want %s at %s", c.text, err, c.class, c.place)
		}
	}
}

func TestSplitHeedsQuotesAndComments(t *testing.T) {
	sources := Split("\uFEFF-- a; b\r\nSELECT ';', `;` /* ; */;;\n  SET a=b -- c\n;/* end */")
	want := []Source{{"SELECT ';', `;`", expr.Origin{Line: 2, Column: 1}}, {"SET a=b", expr.Origin{Line: 3, Column: 3}}}
	if len(sources) != 2 || sources[0] != want[0] || sources[1] != want[1] {
		t.Errorf("got %+v, want %+v", sources, want)
	}
}

func TestLimits(t *testing.T) {
	nested := func(open, inner, shut string, n int) string {
		return "SELECT " + strings.Repeat(open, n) + inner + strings.Repeat(shut, n)
	}
	for name, c := range map[string]struct{ text, class string }{
		"long IN list":   {"SELECT 1 IN (" + strings.Repeat("1, ", 100_000) + "1)", ""},
		"long OR chain":  {nested("a OR ", "a", "", 50_000), ""},
		"deep":           {nested("(", "1", ")", 1_000), ""},
		"too deep":       {nested("(", "1", ")", 100_000), "FAILED_TO_PARSE_TOO_COMPLEX"},
		"too many signs": {nested("- ", "a", "", 100_000), "FAILED_TO_PARSE_TOO_COMPLEX"},
		"too long a sum": {nested("a + ", "a", "", 100_000), "FAILED_TO_PARSE_TOO_COMPLEX"},
		"doubling":       {nested("(", "a", " BETWEEN 1 AND 2)", 60), ""},
	} {
		if _, err := Parse(Whole(c.text), Env{}); (err != nil || c.class != "") && !fault.HasClass(err, c.class) {
			t.Errorf("%s: got %v, want class %q", name, err, c.class)
		}
	}
}

func TestUnionsAreFlat(t *testing.T) {
	statement, err := Parse(Whole(strings.Repeat("SELECT 1 UNION ALL ", 4_999)+"SELECT 1"), Env{})
	if err != nil {
		t.Fatal(err)
	}
	if parts := len(statement.(Query).Plan.(plan.Union).Parts); parts != 5_000 {
		t.Errorf("got %d parts", parts)
	}
}

func TestSplitKeepsABlockWhole(t *testing.T) {
	for _, statements := range [][]string{
		{"BEGIN END", "SELECT 1 AS begin", "BEGIN", "END", "BEGIN TRANSACTION", "COMMIT"},
		{"SELECT 0", "begin SELECT ';' AS end; a: BEGIN BEGIN END; END a; end", "SELECT 2"},
		{"BEGIN IF CASE WHEN a THEN begin END THEN BEGIN SELECT 1; END; ELSE BEGIN END; END IF; END", "SELECT 2"},
		{"BEGIN WHILE t.do DO BEGIN SELECT CASE WHEN a THEN begin END; END; END WHILE; END", "SELECT 2"},
		{"BEGIN REPEAT BEGIN END; UNTIL a END REPEAT; CASE a WHEN 1 THEN BEGIN END; END CASE; END", "SELECT 2"},
		{"BEGIN DECLARE EXIT HANDLER FOR SQLSTATE '22012', A.B BEGIN SELECT 1; END; SELEC ${x}; END", "SELECT 2"},
		{"SELECT 0", "BEGIN SELECT 1; SELECT 'which is never closed'"},
	} {
		script := strings.Join(statements, ";\n")
		var got []string
		for _, source := range Split(script) {
			got = append(got, source.Text)
		}
		if !slices.Equal(got, statements) {
			t.Errorf("%s\nis split as %q", script, got)
		}
	}
}
