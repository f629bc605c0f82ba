package optimizer

import (
	"strings"
	"testing"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

func TestEstimatesOfEvenlySpreadValues(t *testing.T) {
	for query, want := range map[string]int64{
		"SELECT * FROM sales":                                  1_000_000,
		"SELECT * FROM sales WHERE shop = 7":                   10_000,
		"SELECT * FROM sales JOIN items USING (item)":          1_000_000,
		"SELECT * FROM t, u":                                   100_000,
		"SELECT shop, count(*) FROM sales GROUP BY shop":       100,
		"SELECT count(*) FROM sales":                           1,
		"SELECT * FROM t LIMIT 20 OFFSET 990":                  10,
		"SELECT a FROM t UNION ALL SELECT x FROM u":            1100,
		"SELECT rank() OVER (ORDER BY a) FROM t":               1000,
		"SELECT * FROM range(10, 0, -2)":                       5,
		"SELECT * FROM t WHERE false":                          0,
		"SELECT 1 FROM " + strings.Repeat("sales, ", 70) + "t": largestGuess,
	} {
		root, o := optimized(t, query)
		if rows, _ := o.NewEstimator().Estimate(root); rows != want {
			t.Errorf("%s: %d rows, want %d", query, rows, want)
		}
	}
}

// foreign is a step that the optimizer does not know, with a column of its own.
type foreign struct {
	plan.Node
	added expr.Column
}

func (f foreign) Inputs() []plan.Node   { return []plan.Node{f.Node} }
func (f foreign) Output() []expr.Column { return append(f.Node.Output(), f.added) }

func TestEstimatesPassThroughSharedAndUnknownSteps(t *testing.T) {
	root, o := optimized(t, "SELECT a FROM t")
	if rows, bytes := o.NewEstimator().Estimate(plan.Shared{Input: root, Number: 1}); rows != 1000 || bytes != 8000 {
		t.Errorf("a shared scan has %d rows in %d bytes, want 1000 in 8000", rows, bytes)
	}
	added := expr.Column{ID: 100, Type: root.Output()[0].Type}
	if rows, bytes := o.NewEstimator().Estimate(foreign{root, added}); rows != 1000 || bytes != 16000 {
		t.Errorf("an unknown step has %d rows in %d bytes, want 1000 in 16000", rows, bytes)
	}
}

// halving is statistics by which any filter skips half of a table.
type halving struct{}

func (halving) Measure(scan plan.Scan) *plan.ScanEstimate {
	measured := tables.Measure(scan)
	if len(scan.Filters) > 0 {
		measured.Unskipped /= 2
	}
	return measured
}

func TestAScanIsEstimatedWithoutTheRowsThatItSkips(t *testing.T) {
	filter, o := optimized(t, "SELECT * FROM t WHERE b = 1")
	o.Statistics = halving{}
	scanned, _ := o.NewEstimator().Estimate(filter.Inputs()[0])
	passed, _ := o.NewEstimator().Estimate(filter)
	if scanned != 500 || passed != 100 {
		t.Errorf("%d rows are scanned and %d pass, want 500 and 100", scanned, passed)
	}
}

func TestEveryStepHasAnEstimate(t *testing.T) {
	for _, name := range ruleNames(t) {
		for _, c := range casesOf(t, name) {
			root, o := optimized(t, c.sql())
			algebra.Walk(root, func(node plan.Node) {
				// The largest tables, paired row by row, give no more.
				if rows, bytes := o.NewEstimator().Estimate(node); rows < 0 || rows > 1e12 || bytes < 0 {
					t.Errorf("%s: %s has %d rows in %d bytes", c.sql(), node, rows, bytes)
				}
			})
		}
	}
}
