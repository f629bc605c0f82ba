package organized

import (
	"time"

	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
)

// target is a version as package merge sees it.
type target struct {
	table   *Table
	version *version
}

func (t target) Shape() *merge.Shape { return t.version.merged }
func (t target) HasRows() bool       { return t.version.Rows > 0 }

func (t target) Unchanged() table.Result {
	return table.Result{Version: t.version.Number, FilesKept: t.version.fileCount()}
}

func (t target) Rows() (plan.Node, error) {
	return plan.Scan{Dataset: &snapshot{version: t.version, addressed: true}}, nil
}

func (t target) Near(rows plan.Node, known []int) (plan.Node, error) {
	files, err := t.table.candidates(t.version, rows, known)
	return plan.Scan{Dataset: &snapshot{version: t.version, addressed: true, chosen: true, files: files}}, err
}

func (t target) Begin(operation string) merge.Draft {
	return t.table.merging(t.table.newDraft(t.version, operation))
}

// mergeDraft is a draft as package merge sees it.
type mergeDraft struct {
	ledgers
	// next is the version so far.
	next *version
	// isRecast is set if a change of columns gave that new files.
	isRecast bool
}

func (t *Table) merging(d *draft) *mergeDraft {
	return &mergeDraft{ledgers: ledgers{d, t}, next: d.base}
}

func (d *mergeDraft) Number() int64                      { return d.record.Number }
func (d *mergeDraft) Memories() (*merge.Memories, error) { return &d.root.Memories, nil }

func (d *mergeDraft) Name(batch merge.Batch) (table.Result, error) {
	d.record.Batch = &batch
	return d.replay(d.base, &batch)
}

func (d *mergeDraft) Reshape(r merge.Reshaping) (merge.Version, error) {
	own, err := d.base.reshaping(r)
	if err != nil {
		return nil, err
	}
	d.next, err = d.table.recast(d.draft, own)
	d.isRecast = r.Rewrites()
	return target{d.table, d.next}, err
}

func (d *mergeDraft) Unshape() {
	d.next, d.isRecast = d.base, false
	d.added, d.removed, d.root.Shards = nil, nil, d.base.entries
}

func (d *mergeDraft) Edit(rows plan.Node) (merge.Edit, error) {
	e, err := d.table.edit(d.next, rows)
	return mergeEdit{e, d}, err
}

func (d *mergeDraft) Commit(result table.Result) (table.Result, error) {
	return d.commit(d.next.shape, result)
}

type mergeEdit struct {
	editing *editing
	draft   *mergeDraft
}

func (e mergeEdit) IsEmpty() bool { return e.editing.isEmpty() }
func (e mergeEdit) Write() error  { return e.editing.write(e.draft.draft) }

func (e mergeEdit) Result() table.Result {
	r, d := e.editing.result, e.draft
	if d.isRecast {
		r.FilesKept, r.FilesRewritten, r.Rewritten = 0, d.base.fileCount(), pathsOf(d.removed)
	}
	return r
}

// ExpireSequences forgets the sequences that were applied longer ago than the retention.
func (t *Table) ExpireSequences(retention time.Duration) (table.Result, error) {
	return t.Expire(retention, func(at time.Time) (int64, error) {
		last, err := t.latest()
		if err != nil {
			return 0, err
		}
		return t.newestAt(last, at)
	})
}
