package merge

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
)

// What a change knows of the other changes of its key. Its predecessor is the change before it, fresh or not.
var (
	predecessorOp = plans.Named("op before")
	// previous is the predecessor's op if that is fresh, and otherwise null.
	previous = plans.Named("previous")
	// isTied is true if the predecessor has the same sequence, and isCopy if it also has the same content.
	isTied, isCopy = plans.Named("tied"), plans.Named("copy")
	// isPaired is true from a delete on, for the changes of its sequence.
	isPaired = plans.Named("paired")
	// isEarliest is true if no change of the batch has a lower sequence.
	isEarliest = plans.Named("earliest")
	// followsDeletes is true if the two changes before are deletes, of which only the second has this one's sequence.
	followsDeletes = plans.Named("follows deletes")
)

// history is what a change can ask about the changes of its key, in their order.
type history struct {
	window expr.Window
	// isAlone is set if there are no others. The answers then need neither a shuffle nor a sort.
	isAlone bool
}

func (j *judging) history() history {
	// D sorts before I, so an old image comes before its new one.
	order := []expr.SortKey{sequence.Asc(), op.Asc()}
	return history{expr.Window{PartitionBy: j.Key.Columns(), OrderBy: order}, j.isSimple}
}

// earlier is a value in the change that lies so many back, or null.
func (h history) earlier(value expr.Expr, by int) expr.Expr {
	if h.isAlone {
		return expr.When(expr.Lit(false), value)
	}
	return expr.Lag(value, by).Over(h.window)
}

func (h history) first(value expr.Expr) expr.Expr {
	if h.isAlone {
		return value
	}
	return expr.First(value).Over(h.window)
}

// latest is the last value so far that is not null.
func (h history) latest(value expr.Expr) expr.Expr {
	if h.isAlone {
		return value
	}
	return expr.Call("last", value, true).Over(h.window)
}

func (h history) ends() expr.Expr {
	if h.isAlone {
		return expr.Lit(true)
	}
	return expr.Lead(op, 1).Over(h.window).IsNull()
}

func (j *judging) withHistory(rows plan.Node) plan.Node {
	h := j.history()
	before := h.earlier(op, 1)
	columns := slices.Concat([]expr.Expr{plans.All, h.ends().As("last"), before.As("op before")}, j.winners())
	if j.order == nil {
		return plans.Select(rows, append(columns,
			before.As("previous"), before.IsNotNull().As("tied"), expr.Lit(false).As("copy"), before.Eq("D").As("paired"),
			expr.Lit(true).As("earliest"), expr.Lit(false).As("follows deletes"))...)
	}
	return plans.Select(rows, append(columns,
		expr.When(h.earlier(fresh, 1), before).As("previous"),
		h.earlier(sequence, 1).EqNullSafe(sequence).As("tied"),
		before.Eq(op).And(op.Eq("D").Or(h.earlier(plans.RowHash, 1).Eq(plans.RowHash))).As("copy"),
		h.latest(expr.When(op.Eq("D"), sequence)).EqNullSafe(sequence).As("paired"),
		h.first(sequence).Eq(sequence).As("earliest"),
		before.Eq("D").And(h.earlier(op, 2).Eq("D")).And(h.earlier(sequence, 2).Ne(sequence)).As("follows deletes"))...)
}
