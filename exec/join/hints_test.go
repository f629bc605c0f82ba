package join_test

import (
	"slices"
	"strings"
	"testing"
)

func TestNamedHotKeysAreTheOnesSalted(t *testing.T) {
	const onText = facts + " JOIN " + dimension + " ON concat('k', f.k) = concat('k', d.k)"
	for _, c := range []struct{ hint, from, salted, warning string }{
		{"SKEW('f', 'k', (1))", innerJoin, "1", ""},
		{"SKEW(f, f.K, 1)", innerJoin, "1", ""},
		{"SKEW(f, 1)", innerJoin, "1", ""},
		{"SKEW(f, 'k1')", onText, "k1", ""},
		{"SKEW(f, ('k1', 'k2'))", onText, "k1", ""},
		{"SKEW(f, 'k1', 'k2')", onText, "k1", ""},
		{"SKEW(f, ((1, 2)))", innerJoin + " AND f.k + 1 = d.k + 1", "(1, 2)", ""},
		{"SKEW(f, 'k')", innerJoin, "0 1", ""},
		{"SKEW(f, kay, 1)", innerJoin, "0 1", "no column `kay`"},
		{"SKEW(f, 'kay')", innerJoin, "0 1", "'kay' is no value of k, which is bigint"},
		{"SKEW(f, DATE '2020-01-01')", innerJoin, "0 1", "is no value of k"},
		{"SKEW(f, ((0, 1), (2, 3)))", innerJoin, "0 1", "each needs 1 value"},
	} {
		r := count(t, start(t, skewJoin, "false"), c.hint, c.from, innerRows)
		var salted []string
		for _, key := range r.HotKeys {
			if key.Salts > 1 {
				salted = append(salted, key.Key)
			}
		}
		warned := strings.Join(r.warnings, "")
		wantWarnings := min(len(c.warning), 1)
		if strings.Join(salted, " ") != c.salted || !strings.Contains(warned, c.warning) || len(r.warnings) != wantWarnings {
			t.Errorf("%s salted %s and warned %q, want %s and %q", c.hint, salted, r.warnings, c.salted, c.warning)
		}
	}
}

func TestAHintIsFollowedOrSaysWhyNot(t *testing.T) {
	const merged, unhinted = "sort-merge", "broadcast"
	for _, c := range []struct {
		query, strategies, warning string
		rows                       int64
	}{
		{"SELECT * FROM a WHERE id IN (SELECT /*+ MERGE(b) */ id FROM b)", merged, "", 10},
		{"SELECT * FROM a WHERE NOT EXISTS (SELECT /*+ MERGE(b) */ 1 FROM b WHERE a.id = b.id)", merged, "", 990},
		{"SELECT * FROM a WHERE id = (SELECT /*+ MERGE(b) */ max(id) FROM b WHERE a.id = b.id)", merged, "", 10},
		{"SELECT /*+ MERGE(a) */ id FROM a EXCEPT SELECT id FROM b", merged, "", 990},
		{"SELECT /*+ MERGE(r) */ * FROM a JOIN range(5) r ON a.id = r.id", merged, "", 5},
		// As written, a and c would have no equality.
		{"SELECT /*+ MERGE(c) */ * FROM a, a c, b WHERE a.id = b.id AND c.id = b.id + 1", unhinted + " " + merged, "", 10},
		{"SELECT /*+ MERGE(b) */ * FROM a, a c, b WHERE a.id = b.id AND c.id = b.id + 1", unhinted + " " + merged, "", 10},

		{"SELECT /*+ MERGE(b) */ * FROM a JOIN b ON a.id < b.id", "nested-loop", "no equality", 45},
		{"SELECT /*+ MERGE(a) */ * FROM a WHERE id IN (SELECT id FROM b)", unhinted, "hint the subquery", 10},
		{"SELECT /*+ MERGE */ * FROM a JOIN b USING (id)", unhinted, "no side of a join", 10},
		{"SELECT /*+ MERGE(b), BROADCAST(b) */ * FROM a JOIN b USING (id)", merged, "BROADCAST(b) is ignored", 10},
	} {
		e := start(t)
		with := "WITH a AS (SELECT id FROM range(1000)), b AS (SELECT id FROM range(10)) "
		rows, err := e.SQL(with + c.query).Count(t.Context())
		var strategies, warnings []string
		for _, event := range e.events {
			for _, join := range event.Joins {
				strategies = append(strategies, join.Strategy)
			}
			if event.Event == "warning" {
				warnings = append(warnings, event.Message)
			}
		}
		slices.Sort(strategies)
		if err != nil || rows != c.rows || strings.Join(strategies, " ") != c.strategies {
			t.Errorf("%s: %s gave %d rows and error %v, want %s and %d", c.query, strategies, rows, err, c.strategies, c.rows)
		}
		if len(warnings) != min(len(c.warning), 1) || !strings.Contains(strings.Join(warnings, ""), c.warning) {
			t.Errorf("%s: got warnings %q, want %q", c.query, warnings, c.warning)
		}
	}
}
