package merge

import (
	"fmt"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
)

// rule is a condition on which a change is refused, and its whole feed with it.
type rule struct {
	broken         expr.Expr
	class, message string
}

// problem is the number of the first rule that a change breaks, or null.
var problem = plans.Named("problem")

const classRepeated = "INVALID_CHANGE_FEED.REPEATED_KEY"

func firstBroken(rules []rule) expr.Expr {
	var cases []expr.Expr
	for i, r := range rules {
		cases = append(cases, r.broken, expr.Lit(i))
	}
	return expr.Expr{Kind: expr.KindCall, Name: "case", Args: cases}
}

// rules leaves out those that this feed cannot break, since each costs time for every change.
func (j *judging) rules() (rules []rule) {
	if !j.isSimple {
		rules = j.tieRules()
	}
	if j.anyLate {
		rules = append(rules, j.sequenceRules()...)
	}
	rules = append(rules, j.omissionRules()...)
	if j.Upsert {
		return rules
	}
	isAbsent, opens := plans.FileNumber.IsNull(), fresh.And(previous.IsNull())
	return append(rules,
		rule{opens.And(op.Ne("I")).And(isAbsent), "INVALID_CHANGE_FEED.MISSING_KEY",
			"the feed updates or deletes keys that the table lacks (an upsert allows that)"},
		rule{opens.And(op.Eq("I")).And(expr.Not(isAbsent)), "INVALID_CHANGE_FEED.EXISTING_KEY",
			"the feed inserts keys that the table has (an upsert allows that)"})
}

// tieRules refuse a key's changes whose order is not known.
func (j *judging) tieRules() []rule {
	clash := "these keys come more than once in the feed, and no sequence column says which change is the last"
	if j.order != nil {
		clash = "these keys have different changes with the same sequence"
	}
	completesPair := predecessorOp.Eq("D").And(op.Eq("I"))
	rules := []rule{{isTied.And(expr.Not(completesPair.Or(isCopy))), classRepeated, clash}}
	if j.Format != "" { // a tool's delete and insert of one sequence always come in that order
		return rules
	}
	if j.Upsert {
		rules = append(rules, rule{op.Eq("I").And(previous.Eq("D")).And(isEarliest).And(plans.FileNumber.IsNull()),
			classRepeated,
			"the feed both deletes and inserts keys that the table lacks, and no sequence says which came last"})
	}
	// After an earlier delete, a delete and an insert of one sequence can only have come the other way round.
	return append(rules, rule{op.Eq("I").And(isTied).And(followsDeletes), classRepeated, clash})
}

// refuse returns the error for the changes that break a rule.
func (j *judging) refuse(r rule, changes plan.Node) error {
	about := map[string]expr.Expr{
		classOmitted: plans.Named("doubtful"), classUnavailable: expr.Call("array_join", unavailable, expr.Lit("`, `")),
	}
	if name, ok := about[r.class]; ok {
		first, err := j.table.Collect(plan.Limit{Input: plans.Select(changes, name), Count: 1})
		if err != nil {
			return err
		}
		changes = plans.Where(changes, name.Eq(expr.Lit(first[0][0].Text)))
		r.message = fmt.Sprintf(r.message, first[0][0].Text)
	}
	return j.table.RefuseKeys(j.Shape, changes, r.class, r.message)
}
