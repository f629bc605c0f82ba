package merge

import (
	"maps"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/table/feed"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
)

// connected opens a source that a connector serves, and returns any other as it is.
//
// A stream is read from the offsets of the version that the merge builds on, and the draft gets those at which the read
// ends. So the rows and the offsets change in one commit or not at all, and a merge that loses a race reads again from
// the winner's.
func (a *applying) connected(source plan.Node) (plan.Node, error) {
	var records feed.Records
	var end map[string]string
	if read, ok := source.(plan.Read); ok && a.table.Engine.Connect != nil {
		from := a.memories.Offsets
		if a.RestartOffsets {
			from = nil
		}
		if a.Format == table.Debezium {
			records.Options, read.Options = feed.SplitOptions(read.Options)
		}
		rows, reached, err := a.table.Engine.Connect(a.table.Job, read, from)
		if err != nil {
			return nil, err
		} else if rows != nil {
			records.Node, end = plan.Scan{Dataset: rows}, reached
		}
		records.HasRows = a.base.HasRows()
		for name := range end {
			records.Resumes = records.Resumes || from[name] != ""
		}
	}
	switch {
	case end == nil && a.RestartOffsets:
		return nil, fault.New("INVALID_PARAMETER_VALUE",
			"offsets can be restarted only for a feed that comes straight from a stream, such as a Kafka topic")
	case end != nil && (a.NewFiles || a.BatchID != ""):
		return nil, fault.New("INVALID_PARAMETER_VALUE",
			"the table keeps this feed's offsets, and takes each record once. It needs neither new files nor a batch ID")
	case records.Node == nil:
		return source, nil
	case end != nil:
		offsets := map[string]string{}
		maps.Copy(offsets, a.memories.Offsets)
		maps.Copy(offsets, end)
		a.memories.Offsets, records.Batch = offsets, a.draft.Number()
	}
	if a.Format == table.Debezium {
		return records, nil
	}
	return records.Node, nil
}

func (a *applying) movesOffsets() bool {
	return !maps.Equal(a.memories.Offsets, a.before.Offsets)
}
