package optimizer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// measureScans reads the metadata of each scan beneath a join once, for all estimates that follow.
func (o *optimizer) measureScans(root plan.Node) plan.Node {
	if _, ok := root.(plan.Join); !ok {
		return algebra.MapInputs(root, o.measureScans)
	}
	return plan.Rewrite(root, func(node plan.Node) plan.Node {
		if n, ok := node.(plan.Scan); ok {
			n.Estimate = o.measure(n)
			return n
		}
		return node
	})
}

func (o Optimizer) measure(n plan.Scan) *plan.ScanEstimate {
	if n.Estimate != nil {
		return n.Estimate
	}
	if measured := o.Statistics.Measure(n); measured != nil {
		return measured
	}
	return &plan.ScanEstimate{Rows: unknownRows, Unskipped: unknownRows}
}

// remembered is statistics that measure a scan only once, however many ways its plan is optimized.
type remembered struct {
	Statistics
	scans []plan.Scan
}

func (r *remembered) Measure(scan plan.Scan) *plan.ScanEstimate {
	// A column's ID names its scan, so only scans with no columns cannot be told apart.
	i := slices.IndexFunc(r.scans, func(known plan.Scan) bool {
		return len(scan.Columns) > 0 && algebra.SameColumns(known.Columns, scan.Columns) &&
			slices.EqualFunc(known.Filters, scan.Filters, expr.Expr.SameAs)
	})
	if i >= 0 {
		return r.scans[i].Estimate
	}
	scan.Estimate = r.Statistics.Measure(scan)
	r.scans = append(r.scans, scan)
	return scan.Estimate
}

// UseCounts puts what ANALYZE TABLE counted in the place of guesses.
func UseCounts(m *plan.ScanEstimate, n plan.Scan, statistics logical.Statistics) {
	if m.Rows > 0 {
		scale := float64(statistics.Rows) / float64(m.Rows)
		m.Rows = statistics.Rows
		m.Unskipped = int64(float64(m.Unskipped) * scale)
		m.Bytes = int64(float64(m.Bytes) * scale)
	}
	for i, column := range n.Columns {
		if counted, ok := statistics.Columns[n.Fields[i]]; ok {
			least, hasLeast := numberOf(expr.Expr{Type: column.Type, Value: counted.Min})
			most, hasMost := numberOf(expr.Expr{Type: column.Type, Value: counted.Max})
			m.Profiles[column.ID] = plan.Profile{
				Distinct: float64(counted.Distinct), Least: least, Most: most, HasRange: hasLeast && hasMost,
			}
		}
	}
}

// scan describes all rows of a dataset, whatever the scan may skip.
func (x estimator) scan(n plan.Scan) estimate {
	m := x.measure(n)
	e := unrelated(float64(m.Rows), n.Columns)
	if m.Bytes > 0 {
		e = e.weighing(float64(m.Bytes))
	}
	for _, column := range n.Columns {
		p, known := e.columns[column.ID], m.Profiles[column.ID]
		if known.HasRange {
			p.least, p.most = known.Least, known.Most
		}
		isDiscrete := column.Type.IsIntegral() || column.Type.Kind == types.KindDate
		if span := known.Most - known.Least + 1; known.HasRange && isDiscrete && span <= e.rows {
			p.domain, p.measured = span, true
		}
		if known.Distinct > 0 {
			p.domain, p.measured = min(p.domain, known.Distinct), true
		}
		p.distinct = p.domain
		e.columns[column.ID] = p
	}
	return e
}
