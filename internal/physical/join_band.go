package physical

import (
	"math"
	"time"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/types"
)

// A band join is often written as a difference, such as abs(a.t - b.t) <= 5 or datediff(a.day, b.day) < 7. An index
// needs each side's value alone, so the difference is solved for one of them: x - y <= c gives x <= y + c. The result
// only finds candidates, so it may be weaker than the condition, but must hold wherever that does.

// solveDifference returns conditions that follow from the comparison of a difference with a literal.
func solveDifference(operator string, difference, limit expr.Expr) []expr.Expr {
	isLess := operator[0] == '<'
	switch {
	case limit.Kind != expr.KindLiteral || !limit.Value.Valid || operator == "<=>":
		return nil
	case algebra.IsCall(difference, "abs") && isLess && len(difference.Args[0].Args) == 2:
		forward, backward := difference.Args[0], difference.Args[0]
		if isANSI(forward) && !isANSI(difference) {
			return nil // the size of the least integer would be negative
		}
		backward.Args = []expr.Expr{forward.Args[1], forward.Args[0]}
		return append(solveDifference(operator, forward, limit), solveDifference(operator, backward, limit)...)
	case !algebra.IsCall(difference, "-", "datediff", "date_diff") || len(difference.Args) != 2:
		return nil
	}
	x, y := difference.Args[0], difference.Args[1]
	sum := difference
	sum.Name, sum.Type, sum.Args = "+", y.Type, []expr.Expr{y, limit}
	switch {
	case !x.Type.Equal(y.Type):
	case difference.Name != "-":
		// Differences of days wrap around, though only millions of years from now.
		const far = 1 << 29
		isFar := func(e expr.Expr) expr.Expr {
			at := func(n int64) expr.Expr {
				return expr.Expr{Kind: expr.KindLiteral, Type: e.Type, Value: types.IntValue(n)}
			}
			return algebra.Test("or", algebra.Test("<", e, at(-far)), algebra.Test(">", e, at(far)))
		}
		return []expr.Expr{algebra.Test("or", isFar(x), isFar(y), isFar(limit), algebra.Test(operator, x, sum))}
	case isANSI(difference) && (x.Type.IsIntegral() || isEvenTime(x.Type, difference.Semantics.Zone)):
		// These fail rather than wrap around, and so are exact.
		return []expr.Expr{algebra.Test(operator, x, sum)}
	case x.Type.Kind == types.KindDouble && operator != "=" && math.Abs(limit.Value.Float()) < math.MaxFloat64:
		// The difference is rounded, so the limit moves out by one step. A NaN is over any limit.
		if isLess {
			sum.Args[1] = expr.Lit(math.Nextafter(limit.Value.Float(), math.Inf(1)))
			return []expr.Expr{algebra.Test("<=", x, sum)}
		}
		sum.Args[1] = expr.Lit(math.Nextafter(limit.Value.Float(), math.Inf(-1)))
		return []expr.Expr{algebra.Test("or", algebra.Test("isnan", y), algebra.Test(">=", x, sum))}
	}
	return nil
}

func isANSI(call expr.Expr) bool { return call.Semantics != nil && !call.Semantics.ANSIOff }

// isEvenTime reports whether a type tells the time by a clock that is never put forward or back.
func isEvenTime(t types.Type, zone *time.Location) bool {
	return t.Kind == types.KindDate || t.Kind == types.KindTimestampNTZ ||
		t.Kind == types.KindTimestamp && zone == time.UTC
}
