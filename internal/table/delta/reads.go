package delta

import (
	"slices"
	"sync"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
)

// reads collects which of a table's rows one attempt at a change depends on. Another writer's commit conflicts with it
// only if that adds or removes a file that may hold such a row.
type reads struct {
	base *deltalog.Snapshot
	// by has the columns that the change finds its rows by.
	by []int

	mu    sync.Mutex
	tests []func(*deltalog.File) bool
	// isWhole is set if a query in the change reads the table too.
	isWhole bool
	// unscanned counts the datasets that have yet to say what they read.
	unscanned int
}

func (r *reads) start(base *deltalog.Snapshot) { *r = reads{base: base} }

func (r *reads) add(test func(*deltalog.File) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tests = append(r.tests, test)
}

func (r *reads) includes(file *deltalog.File) bool {
	return r.isWhole || r.unscanned > 0 ||
		slices.ContainsFunc(r.tests, func(test func(*deltalog.File) bool) bool { return test(file) })
}

// watching returns a runner that notes whether a plan reads the table as a query does.
func (r *reads) watching(runner plans.Runner) plans.Runner {
	analyze := runner.Engine.Analyze
	runner.Engine.Analyze = func(job *exec.Job, root plan.Node) (plan.Node, error) {
		analyzed, err := analyze(job, root)
		if err == nil && isReadBy(r.base, analyzed) {
			r.isWhole = true
		}
		return analyzed, err
	}
	return runner
}

// isReadBy reports whether an analyzed plan reads a table's last version, under whatever path.
func isReadBy(base *deltalog.Snapshot, source plan.Node) bool {
	return base.Exists() && plans.Scans(source, func(rows plan.Dataset) bool {
		s, ok := rows.(*snapshot)
		return ok && s.isLast && s.version.Metadata.ID == base.Metadata.ID
	})
}

// filtered returns a dataset whose scans read only the files that their filters may match.
func (r *reads) filtered(rows *snapshot) exec.Dataset {
	r.unscanned++
	return &watched{snapshot: rows, reads: r}
}

type watched struct {
	*snapshot
	reads   *reads
	scanned sync.Once
}

func (w *watched) Scan(job *exec.Job, request plan.ScanRequest) (exec.Scan, error) {
	w.reads.add(func(file *deltalog.File) bool {
		passed, err := mayMatch(job, w.version.Schema, request, []*deltalog.File{file})
		return err != nil || len(passed) > 0
	})
	w.scanned.Do(func() { w.reads.unscanned-- })
	return w.snapshot.Scan(job, request)
}
