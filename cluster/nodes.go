package cluster

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"slices"
	"sync"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/physical"
	"github.com/keel/keel/internal/portable"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// The nodes of this file stand in a stage's plan for what differs from task to task. Each task replaces them.

// leaf has the methods that all nodes without inputs share.
type leaf struct{}

func (leaf) Inputs() []plan.Node { return nil }

// feed is the rows that an exchange has for the task.
type feed struct {
	leaf
	Label   string
	Port    int
	Columns []expr.Column
	// Partitions is their number, or 0 if the task is to see its rows as one.
	Partitions int
	// ID, if set, is a last column that tells the rows apart.
	ID *expr.Column
}

func (f feed) WithInputs(...plan.Node) plan.Node { return f }
func (f feed) String() string                    { return f.Label }

func (f feed) Output() []expr.Column {
	if f.ID == nil {
		return f.Columns
	}
	return append(slices.Clip(f.Columns), *f.ID)
}

// shipped is a scan that wrote itself as bytes.
type shipped struct {
	leaf
	Label       string
	Columns     []expr.Column
	Receiver    string
	Data        []byte
	Partitions  int
	Rows, Bytes int64
}

func (s shipped) WithInputs(...plan.Node) plan.Node { return s }
func (s shipped) Output() []expr.Column             { return s.Columns }
func (s shipped) String() string                    { return s.Label }

// arrived is a shipped scan as a dataset that is always scanned whole.
type arrived struct {
	shipped
	source exec.Source
}

func (a *arrived) Schema() types.Schema { return plan.SchemaOf(a.Columns) }

func (a *arrived) Scan(*exec.Job, plan.ScanRequest) (exec.Scan, error) {
	return exec.Scan{Source: a.source, Partitions: a.Partitions, Rows: a.Rows, Bytes: a.Bytes}, nil
}

// renumbered gives the partitions of its input other numbers, of which there are Count, or drops them.
type renumbered struct {
	Input plan.Node
	Count int
	// One of these is set. Shares has the first partition of each task, which drops the others, and then their number.
	Shares, Numbers []int
	// PerTask makes all rows one partition with the task's number. Offset is added to that, or else to the old number.
	PerTask bool
	Offset  int
}

func (r renumbered) Inputs() []plan.Node   { return []plan.Node{r.Input} }
func (r renumbered) Output() []expr.Column { return r.Input.Output() }
func (r renumbered) String() string        { return "" }

func (r renumbered) WithInputs(inputs ...plan.Node) plan.Node {
	r.Input = inputs[0]
	return r
}

func (r renumbered) forTask(task int) plan.Node {
	return physical.Arranged{Input: r.Input, Count: r.Count, Number: func(partition int) int {
		switch {
		case r.Shares != nil && (partition < r.Shares[task] || partition >= r.Shares[task+1]):
			return -1
		case r.Numbers != nil:
			return r.Numbers[partition]
		case r.PerTask:
			return r.Offset + task
		}
		return r.Offset + partition
	}}
}

// draw spells a stage's plan, without the steps that only number partitions.
func draw(root plan.Node) string {
	return plan.Format(plan.Rewrite(root, func(node plan.Node) plan.Node {
		if r, ok := node.(renumbered); ok {
			return r.Input
		}
		return node
	}))
}

var registerTypes = sync.OnceFunc(func() {
	portable.RegisterDeclared(feed{}, shipped{}, renumbered{}, divert{}, physical.Partial{}, physical.Final{},
		plan.Range{}, plan.Values{}, plan.Project{}, plan.Filter{}, plan.Expand{}, plan.Generate{}, plan.Limit{}, plan.Join{},
		plan.Aggregate{}, plan.Sort{}, plan.Window{})
})

func encode(value any) ([]byte, error) {
	registerTypes()
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(value)
	return out.Bytes(), err
}

func decode(data []byte, into any) error {
	registerTypes()
	return gob.NewDecoder(bytes.NewReader(data)).Decode(into)
}

func errNotShipped(step fmt.Stringer, cause error) error {
	return fault.New("CANNOT_RUN_ON_CLUSTER", "the step %q cannot run on the cluster: %w", step, cause)
}
