package physical

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/operator"
	"github.com/keel/keel/internal/scalar"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

func (p *planner) scan(n plan.Scan) (stream, error) {
	request := n.ScanRequest
	request.Filters = slices.Concat(request.Filters, p.keyConditions)
	scan, err := exec.ScanOf(p.job, n.Dataset, request)
	if err != nil {
		return stream{}, err
	}
	s := p.fromSource(n.String(), scan.Source, n.Columns)
	if shipper, ok := scan.Source.(exec.Shipper); ok && p.job.Settings.SerializeStages {
		var shipped shippedStep
		// A user's source that is not portable can still be read here.
		if shipped.Receiver, shipped.Data, err = shipper.Ship(); err == nil {
			s.root.Step = shipped
		}
	}
	return s.counted(scan.Partitions, scan.Rule), nil
}

// shippedStep reads a source that wrote itself as bytes.
type shippedStep struct {
	Receiver string
	Data     []byte
}

func (r shippedStep) pipelines(s *stage, _ []*node) ([]exec.Pipeline, error) {
	source, err := s.Receive(s.job, r.Receiver, r.Data)
	return []exec.Pipeline{{Source: source}}, err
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
	return leaf(n.String(), sourceStep{source}, n.Output()).counted(source.Partitions, rule), nil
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
	return leaf(n.String(), sourceStep{source}, n.Columns).
		counted(source.Partitions, "one for each row, up to "+byParallelism), nil
}
