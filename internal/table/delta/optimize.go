package delta

import (
	"fmt"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// binsPerStep bounds the work that one commit of an optimize holds, and that a conflict can undo.
const binsPerStep = 64

// Optimize joins the small files of each partition, and writes those anew that have a deletion vector. The result sums
// up its steps.
func (t *Table) Optimize(how table.Optimization) (table.Result, error) {
	how.Where = plans.UsersCondition(t.job, how.Where)
	return merge.InSteps(how.Steps, func() (table.Result, error) {
		return t.change(func(base *deltalog.Snapshot) (table.Result, error) { return t.optimizeStep(base, how.Where) })
	})
}

func (t *Table) optimizeStep(base *deltalog.Snapshot, where *expr.Expr) (table.Result, error) {
	d := t.newDraft(base, "OPTIMIZE")
	defer d.Close()
	files, err := base.Files()
	if err != nil {
		return table.Result{}, err
	}
	result := table.Result{Version: base.Version, FilesKept: len(files)}
	if where != nil {
		if files, err = d.inPartitions(files, *where); err != nil {
			return result, fmt.Errorf("OPTIMIZE chooses files by partition columns alone: %w", err)
		}
	}
	bins, err := d.pack(files)
	if err != nil || len(bins) == 0 {
		return result, err
	}
	bins = bins[:min(len(bins), binsPerStep)]
	task := compacting{To: d.destination()}
	for _, bin := range bins {
		old, err := list.TryMap(bin, d.oldFileOf)
		if err != nil {
			return result, err
		}
		task.Bins = append(task.Bins, old)
	}
	d.Removes, d.Rearranges = slices.Concat(bins...), true
	sum, err := d.run(plan.Range{End: int64(len(bins)), Step: 1, Partitions: len(bins)}, task)
	if err == nil {
		err = d.checkCount(sum, d.Removes, 0)
	}
	if err != nil {
		return result, err
	}
	result.FilesRewritten, result.RowGroupsCopied = len(d.Removes), sum.Copied
	result.FilesKept -= len(d.Removes)
	return d.Commit(result)
}

// pack returns the groups of files that are worth writing as one. Neighbours in the log stay together.
func (d *draft) pack(files []*deltalog.File) (bins [][]*deltalog.File, _ error) {
	if d.Job.Settings.MaxRecordsPerFile > 0 {
		return nil, fault.Unsupported("OPTIMIZE with spark.sql.files.maxRecordsPerFile, which would cut the files again")
	}
	open := map[string]int{}
	var sizes []int64
	for _, file := range files {
		if 2*file.Size >= fileBytes && file.DeletionVector == nil {
			continue
		}
		partition := fmt.Sprintf("%q", d.definition.Schema.PartitionAsSpelled(file))
		at, ok := open[partition]
		if !ok || sizes[at]+file.Size > fileBytes {
			at, open[partition] = len(bins), len(bins)
			bins, sizes = append(bins, nil), append(sizes, 0)
		}
		bins[at] = append(bins[at], file)
		sizes[at] += file.Size
	}
	return list.Filter(bins, func(bin []*deltalog.File) bool { return len(bin) > 1 || bin[0].DeletionVector != nil }), nil
}

// compacting is the task that writes the rows of a bin of files as one, for each number that it is given.
type compacting struct {
	To   destination
	Bins [][]oldFile
}

func (compacting) String() string     { return "Join the table's small files" }
func (compacting) Gives() types.Field { return plans.OutcomeField }

func (n compacting) Start(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	c, err := n.To.openCarrier(w, next)
	return plans.ForEachNumber(func(number int) error {
		for _, old := range n.Bins[number] {
			err := c.openOld(old)
			if err == nil {
				err = c.finishOld()
			}
			if err != nil {
				return c.explain(err)
			}
		}
		return c.endFile()
	}), err
}
