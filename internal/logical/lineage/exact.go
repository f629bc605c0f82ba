package lineage

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Exact returns the plan of rows that are to be stored. Its scans ask for exact values of the columns whose times
// reach the result as times. One that is only compared, or is made a date or truncated on the way, may be rounded.
func Exact(root plan.Node) plan.Node {
	s := stored{}
	s.addAll(root)
	return s.mark(root)
}

// stored is the columns whose times reach the result.
type stored map[expr.ID]bool

func (s stored) addAll(node plan.Node) {
	for _, column := range node.Output() {
		s.add(column.Ref())
	}
}

func (s stored) add(e expr.Expr) {
	algebra.Fold(e, func(e expr.Expr, add func(expr.Expr) bool) bool {
		if !holdsTimes(e.Type) || algebra.IsCall(e, "date_trunc") {
			return false
		}
		if e.Kind == expr.KindColumn {
			s[e.ID] = true
		}
		for _, arg := range e.Args {
			add(arg)
		}
		return true
	})
}

func holdsTimes(t types.Type) bool {
	kinds := []types.Kind{
		types.KindTimestamp, types.KindTimestampNTZ, types.KindTime, types.KindDayTimeInterval, types.KindCalendarInterval,
	}
	return slices.ContainsFunc(kinds, t.Contains)
}

// mark goes from the top down, so that all uses of a column are seen before its scan.
func (s stored) mark(node plan.Node) plan.Node {
	if scan, ok := node.(plan.Scan); ok {
		scan.Exact = nil
		for i, column := range scan.Columns {
			if s[column.ID] {
				scan.Exact = append(scan.Exact, scan.Fields[i])
			}
		}
		return scan
	}
	if n, ok := node.(plan.Compute); ok { // its columns read each other
		for _, definition := range slices.Backward(n.Exprs) {
			if s[definition.ID] {
				s.add(definition)
			}
		}
		return algebra.MapInputs(node, s.mark)
	}
	defined, known := definitions(node)
	for id, values := range defined {
		if s[id] {
			for _, value := range values {
				s.add(value)
			}
		}
	}
	if !known { // it may store any column of its inputs
		for _, input := range node.Inputs() {
			s.addAll(input)
		}
	}
	return algebra.MapInputs(node, s.mark)
}
