package delta

import (
	"maps"
	"slices"
	"time"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// Merge is SQL's MERGE INTO, with the table under a name.
func (t *Table) Merge(name string, source plan.Node, on expr.Expr, clauses []table.Clause) (table.Result, error) {
	return t.merges(nil).Merge(name, source, on, clauses)
}

// Update sets columns of the rows for which a condition is true, with the table under a name.
func (t *Table) Update(name string, condition expr.Expr, values map[string]expr.Expr) (table.Result, error) {
	return t.merges(nil).Update(name, condition, values)
}

// Delete removes the rows for which a condition is true, with the table under a name.
func (t *Table) Delete(name string, condition expr.Expr) (table.Result, error) {
	return t.merges(nil).Delete(name, condition)
}

// Apply merges a change feed into the table.
func (t *Table) Apply(source plan.Node, how table.Feed) (table.Result, error) {
	return t.merges(&how).Apply(source, how)
}

// ExpireSequences forgets the sequences that were applied longer ago than the retention.
func (t *Table) ExpireSequences(retention time.Duration) (table.Result, error) {
	return t.merges(nil).Expire(retention, func(at time.Time) (int64, error) {
		latest, err := t.log.Latest()
		if err != nil {
			return 0, err
		}
		timeline := latest.Timeline()
		version, err := timeline.NewestAt(at)
		if version < timeline.First { // the log no longer tells when earlier versions were made
			return -1, err
		}
		return version, err
	})
}

// merges returns the table as package merge sees it. The feed is nil for any other change.
func (t *Table) merges(feed *table.Feed) merge.Table {
	reads := &reads{}
	m := merge.Table{Runner: reads.watching(t.runner()), Path: t.Location()}
	m.Change = func(work func(merge.Version) (table.Result, error)) (table.Result, error) {
		return t.change(func(base *deltalog.Snapshot) (table.Result, error) {
			files, err := base.Files()
			if err != nil {
				return table.Result{}, err
			}
			reads.start(base)
			return work(target{table: t, base: base, files: files, reads: reads, restarts: feed != nil && feed.RestartSequences})
		})
	}
	return m
}

// target is a version as package merge sees it.
type target struct {
	table *Table
	base  *deltalog.Snapshot
	files []*deltalog.File
	reads *reads
	// restarts is set if what the table remembers may be thrown away.
	restarts bool
}

func shapeOf(d *deltalog.Definition) *merge.Shape {
	schema := d.Schema.Logical()
	s := &merge.Shape{Schema: schema, PartitionBy: types.Schema(list.Pick(schema, d.Schema.Partitions)).Names()}
	for _, column := range d.Schema.Columns {
		if column.Generated != "" {
			s.Generated = append(s.Generated, column.Name)
		}
	}
	s.Stored = func(column string, value expr.Expr) expr.Expr {
		return asStored(d.Schema, spelling.IndexOfField(schema, column), value)
	}
	return s
}

// withDefinition returns a version's files, read with other columns.
func withDefinition(s *deltalog.Snapshot, d *deltalog.Definition) *deltalog.Snapshot {
	other := *s
	other.Definition = d
	return &other
}

func (t target) Shape() *merge.Shape { return shapeOf(t.base.Definition) }
func (t target) HasRows() bool       { return len(t.files) > 0 }

func (t target) Unchanged() table.Result {
	return table.Result{Version: t.base.Version, FilesKept: len(t.files)}
}

func (t target) Rows() (plan.Node, error) {
	return plan.Scan{Dataset: t.reads.filtered(allRows(t.base).withAddresses())}, nil
}

func (t target) Near(rows plan.Node, known []int) (plan.Node, error) {
	near := func(files []*deltalog.File) ([]int, error) { return t.table.near(t.base.Schema, files, rows, known) }
	numbers, err := near(t.files)
	if err != nil {
		return nil, err
	}
	t.reads.by = known
	t.reads.add(func(file *deltalog.File) bool {
		found, err := near([]*deltalog.File{file})
		return err != nil || len(found) > 0
	})
	return plan.Scan{Dataset: allRows(t.base).only(numbers).withAddresses()}, nil
}

var operations = map[string]string{
	"merge": "MERGE", "update": "UPDATE", "delete": "DELETE", "expire sequences": "EXPIRE SEQUENCES",
}

func (t target) Begin(operation string) merge.Draft {
	d := t.table.newDraft(t.base, operations[operation])
	d.Reads = t.reads.includes
	return &mergeDraft{draft: d, target: t}
}

// mergeDraft is a draft as package merge sees it. It has Ledgers once its memories have been asked for.
type mergeDraft struct {
	*draft
	merge.Ledgers
	target target
}

func (d *mergeDraft) Number() int64 { return d.base.Version + 1 }

func (d *mergeDraft) Memories() (*merge.Memories, error) {
	if d.memory == nil {
		if err := d.loadMemory(d.target.restarts); err != nil {
			return nil, err
		}
		d.Ledgers = d.memory.annex
		if err := d.memory.follow(d, d.definition); err != nil {
			return nil, err
		}
	}
	return &d.memory.Memories, nil
}

func (d *mergeDraft) Name(batch merge.Batch) (table.Result, error) {
	d.Notes[batchNote] = batch.ID
	version, err := d.replay(batch)
	if err != nil || version < 0 {
		return table.Result{}, err
	}
	return table.Result{Version: version, FilesKept: len(d.target.files), Replayed: true}, nil
}

func (d *mergeDraft) Reshape(r merge.Reshaping) (_ merge.Version, err error) {
	if err := d.memory.useKey(d.definition, r.From.KeyNames); err != nil {
		return nil, err
	}
	next := d.definition
	for _, name := range slices.Sorted(maps.Keys(r.Renamed)) {
		if next, err = next.Rename([]string{name}, r.Renamed[name]); err != nil {
			return nil, err
		}
	}
	if d.definition, err = next.Evolve(r.To.Schema); err != nil {
		return nil, err
	}
	soFar := d.target
	soFar.base = withDefinition(d.base, d.definition)
	return soFar, nil
}

func (d *mergeDraft) Unshape() { d.definition = d.base.Definition }

func (d *mergeDraft) Edit(rows plan.Node) (merge.Edit, error) { return d.edit(rows, d.target.reads.by) }
