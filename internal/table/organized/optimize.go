package organized

import (
	"slices"

	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
)

// An optimize is an external merge sort whose every step is a commit. A step takes the untidy files that start first,
// as many as its bound allows, and cuts their rows into files anew. A new file is tidy unless it reaches a file that
// the step left. So many files that all span the table are first cut into narrow ones, and a later step merges those.

// stepFiles bounds a step to the rows of as many files of the usual size. Tests lower it.
var stepFiles int64 = 64

// mostStepFiles bounds a step of tiny files.
const mostStepFiles = 4096

// Optimize rewrites loose files as tidy ones, and joins small neighbours. The result sums up its steps.
func (t *Table) Optimize(how table.Optimization) (table.Result, error) {
	return merge.InSteps(how.Steps, func() (table.Result, error) {
		return t.change(t.current, func(base *version) (table.Result, error) { return t.optimizeStep(base, how) })
	})
}

func (t *Table) optimizeStep(v *version, how table.Optimization) (table.Result, error) {
	unchanged := table.Result{Version: v.Number, FilesKept: v.fileCount()}
	chosen, err := t.choose(v, table.Check{Where: how.Where})
	if err != nil {
		return unchanged, err
	}
	files := chosen.files
	slices.SortStableFunc(files, func(a, b numbered) int { return v.position.Compare(a.First, b.First) })
	taken, runs, next := v.nextStep(files)
	if len(taken) == 0 {
		return unchanged, nil
	}
	d := t.newDraft(v, "optimize")
	defer d.Close()
	numbers := numbering(plans.FileNumber, taken, func(i int) int { return runs[i] })
	written, err := d.writeNew(t, v.shape, plans.Join(v.rowsOf(taken), numbers, plan.InnerJoin, plans.FileNumber))
	if err == nil {
		err = t.checkRecut(written, sumOf(entriesOf(taken)), taken)
	}
	if err != nil {
		return unchanged, err
	}
	for i := range written {
		written[i].Loose = next < len(files) && v.position.Compare(written[i].Last, files[next].First) >= 0
	}
	if err := d.swap(v, taken, written); err != nil {
		return unchanged, err
	}
	return d.commit(v.shape, table.Result{FilesKept: v.fileCount() - len(taken), FilesRewritten: len(taken)})
}

// nextStep picks from files that are sorted by their first positions. Neighbours among those taken share a run, and
// next is the index of the file after the last.
func (s *shape) nextStep(files []numbered) (taken []numbered, runs []int, next int) {
	rows, run := int64(0), 0
	for i, isUntidy := range s.untidy(files) {
		if len(taken) >= 2 && rows >= stepFiles*s.Layout.RowsPerFile || len(taken) == mostStepFiles {
			break
		} else if !isUntidy {
			run++
			continue
		}
		taken, runs, next = append(taken, files[i]), append(runs, run), i+1
		rows += files[i].Rows
	}
	return taken, runs, next
}

// untidy marks the files that are loose or overlap a loose one, and the small ones that have a neighbour to join.
func (s *shape) untidy(files []numbered) []bool {
	marks := make([]bool, len(files))
	for first, end := range s.chains(len(files), func(i int) *dataFile { return files[i].dataFile }) {
		for i := first; i < end; i++ {
			marks[i] = files[i].Loose || end-first > 1 // tidy files never overlap each other
		}
	}
	isSmall := func(i int) bool { return 2*files[i].Rows < s.Layout.RowsPerFile }
	for i := 1; i < len(files); i++ {
		if isSmall(i-1) && isSmall(i) && files[i-1].group().Equal(files[i].group()) {
			marks[i-1], marks[i] = true, true
		}
	}
	return marks
}
