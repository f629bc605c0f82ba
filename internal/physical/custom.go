package physical

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/custom"
	"github.com/keel/keel/exec/operator"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/physical/usercode"
	"github.com/keel/keel/plan"
)

// custom plans a user's own step.
func (p *planner) custom(n usercode.Step) (stream, error) {
	if n.Kind == usercode.Source {
		return p.customSource(n)
	}
	others, err := p.storeInputs(n, 1)
	if err != nil {
		return stream{}, err
	}
	s, err := p.streamFirstInput(n)
	if err != nil {
		return s, err
	}
	if n.Kind == usercode.Sink {
		return p.customSink(n, s)
	}
	applied := s.through(n.String(), customOperatorStep{alone(n), others.sorts})
	applied.root.Reads, applied.root.earlier = others.rows, others.earlier
	applied.traits |= stateful
	if n.KeepsOrder {
		applied.order = s.order
	}
	return applied.giving(n.Output()), nil
}

func (p *planner) streamFirstInput(n usercode.Step) (stream, error) {
	s, err := p.plan(n.From[0])
	if err != nil {
		return s, err
	}
	asked := n.Needs[0]
	s, err = p.provide(s, needs{grouped: len(asked.GroupBy) > 0, groups: asked.GroupBy, order: asked.OrderBy,
		inSequence: asked.WholePartitions, label: plan.Sort{Keys: asked.OrderBy, WithinPartitions: true}.String()})
	if err != nil {
		return s, err
	}
	return s.keeping(n.From[0].Output()), nil
}

// alone returns a step without the plans of its inputs, which need not travel with it.
func alone(n usercode.Step) usercode.Step {
	n.From = nil
	return n
}

func (r *stageRun) customRun(n *node, step usercode.Step, inputs []*shuffle.Store) custom.Run {
	return custom.Run{Job: r.job, Memory: r.scopeOf(n, step.Name()), Inputs: inputs}
}

// customOperatorStep passes rows through a user's operator, which gets all rows of the step's other inputs.
type customOperatorStep struct {
	Node  usercode.Step
	Sorts inputSorts
}

func (c customOperatorStep) open(r *stageRun, n *node) ([]exec.Pipeline, error) {
	pipelines, err := r.open(n.Inputs[0])
	if err != nil {
		return nil, err
	}
	others, err := c.Sorts.stores(r, n)
	if err != nil {
		return nil, err
	}
	operator, err := c.Node.StartOperator(r.customRun(n, c.Node, append([]*shuffle.Store{nil}, others...)))
	return appendOperators(pipelines, operator), err
}

func (customOperatorStep) shares(n *node, c Capacity) []share {
	return alsoReading(n.Inputs[0].shares(c), n.Reads...)
}

// customSink runs a stream into a user's sink, and returns one that has no rows.
func (p *planner) customSink(n usercode.Step, s stream) (stream, error) {
	if _, err := p.run(n.String(), s, customSink{alone(n)}); err != nil {
		return s, err
	}
	none := leaf(n.String(), sourceStep{Plain: &operator.Values{}}, nil)
	none.root.earlier = []*node{s.root}
	return none, nil
}

type customSink struct{ Node usercode.Step }

func (c customSink) run(r *stageRun, feed output.Feed) error {
	scope := r.job.Memory.Child(c.Node.Name())
	defer scope.Close()
	return c.Node.RunSink(custom.Run{Job: r.job, Memory: scope, Inputs: []*shuffle.Store{nil}}, feed)
}

// customSource stores all inputs of a step, and starts a stage with the source that the user makes of them.
func (p *planner) customSource(n usercode.Step) (stream, error) {
	inputs, err := p.storeInputs(n, 0)
	if err != nil {
		return stream{}, err
	}
	step := customSourceStep{Node: alone(n), Sorts: inputs.sorts}
	sizes := step.sizes(inputs.rows)
	isMerged := len(n.Needs[0].GroupBy) > 0 && p.merging()
	count := len(sizes)
	step.Numbers = numbersFrom(0, count)
	if isMerged {
		step.Numbers, count = p.merged(sizes)
	}
	s := leaf(n.String(), step, n.From[0].Output())
	s.root.Reads, s.root.earlier = inputs.rows, inputs.earlier
	s.traits = stateful
	switch {
	case isMerged:
		s = p.countedBySize(s, count, byMerging)
	case len(n.Needs[0].GroupBy) > 0:
		s = s.counted(count, "by the hash of the keys")
	default:
		s = s.partitionedLike(inputs.first)
	}
	if keys := n.Needs[0].GroupBy; len(keys) > 0 {
		s.together = keys
	}
	return s.giving(n.Output()), nil
}

type customSourceStep struct {
	Node  usercode.Step
	Sorts inputSorts
	// Numbers has the partition in which users see each of the inputs'.
	Numbers []int
}

// isPartitioned tells the inputs that have the step's partitions from those that are whole.
func (c customSourceStep) isPartitioned(input int) bool {
	return input == 0 || len(c.Node.Needs[input].GroupBy) > 0
}

// sizes returns how much each partition holds of all inputs.
func (c customSourceStep) sizes(inputs []*input) []shuffle.Size {
	sizes := make([]shuffle.Size, inputs[0].Partitions)
	for i, in := range inputs {
		if c.isPartitioned(i) {
			for partition, size := range in.rows.Sizes() {
				sizes[partition] = sizes[partition].Plus(size)
			}
		}
	}
	return sizes
}

func (c customSourceStep) open(r *stageRun, n *node) ([]exec.Pipeline, error) {
	stores, err := c.Sorts.stores(r, n)
	if err != nil {
		return nil, err
	}
	source, err := c.Node.StartSource(r.customRun(n, c.Node, stores))
	return appendOperators(r.onlyUnits(n, source, len(c.Numbers)), &shuffle.Renumber{Numbers: c.Numbers}), err
}

func (c customSourceStep) shares(n *node, capacity Capacity) (shares []share) {
	first := n.Reads[0]
	taskBytes := first.rows.Total().Bytes/int64(capacity.tasksFor(first.rows.Total().Bytes)) + 1
	// Even an empty partition is some task's, since the source may give rows in it.
	for partition, size := range first.rows.Sizes() {
		pieces := 1
		if c.Node.RowByRow {
			pieces += int(size.Bytes / taskBytes)
		}
		for _, piece := range shuffle.PiecesOf(partition, pieces) {
			own := shareOf(c.Numbers[partition], first, piece)
			own.units = []unit{{n, partition}}
			for i, other := range n.Reads[1:] {
				if c.isPartitioned(i + 1) {
					own.absorb(shareOf(own.partition, other, shuffle.AllOf(partition)))
				} else {
					own.reads = append(own.reads, read{other, Everything})
				}
			}
			shares = append(shares, own)
		}
	}
	return shares
}
