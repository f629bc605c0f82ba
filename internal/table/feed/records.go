package feed

import (
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/table/feed/debezium"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Records is a connector's rows, as the source of Debezium's events.
type Records struct {
	plan.Node
	// Options are the feed's own.
	Options map[string]string
	// Batch is positive if the table takes each record once, and is then greater than that of any earlier merge.
	Batch int64
	// Resumes is set if the table has taken the stream's earlier records, and HasRows unless it is empty.
	Resumes, HasRows bool
}

// SplitOptions parts the options of Debezium's feed from those of its reader.
func SplitOptions(options map[string]string) (own, others map[string]string) {
	own, others = map[string]string{}, map[string]string{}
	maps.Copy(others, options)
	for key, value := range options {
		isKey := func(name string) bool { return strings.EqualFold(name, key) }
		if isAvroOption(key) || slices.ContainsFunc(debezium.OptionNames, isKey) {
			own[key] = value
			delete(others, key)
		}
	}
	return own, others
}

func hasOffsets(schema types.Schema) bool {
	return !slices.ContainsFunc([]string{"partition", "offset"}, func(name string) bool {
		at := spelling.IndexOfField(schema, name)
		return at < 0 || !schema[at].Type.IsIntegral()
	})
}

// checkOffsetOrder refuses the changes that offsets cannot order, since they lie in different partitions.
func checkOffsetOrder(engine Engine, changes plan.Node, key []string) error {
	partition := named(SequenceColumn).GetField(debezium.PartitionField)
	isSpread := expr.Min(partition).Ne(expr.Max(partition))
	byKey := plan.Select{Input: changes, GroupBy: list.Map(key, named), Exprs: []expr.Expr{
		isSpread.As("spread"), expr.Min(partition).As("least"), expr.Max(partition).As("greatest"),
		expr.Call("bool_or", named(OpColumn).Eq(Truncate)).As("truncates"),
	}}
	found, err := engine.Collect(selecting(byKey, expr.Max(named("spread")),
		expr.Max(named("truncates")).And(expr.Min(named("least")).Ne(expr.Max(named("greatest"))))))
	if err != nil || len(found) == 0 || !found[0][0].Bool() && !found[0][1].Bool() {
		return err
	}
	return fault.New(classInvalid+".REPEATED_KEY", "the events have no position in their database's log, so only their "+
		"offsets order them, and a key's changes or a truncate lie in more than one partition. If partitions were "+
		"added, merge up to that time first, with the option endingTimestamp")
}
