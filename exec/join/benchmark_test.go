package join_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/keel/keel/frame"
)

func benchmarkQuery(b *testing.B, query string) {
	e, err := frame.NewEngine(frame.WithThreads(2))
	if err != nil {
		b.Fatal(err)
	}
	defer e.Close()
	b.ReportAllocs()
	for b.Loop() {
		if _, err := e.SQL(query).Count(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkConditions joins a million rows with a million, both in scattered order.
func BenchmarkConditions(b *testing.B) {
	const with = `WITH
		p AS (SELECT id * 7919 % 1000000 AS t, id % 3 AS k, nullif(id, id div 50 * 50) AS a, id * 3 AS b FROM range(1000000)),
		s AS (SELECT id * 104729 % 1000000 AS low, low + 2 AS high, id % 3 AS k, id + 1000000 AS a,
			nullif(id, id div 50 * 50) * 5 AS b FROM range(1000000)) SELECT 1 FROM p `
	for _, c := range [][2]string{
		{"between", "JOIN s ON t BETWEEN low AND high"},
		{"hot keys", "JOIN s ON p.k = s.k AND t >= low AND t < high"},
		{"strings", "JOIN s ON string(t + 1000000) BETWEEN string(low + 1000000) AND string(high + 1000000)"},
		{"semi", "SEMI JOIN s ON t < low"},
		{"or", "JOIN s ON t = low OR p.b = s.b"},
		{"not in", "WHERE (a, b) NOT IN (SELECT a, b FROM s)"},
	} {
		b.Run(c[0], func(b *testing.B) { benchmarkQuery(b, with+c[1]) })
	}
}

func BenchmarkManySmallJoins(b *testing.B) {
	var query strings.Builder
	query.WriteString("SELECT id FROM range(50)")
	for n := range 200 {
		fmt.Fprintf(&query, " LEFT JOIN (SELECT id AS k%d FROM range(50 + %[1]d)) ON id = k%[1]d", n)
	}
	benchmarkQuery(b, query.String())
}
