package organized

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/internal/physical/portable"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// rewriting is the task that writes a data file for each partition of its input. That is the table's columns, and then
// the number of a row to remove, or null for a row to add. Removals come first, and then additions in the file's order.
type rewriting struct {
	Place  place
	Writer string
	// Old has the file that each partition patches. It is empty if the files are new.
	Old fileList
}

var _ = portable.Declare(routing{}, rewriting{}, inspecting{}, recasting{})

// rewritten is the outcome of one partition.
type rewritten struct {
	Partition int
	File      dataFile
	Removed   plans.Tally
	Copied    int64
}

func (rewriting) String() string     { return "Write the table's files" }
func (rewriting) Gives() types.Field { return plans.OutcomeField }

func (r rewriting) Start(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	f, s, err := r.Place.resolve(w)
	if err != nil {
		return nil, err
	}
	c := &rewriter{
		rewriting:  r,
		folder:     f,
		fileWriter: f.newFileWriter(s, w.Memory.Child("encoding files")),
		worker:     w,
		next:       next,
		piece:      vector.NewBatch(s.schema[:s.stored].Types()),
		patching:   w.Memory.Child("changing a table's file"),
	}
	w.AtExit(func() error {
		c.abort()
		c.endPatch()
		return folderops.WaitForAll(c.closing)
	})
	return c, nil
}

type rewriter struct {
	rewriting
	folder
	*fileWriter
	worker *exec.Worker
	next   exec.Consumer
	piece  *vector.Batch

	patch    *patch
	patching *memory.Scope
	// closing waits for the files that are being synced while the work goes on.
	closing []func() error
}

func (c *rewriter) Push(batch *vector.Batch) error {
	if c.out == nil {
		if err := c.begin(batch); err != nil {
			return c.explain(err)
		}
	}
	if c.patch == nil {
		return c.addNew(batch)
	}
	removals := batch.Columns[len(c.schema)].Flat()
	added := search(0, batch.Len, removals.IsNull)
	c.patch.remove(vector.Values[int64](removals)[:added])
	return c.explain(c.patch.insert(batch, added))
}

func (c *rewriter) explain(err error) error {
	if _, isKnown := errors.AsType[*fault.Error](err); err == nil || isKnown || len(c.Old) == 0 || c.worker.Err() != nil {
		return err
	}
	return fmt.Errorf("rewriting %s: %w", c.dir.Path(c.Old[c.worker.Partition].Path), err)
}

func (c *rewriter) begin(first *vector.Batch) error {
	number := c.worker.Partition
	if len(c.Old) == 0 {
		group := plans.TupleAt(c.shape.group.Of(first), 0)
		if err := c.checkFolders(group); err != nil {
			return err
		}
		return c.start(c.folder, c.Writer, number, group)
	}
	old, err := c.openOwnFile(c.shape, &c.Old[number])
	if err != nil {
		return err
	}
	if c.patch, err = newPatch(c.worker, c.fileWriter, old, c.patching); err != nil {
		return err
	}
	return c.start(c.folder, c.Writer, number, c.Old[number].group())
}

func (c *rewriter) addNew(batch *vector.Batch) error {
	for from := 0; from < batch.Len; from += c.piece.Len {
		c.piece.View(batch, from, min(batch.Len, from+int(c.groupRows()-c.open.Rows)))
		err := c.add(c.piece)
		if err == nil && c.open.Rows == c.groupRows() {
			err = c.endRowGroup()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *rewriter) Flush() error {
	if c.out == nil || !c.worker.LastOfPartition {
		return nil
	}
	outcome := rewritten{Partition: c.worker.Partition}
	if c.patch != nil {
		if err := c.patch.finishRowGroups(); err != nil {
			return c.explain(err)
		}
		outcome.Removed, outcome.Copied = c.patch.removed, c.patch.copied
		c.endPatch()
	}
	file, out, err := c.finish()
	if err != nil {
		return err
	}
	outcome.File = file
	c.closing = append(c.closing, c.job.StartIO(out.Close))
	return plans.Report(c.next, outcome)
}

func (c *rewriter) endPatch() {
	if c.patch != nil {
		_ = c.patch.old.Close() // it was only read
		c.patch = nil
		c.patching.Reset()
	}
}

// writeFiles runs the task over its input, moved into partitions and put in order.
func (d *draft) writeFiles(
	t *Table, s *shape, input plan.Node, by partitioner.Partitioner, old []dataFile,
) ([]rewritten, error) {
	var order []expr.SortKey
	if old != nil {
		order = append(order, plans.RowNumber.AscNullsLast())
	}
	for i, column := range s.sorting.Columns() {
		o := s.sortingOrders[i]
		order = append(order, expr.SortKey{Expr: column, Descending: o.Descending, NullsFirst: o.NullsFirst})
	}
	sorted := plan.Sort{Input: plan.Repartition{Input: input, By: by}, Keys: order, WithinPartitions: true}
	return plans.Outcomes[rewritten](t.Runner, sorted, rewriting{place{t.dir.Root, s.definition}, d.record.Writer, old})
}

// run tells apart the rows that must not share a file, although they are of one group.
var run = plans.Named("run")

// writeNew cuts rows that have the table's columns and a run into new files of about the usual size.
func (d *draft) writeNew(t *Table, s *shape, rows plan.Node) ([]dataFile, error) {
	by := partitioner.Organized(s.Layout.RowsPerFile, plans.Column(s.orderAt()).Asc(), append(s.group.Columns(), run)...)
	written, err := d.writeFiles(t, s, plans.Select(rows, append(s.columns(), run)...), by, nil)
	return list.Map(written, func(r rewritten) dataFile { return r.File }), err
}

// fileList travels as JSON, since gob would drop the embedded fields of its files.
type fileList []dataFile

func (l fileList) GobEncode() ([]byte, error)   { return json.Marshal([]dataFile(l)) }
func (l *fileList) GobDecode(data []byte) error { return json.Unmarshal(data, (*[]dataFile)(l)) }

// place is what a task knows of its table.
type place struct {
	Root       string
	Definition definition
}

func (p place) resolve(w *exec.Worker) (folder, *shape, error) {
	store, _, err := dataset.LibraryOf(w.Job).Stores.Find(p.Root)
	if err != nil {
		return folder{}, nil, err
	}
	s, err := p.Definition.shape()
	return folderAt(w.Job, store, p.Root), s, err
}

// hashed takes rows that start with the table's columns.
func (s *shape) hashed(rows plan.Node) plan.Node {
	return plans.Step{Input: rows, Work: plans.Hashing{Fields: s.schema[:s.stored]}}
}
