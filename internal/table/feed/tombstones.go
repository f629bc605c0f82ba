package feed

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// checkTombstones refuses a key whose last record is a tombstone that follows no delete event. A merge skips
// tombstones, and would keep the row. The records have a partition, an offset, a key and a value, whose JSON is event.
func checkTombstones(engine Engine, records plan.Node, event expr.Expr, of Records) error {
	partition, offset, key, value := named("partition"), named("offset"), named("key"), named("value")
	tombstones := selecting(where(records, value.IsNull()), partition.As("its partition"), key.As("its key"))
	sameKey := partition.Eq(named("its partition")).And(key.Eq(named("its key")))
	buried := plan.Join{Type: plan.SemiJoin, Left: records, Right: tombstones, Condition: &sameKey}
	lastWhere := func(condition expr.Expr) expr.Expr {
		return expr.Max(expr.When(condition, offset).Otherwise(-1))
	}
	keys := plan.Select{Input: buried, GroupBy: []expr.Expr{partition, key}, Exprs: []expr.Expr{
		partition, expr.Min(offset).As("first"), expr.Max(offset).As("last"), lastWhere(value.IsNotNull()).As("event"),
		lastWhere(expr.Call("rlike", event.Cast(types.String), `"op"\s*:\s*"d"`)).As("delete"),
	}}
	starts := plan.Select{Input: records, GroupBy: []expr.Expr{partition}, Exprs: []expr.Expr{
		partition.As("its partition"), expr.Min(offset).As("start"),
	}}
	samePartition := partition.Eq(named("its partition"))
	keepsRow := named("event").Gt(named("delete"))
	if of.HasRows {
		isAlone := named("event").Lt(0)
		if of.Resumes { // the last merge may have ended between a delete and its tombstone
			isAlone = isAlone.And(named("first").Gt(named("start")))
		}
		keepsRow = keepsRow.Or(isAlone)
	}
	lone := where(plan.Join{Type: plan.InnerJoin, Left: keys, Right: starts, Condition: &samePartition},
		named("last").Gt(named("event")).And(keepsRow))
	found, err := engine.Collect(selecting(lone, expr.Min(expr.Call("struct", partition, named("last")))))
	if err != nil || len(found) == 0 || !found[0][0].Valid {
		return err
	}
	place := found[0][0].Items
	return fault.New(classInvalid, "the tombstone of partition %d at offset %d follows no delete event, so the table may "+
		"keep a row that is gone. If compaction has removed the event, TRUNCATE the table to load the topic again. "+
		"To go on all the same, set the option ignoreTombstones", place[0].Low, place[1].Low)
}
