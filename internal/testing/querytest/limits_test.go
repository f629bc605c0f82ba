package querytest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/frame"
)

func newEngine(t *testing.T, options ...frame.Option) *frame.Engine {
	t.Helper()
	engine, err := frame.NewEngine(options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = engine.Close() })
	return engine
}

// numbered joins n copies of a format, each given its number from 0.
func numbered(n int, format, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, separator)
}

func TestGeneratedSQLRuns(t *testing.T) {
	nested := func(open, inner, shut string, n int) string {
		return strings.Repeat(open, n) + inner + strings.Repeat(shut, n)
	}
	if testing.Short() {
		t.Skip("the statements take seconds")
	}
	engine := newEngine(t)
	for name, c := range map[string]struct{ sql, answer string }{
		"IN list": {
			"SELECT count(*) FROM range(99990, 100010) WHERE id IN (" + numbered(100_000, "%d", ",") + ")", "10",
		},
		"IN list of text": {
			"SELECT count(*) FROM range(99990, 100010) WHERE string(id) NOT IN (" + numbered(100_000, "'%d'", ",") + ")", "10",
		},
		"UNION ALL": {"SELECT sum(n) FROM (" + numbered(1000, "SELECT %d AS n", " UNION ALL ") + ")", "499500"},
		"UNION":     {"SELECT count(*) FROM (" + numbered(1000, "SELECT %d %% 7 AS n", " UNION ") + ")", "7"},
		"CASE": {
			"SELECT sum(CASE " + numbered(2000, "WHEN id = %[1]d THEN %[1]d", " ") + " END) FROM range(1998, 2002)", "3997",
		},
		"OR chain":        {"SELECT count(*) FROM range(4990, 5010) WHERE " + numbered(5000, "id = %d", " OR "), "10"},
		"deep sum":        {"SELECT " + nested("(1 + ", "id", ")", 1000) + " FROM range(1)", "1000"},
		"deep subqueries": {nested("SELECT id + 1 AS id FROM (", "SELECT id FROM range(1)", ")", 500), "500"},
		"too deep":        {"SELECT " + nested("abs(", "1", ")", 100_000), "! FAILED_TO_PARSE_TOO_COMPLEX"},
	} {
		answer := []string{"? bigint", c.answer}
		if c.answer[0] == '!' {
			answer = slices.Delete(answer, 0, 1)
		}
		if problem := check(t, engine, queryCase{sql: c.sql, answer: answer}); problem != "" {
			t.Errorf("%s: %.300s", name, problem)
		}
	}
}
