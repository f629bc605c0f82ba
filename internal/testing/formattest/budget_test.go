package formattest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/internal/testing/testkit"
)

func tightEngine(t *testing.T, budget int64) *frame.Engine {
	return newEngine(t, frame.WithThreads(2), frame.WithMemoryLimit(budget))
}

func TestACopyOfManyColumnsKeepsWithinASmallBudget(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	const columns, rows = 600, 250
	want, expressions := make([][]any, rows), make([]string, columns)
	for c := range columns {
		expressions[c] = fmt.Sprintf([]string{
			"id + %d", "nullif(string((id + %d) %% 5), '0')", "array(id, %d)",
		}[c%3]+" AS c%[1]d", c)
		for id := range rows {
			want[id] = append(want[id], []any{id + c, fmt.Sprint((id + c) % 5), []any{id, c}}[c%3])
			if want[id][c] == "0" {
				want[id][c] = nil
			}
		}
	}
	query := fmt.Sprintf("SELECT %s FROM range(0, %d, 1, 1)", strings.Join(expressions, ", "), rows)
	roomy, tight := newEngine(t, frame.WithMemoryLimit(4<<30)), tightEngine(t, 12<<20)
	for _, format := range []string{"parquet", "orc", "arrow"} {
		t.Run(format, func(t *testing.T) {
			original, copied := t.TempDir(), t.TempDir()
			must(roomy.SQL(query).Write(t.Context(), original, frame.Format(format)))
			manifest := must(tight.Read(format, nil, original).Write(t.Context(), copied, frame.Format(format)))
			if files := manifest.Outputs[0].Files; len(files) != 1 {
				t.Errorf("the copy is %d files", len(files))
			}
			requireRows(t, roomy.Read(format, nil, copied), want)
			requireRows(t, tight.Read(format, nil, copied).Filter(tight.Expr("c0 BETWEEN 200 AND 202")), want[200:203])
		})
	}
}

// Each shape has some rows that together are larger than the budget, among many that are narrow.
func TestAFewWideRowsAreReadWithinASmallBudget(t *testing.T) {
	const rows, firstWide, wide, size = 20_000, 5000, 400, 64 << 10
	roomy, tight := newEngine(t, frame.WithMemoryLimit(4<<30)), tightEngine(t, 24<<20)
	for name, shape := range map[string]struct{ value, length string }{
		"distinct":     {"rpad(string(id), n, 'x')", "length(v)"},
		"few repeated": {"rpad(string(id % 3), n, 'x')", "length(v)"},
		"all repeated": {"rpad(string(id div 2), n, 'x')", "length(v)"},
		"lists":        {"array_repeat(id, int(n div 8))", "8 * size(v)"},
	} {
		query := fmt.Sprintf("SELECT id, %s AS v FROM (SELECT id, if(id BETWEEN %d AND %d, %d, 8) n FROM range(0, %d, 1, 1))",
			shape.value, firstWide, firstWide+wide-1, size, rows)
		for _, format := range []string{"parquet", "orc", "arrow"} {
			t.Run(name+" "+format, func(t *testing.T) {
				folder := t.TempDir()
				must(roomy.SQL(query).Write(t.Context(), folder, frame.Format(format)))
				read := tight.Read(format, nil, folder)
				requireRows(t, read.Select(tight.Expr("sum("+shape.length+")")), [][]any{{wide*size + (rows-wide)*8}})
				for record, err := range read.Batches(t.Context()) {
					batch := must(arrowconv.Import(must(arrowconv.ImportSchema(must(record, err).Schema())), record))
					isWide := func(id any) bool { return id.(int) >= firstWide && id.(int) < firstWide+wide }
					if n := len(list.Filter(testkit.GoValues(batch.Columns[0]), isWide)); n*size > 9<<20 {
						t.Fatalf("a batch has %d wide rows", n)
					}
				}
			})
		}
	}
}
