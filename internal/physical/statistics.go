package physical

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/optimizer"
	"github.com/keel/keel/plan"
)

// NewOptimizer returns an optimizer with a job's settings, which measures scans by their datasets' metadata.
func NewOptimizer(job *exec.Job) optimizer.Optimizer {
	return optimizer.Optimizer{Settings: &job.Settings, Env: job.Env(), Statistics: metadata{job}}
}

// metadata implements [optimizer.Statistics].
type metadata struct{ job *exec.Job }

func (m metadata) Measure(n plan.Scan) *plan.ScanEstimate {
	if n.Dataset = described(m.job, n); n.Dataset == nil {
		return nil
	}
	rows, bytes, err := m.sizeOf(n.Dataset, plan.ScanRequest{Columns: n.Columns, Fields: n.Fields})
	if err != nil { // it fails again when it runs
		return nil
	}
	estimate := &plan.ScanEstimate{Rows: rows, Unskipped: rows, Bytes: bytes, Profiles: map[expr.ID]plan.Profile{}}
	if len(n.Filters) > 0 {
		if rows, _, err := m.sizeOf(n.Dataset, n.ScanRequest); err == nil {
			estimate.Unskipped = rows
		}
	}
	if profiler, ok := n.Dataset.(exec.Profiler); ok {
		for i, profile := range profiler.Profile(m.job, n.Fields) {
			estimate.Profiles[n.Columns[i].ID] = profile
		}
	}
	if measured, ok := n.Dataset.(logical.Measured); ok {
		optimizer.UseCounts(estimate, n, measured.Statistics())
	}
	return estimate
}

func (m metadata) sizeOf(dataset plan.Dataset, request plan.ScanRequest) (rows, bytes int64, err error) {
	if estimator, ok := dataset.(exec.Estimator); ok {
		return estimator.Estimate(m.job, request)
	}
	scan, err := exec.ScanOf(m.job, dataset, request)
	return scan.Rows, scan.Bytes, err
}

// described returns what to ask about the rows of a scan, or nil if that fails. The scan then fails too, when it runs.
func described(job *exec.Job, n plan.Scan) plan.Dataset {
	pruner, ok := n.Dataset.(exec.Pruner)
	if !ok {
		return n.Dataset
	}
	pruned, err := pruner.Pruned(job, n.ScanRequest)
	if err != nil {
		return nil
	}
	return pruned
}
