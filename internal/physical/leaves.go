package physical

import (
	"errors"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/operator"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/io/layout"
	"github.com/keel/keel/internal/physical/portable"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

func (p *planner) scan(n plan.Scan) (stream, error) {
	if part, ok := n.Dataset.(Part); ok {
		return p.readPart(n, part)
	}
	request := n.ScanRequest
	request.Filters = slices.Concat(request.Filters, p.keyConditions)
	scan, err := exec.ScanOf(p.job, n.Dataset, request)
	if err != nil {
		return stream{}, err
	}
	step := sourceStep{Partitions: scan.Partitions, Bytes: scan.Bytes, Spread: true}
	if p.isDistributed() || p.job.Settings.SerializeStages {
		// Without a cluster, a source that cannot travel is still read here.
		if err := step.ship(scan.Source); err != nil && p.isDistributed() {
			return stream{}, errNotShipped(n.String(), err)
		}
	}
	s := leaf(n.String(), step, n.Columns)
	s.root.source, s.order = scan.Source, storedOrder(n)
	return s.counted(scan.Partitions, scan.Rule), nil
}

// storedOrder returns the order that a scan's files are in.
func storedOrder(n plan.Scan) ordering {
	order := ordering{Reach: overall}
	if ranged, ok := n.Dataset.(layout.Ranged); ok {
		for _, field := range ranged.SortedBy() {
			position := slices.Index(n.Fields, field)
			if position < 0 {
				break
			}
			order.Keys = append(order.Keys, n.Columns[position].Ref().Asc())
		}
	}
	return order
}

// sourceStep reads a source: one that is plain data, one that wrote itself as bytes, or else its node's own.
type sourceStep struct {
	Plain    exec.Source
	Receiver string
	Data     []byte

	Partitions int
	Bytes      int64
	// Spread has all cores of a cluster share even a few rows.
	Spread bool
}

func (s *sourceStep) ship(source exec.Source) error {
	shipper, ok := source.(exec.Shipper)
	if !ok {
		return errors.New("its rows are only in this process. Write them to shared storage first")
	}
	portable.RegisterDeclared() // a scan may carry the description of deleted rows
	receiver, data, err := shipper.Ship()
	if err == nil {
		s.Receiver, s.Data = receiver, data
	}
	return err
}

func (s sourceStep) open(r *stageRun, n *node) (_ []exec.Pipeline, err error) {
	source := n.source
	switch receive := r.Receivers[s.Receiver]; {
	case s.Plain != nil:
		source = s.Plain
	case receive != nil:
		if source, err = receive(r.job, s.Data); err != nil {
			return nil, err
		}
	case s.Receiver != "":
		return nil, fault.Internal("the engine has no receiver called %q", s.Receiver)
	}
	for _, in := range n.Reads {
		r.consume(in)
	}
	return r.onlyUnits(n, source, s.Partitions), nil
}

func (s sourceStep) shares(n *node, c Capacity) []share {
	shares := make([]share, s.Partitions)
	for partition := range shares {
		shares[partition] = share{partition: partition, cost: s.Bytes / int64(s.Partitions), units: []unit{{n, partition}}}
	}
	if s.Spread {
		c.spread(shares)
	}
	return shares
}

const byParallelism = "spark.default.parallelism"

func (p *planner) count(n plan.Range) (stream, error) {
	source, rule := &operator.Range{Start: n.Start, Step: n.Step, Partitions: n.Partitions}, "as asked"
	// Unsigned differences hold even the distance from the least bigint to the greatest.
	switch {
	case n.Step == 0:
		return stream{}, fault.New("INVALID_PARAMETER_VALUE.ZERO_STEP", "the step of a range cannot be 0")
	case n.Step > 0 && n.End > n.Start:
		source.Rows = (uint64(n.End-n.Start)-1)/uint64(n.Step) + 1
	case n.Step < 0 && n.End < n.Start:
		source.Rows = (uint64(n.Start-n.End)-1)/uint64(-n.Step) + 1
	}
	if n.Partitions == 0 {
		source.Partitions, rule = p.job.Settings.Parallelism(), byParallelism
	}
	if err := checkCount(source.Partitions); err != nil {
		return stream{}, err
	}
	if source.Rows == 0 {
		source.Partitions, rule = 0, "the range is empty"
	}
	const mostRows = 1 << 50 // more would overflow a cost
	bytes := 8 * int64(min(source.Rows, mostRows))
	step := sourceStep{Plain: source, Partitions: source.Partitions, Bytes: bytes, Spread: true}
	return leaf(n.String(), step, n.Output()).counted(source.Partitions, rule), nil
}

func (p *planner) values(n plan.Values) (stream, error) {
	source := &operator.Values{Types: scalar.TypesOf(n.Columns), Rows: len(n.Rows),
		Partitions: min(len(n.Rows), p.job.Settings.Parallelism())}
	for i := range n.Columns {
		column, err := list.TryMap(n.Rows, func(row []expr.Expr) (types.Value, error) {
			if value := row[i].Unaliased(); value.Kind == expr.KindLiteral {
				return value.Value, nil
			}
			return types.Value{}, fault.Internal("%s in VALUES is not a literal", row[i])
		})
		if err != nil {
			return stream{}, err
		}
		source.Columns = append(source.Columns, column)
	}
	step := sourceStep{Plain: source, Partitions: source.Partitions, Bytes: int64(8 * source.Rows * len(n.Columns))}
	return leaf(n.String(), step, n.Columns).counted(source.Partitions, "one for each row, up to "+byParallelism), nil
}
