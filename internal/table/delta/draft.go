package delta

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
)

func (t *Table) runner() plans.Runner { return plans.Runner{Job: t.job, Engine: t.engine} }

// change runs work on the latest version, which must exist, and again whenever its commit meets a conflict.
func (t *Table) change(work func(base *deltalog.Snapshot) (table.Result, error)) (table.Result, error) {
	return t.changeOrCreate(func(base *deltalog.Snapshot) (table.Result, error) {
		if !base.Exists() {
			return table.Result{}, t.log.ErrNoTable()
		}
		return work(base)
	})
}

func (t *Table) changeOrCreate(work func(base *deltalog.Snapshot) (table.Result, error)) (table.Result, error) {
	for attempt := 1; ; attempt++ {
		base, err := t.log.Latest()
		if err == nil {
			err = base.CheckWritable()
		}
		if err != nil {
			return table.Result{}, err
		}
		result, err := work(base)
		if !errors.Is(err, deltalog.ErrConflict) {
			return result, err
		} else if attempt == merge.Attempts {
			return result, fmt.Errorf("%w. After %d conflicts in a row, this change was not made", err, attempt)
		}
		t.job.Warn("another writer changed " + t.Location() + " first, so the change starts again")
	}
}

// draft is a version whose files are being written. They lie among the table's, and mean nothing until it is committed.
type draft struct {
	*Table
	plans.Runner
	deltalog.Transaction
	base       *deltalog.Snapshot
	definition *deltalog.Definition
	// compression is empty unless the write names a codec.
	compression string
	// names are those of the files that were written, from the table's folder.
	names []string
	// mayExist is set once the version may exist, after which none of its files may be deleted.
	mayExist bool
	memory   *feedMemory
}

// newDraft starts the version after base. The operation is as Spark's history names it. The caller must close it.
func (t *Table) newDraft(base *deltalog.Snapshot, operation string) *draft {
	return &draft{
		Table: t, Runner: t.runner(), base: base, definition: base.Definition,
		Transaction: deltalog.Transaction{
			Base: base, Operation: operation, Parameters: map[string]string{}, Notes: map[string]any{},
		},
	}
}

func (d *draft) destination() destination {
	metadata := d.definition.Metadata
	codec := cmp.Or(d.compression, metadata.Configuration["delta.parquet.compression.codec"], d.Job.Settings.Compression)
	return destination{Root: d.log.Dir.Root, Protocol: d.definition.Protocol, Metadata: metadata, Compression: codec}
}

// run runs a task that writes files, adds those to the draft, and returns the sum of its reports.
func (d *draft) run(input plan.Node, task plans.Work) (sum written, _ error) {
	reports, err := plans.Outcomes[written](d.Runner, input, task)
	for _, report := range reports {
		sum.Rows, sum.Copied, sum.Found = sum.Rows+report.Rows, sum.Copied+report.Copied, sum.Found+report.Found
		if report.File == nil {
			continue
		}
		d.names = append(d.names, report.Name)
		if strings.HasPrefix(report.Name, deltalog.ChangeFolder+"/") {
			d.ChangeFiles = append(d.ChangeFiles, report.File)
		} else {
			d.Adds = append(d.Adds, report.File)
		}
	}
	return sum, err
}

// liveRows sums up what the log says of some files, and reports whether it knows of all.
func liveRows(files []*deltalog.File) (sum int64, isKnown bool) {
	isKnown = true
	for _, file := range files {
		rows, ok := file.LiveRows()
		sum, isKnown = sum+rows, isKnown && ok
	}
	return sum, isKnown
}

// checkCount checks that the files that replace some have their rows, as the log counts them, less so many.
func (d *draft) checkCount(sum written, old []*deltalog.File, lost int64) error {
	logged, isKnown := liveRows(old)
	if !isKnown {
		logged = sum.Found
	}
	if sum.Found == logged && sum.Rows == logged-lost {
		return nil
	}
	return fault.New("TABLE_DAMAGED.CHECKSUM", "the rows of %s do not add up: its log counts %d in the files to "+
		"rewrite, which hold %d, and the change should leave %d, and leaves %d. Nothing was changed",
		d.Location(), logged, sum.Found, logged-lost, sum.Rows)
}

// Commit makes the version.
func (d *draft) Commit(result table.Result) (table.Result, error) {
	now := time.Now().UnixMilli()
	for _, file := range d.Adds {
		file.ModificationTime = now // by which the memory's record knows them
	}
	if err := d.saveMemory(); err != nil {
		return table.Result{}, err
	}
	if err := d.log.Dir.SyncUpToRoot(list.Map(d.names, path.Dir)...); err != nil {
		return table.Result{}, err
	}
	result.FilesWritten = len(d.Adds)
	for _, file := range slices.Concat(d.Adds, d.ChangeFiles) {
		result.BytesWritten += file.Size
	}
	d.Definition, d.Metrics = d.definition, metricsOf(d.Operation, result)
	var err error
	result.Version, err = d.Transaction.Commit()
	d.mayExist = err == nil || errors.Is(err, deltalog.ErrUnknownOutcome)
	if err != nil {
		return table.Result{}, err
	}
	return result, nil
}

// metricsOf names a result's figures as Spark does for the operation.
func metricsOf(operation string, r table.Result) map[string]int64 {
	added, removed := int64(r.FilesWritten), int64(r.FilesRewritten)
	switch operation {
	case "MERGE":
		return map[string]int64{
			"numTargetRowsInserted": r.Inserted, "numTargetRowsUpdated": r.Updated, "numTargetRowsDeleted": r.Deleted,
			"numTargetFilesAdded": added, "numTargetFilesRemoved": removed, "numTargetBytesAdded": r.BytesWritten,
		}
	case "UPDATE", "DELETE", "OPTIMIZE":
		return map[string]int64{
			"numUpdatedRows": r.Updated, "numDeletedRows": r.Deleted,
			"numAddedFiles": added, "numRemovedFiles": removed, "numAddedBytes": r.BytesWritten,
		}
	}
	return map[string]int64{
		"numOutputRows": r.Inserted, "numDeletedRows": r.Deleted,
		"numFiles": added, "numRemovedFiles": removed, "numOutputBytes": r.BytesWritten,
	}
}

// Close deletes the files of a version that was not made. What it cannot delete is left to a vacuum.
func (d *draft) Close() {
	if d.memory != nil {
		d.memory.annex.Close()
	}
	if d.mayExist {
		return
	}
	dir := d.log.Dir.Uncancelled()
	_ = folderops.Each(d.Job, d.names, dir.Remove)
	for _, name := range d.names {
		dir.RemoveIfEmpty(path.Dir(name))
	}
}
