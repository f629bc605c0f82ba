package merge

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
)

// Stream is the dataset of a connector that can resume, when it is read from no table's offsets.
type Stream struct{ exec.Dataset }

// refusingStreams returns the table for a feed that is safe only with offsets, which a query over a stream has none of.
// With no sequence it would take old changes again. Debezium's has one, but would not see that records are lost.
func (t Table) refusingStreams() Table {
	guarded := t
	guarded.Engine.Analyze = func(job *exec.Job, root plan.Node) (plan.Node, error) {
		analyzed, err := t.Engine.Analyze(job, root)
		if err == nil && plans.Scans(analyzed, isStream) {
			return nil, fault.New("INVALID_CHANGE_FEED", "the feed is a view or a query over a stream, such as a Kafka "+
				"topic, so the table cannot keep its offsets, and changes could be repeated or lost. Merge straight from "+
				"the stream's URL, or give a plain feed a sequence column (--sequence-column)")
		}
		return analyzed, err
	}
	return guarded
}

func isStream(rows plan.Dataset) bool {
	_, ok := rows.(Stream)
	return ok
}
