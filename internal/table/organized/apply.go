package organized

import (
	"errors"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/table/feed"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// Apply merges a change feed into the table.
func (t *Table) Apply(source plan.Node, how table.Feed) (table.Result, error) {
	if err := checkFeed(how); err != nil {
		return table.Result{}, err
	}
	how.Upsert = how.Upsert || how.Format != ""
	how.OmittedIsNull = how.OmittedIsNull || t.job.Settings.OmittedIsNull && !how.Partial
	if how.SequenceColumn == "" {
		t = t.refusingStreams()
	}
	return t.change(t.current, func(base *version) (table.Result, error) { return t.applyTo(base, source, how) })
}

func checkFeed(how table.Feed) error {
	problem := ""
	switch {
	case how.Format != "" && how.OpColumn+how.SequenceColumn != "":
		problem = "a tool's feed has its own ops and sequences, and takes no column for them"
	case how.Format == "" && how.OpColumn == "" && !how.Upsert:
		problem = "a feed needs an op column, unless it is an upsert"
	case how.Partial && how.OmittedIsNull, how.DropColumns && (how.Partial || how.OmittedIsNull):
		problem = "a column that the feed leaves out can stay as it is, be null or be dropped: choose one"
	default:
		return nil
	}
	return fault.New("INVALID_PARAMETER_VALUE", "%s", problem)
}

// applying is one attempt to merge a feed into a version.
type applying struct {
	table.Feed
	table *Table
	draft *draft
	// ordering names what the feed's sequences count.
	ordering string
	// added are the columns that the feed gives the table.
	added types.Schema
	// mayKeep is set if a change may leave columns as they are.
	mayKeep bool
	// taken are the entries for the ledger of taken files.
	taken []plans.Tuple
	// result has the counts that an edit does not know.
	result table.Result
}

func (t *Table) applyTo(base *version, source plan.Node, how table.Feed) (_ table.Result, err error) {
	a := &applying{Feed: how, table: t, draft: t.newDraft(base, "merge")}
	defer a.draft.close()
	if how.RestartSequences {
		a.draft.root.Sequences = sequences{Restarted: true}
	}
	rows, err := a.connected(source)
	if err != nil {
		return table.Result{}, err
	}
	if how.NewFiles {
		if rows, err = a.newFiles(rows); err != nil {
			return table.Result{}, err
		}
	}
	columns, rows, err := a.read(rows)
	if how.NewFiles && errors.Is(err, dataset.ErrNoRows) { // such files wait, as those of no bytes do
		a.taken, a.result.FilesTaken, err = nil, 0, nil
	}
	if err != nil {
		return table.Result{}, err
	} else if rows == nil {
		return a.finish(&editing{version: base, result: table.Result{FilesKept: base.fileCount()}}, nil)
	}
	changes := t.Kept(a.hashed(rows, columns.to))
	if how.BatchID != "" {
		if earlier, err := a.identify(changes, columns.to); err != nil || earlier.Replayed {
			return earlier, err
		}
	}
	j, err := a.newJudging(changes, columns)
	if err != nil {
		return table.Result{}, err
	}
	if len(columns.Dropped) > 0 && j.allWritesLate {
		// The feed may be older than the columns that it lacks.
		how.DropColumns, how.Partial = false, true
		return t.applyTo(base, source, how)
	}
	if j.version, err = t.recast(a.draft, columns); err != nil {
		return table.Result{}, err
	}
	edit, err := j.judge()
	if err != nil {
		return table.Result{}, err
	}
	e, err := t.edit(j.version, edit)
	if err != nil {
		return table.Result{}, err
	}
	return a.finish(e, j)
}

// read returns what a source does to the table's columns, and its rows as changes. Those are nil if there is none.
func (a *applying) read(source plan.Node) (_ reshaping, changes plan.Node, err error) {
	columns, err := a.renaming()
	if err != nil || source == nil {
		return columns, nil, err
	}
	if source, err = a.decode(source, columns.to); err != nil || source == nil {
		return columns, nil, err
	}
	source, schema, err := a.withNewNames(source)
	if err != nil {
		return columns, nil, err
	}
	if columns, err = a.reshaping(columns, source, schema); err != nil {
		return columns, nil, err
	}
	changes, err = a.changesOf(source, schema, columns.to)
	return columns, changes, err
}

// hashed gives sequenced changes a hash, by which one that is delivered twice is told from another of its sequence.
func (a *applying) hashed(changes plan.Node, s *shape) plan.Node {
	if a.SequenceColumn == "" {
		return changes
	}
	return plans.Step{Input: changes, Work: plans.Hashing{s.schema}}
}

// identify sums up the changes as a batch, and returns a result with Replayed set if the table has taken that.
func (a *applying) identify(changes plan.Node, s *shape) (table.Result, error) {
	fields := slices.Concat(s.schema, types.Schema{{Name: " op"}, {Name: " sequence"}})
	content := plans.Select(changes, append(s.columns(), op, sequence)...)
	sums, err := a.table.Aggregate(plans.Step{Input: content, Work: plans.Hashing{fields}}, plans.Counting...)
	if err != nil {
		return table.Result{}, err
	}
	a.draft.record.Batch = &batch{ID: a.BatchID, Content: plans.TallyOf(sums)}
	return a.table.replay(a.draft.base, a.draft.record.Batch)
}

// finish commits an edit and what is to be remembered of it, unless there is nothing to keep. j is nil with no change.
func (a *applying) finish(e *editing, j *judging) (table.Result, error) {
	d, base := a.draft, a.draft.base
	isNews := j != nil && (j.records > 0 || a.result.Skipped == 0)
	if !isNews { // changes that were all skipped say nothing of today's columns either
		e.version, e.result.FilesKept = base, base.fileCount()
		d.added, d.removed, d.root.Shards = nil, nil, base.entries
		if !a.RestartSequences {
			d.root.Sequences = base.Sequences
		}
	}
	isKept := !e.isEmpty() || e.shape != base.shape || j != nil && j.hasMemories() ||
		d.record.Batch != nil || a.result.FilesTaken > 0 || a.RestartSequences || a.movesOffsets()
	if !a.DryRun && isKept {
		if err := a.stage(e, j); err != nil {
			return table.Result{}, err
		}
	}
	r := e.result
	r.Version, r.Skipped, r.FilesTaken = base.Number, a.result.Skipped, a.result.FilesTaken
	if isNews && j.rewritesAll {
		r.FilesKept, r.FilesRewritten, r.Rewritten = 0, base.fileCount(), pathsOf(d.removed)
	}
	if a.DryRun || !isKept {
		return r, nil
	}
	return d.commit(e.shape, r)
}

func (a *applying) stage(e *editing, j *judging) error {
	if !e.isEmpty() {
		if err := e.write(a.draft); err != nil {
			return err
		}
	}
	if j != nil && j.hasMemories() {
		if err := j.remember(); err != nil {
			return err
		}
	}
	return a.noteTaken()
}

func isTruncation() expr.Expr { return op.Eq(feed.Truncate) }
