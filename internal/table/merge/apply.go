package merge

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
func (t Table) Apply(source plan.Node, how table.Feed) (table.Result, error) {
	if err := checkFeed(how); err != nil {
		return table.Result{}, err
	}
	source = plans.UsersRows(t.Job, source)
	how.Upsert = how.Upsert || how.Format != ""
	how.OmittedIsNull = how.OmittedIsNull || t.Job.Settings.OmittedIsNull && !how.Partial
	if how.SequenceColumn == "" {
		t = t.refusingStreams()
	}
	return t.Change(func(base Version) (table.Result, error) { return t.applyTo(base, source, how) })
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
	table Table
	base  Version
	// shape is the base's, with the feed's key.
	shape *Shape
	draft Draft
	// memories are the draft's, and before is a copy of them as they were.
	memories *Memories
	before   Memories
	// ordering names what the feed's sequences count.
	ordering string
	// added are the columns that the feed gives the table.
	added types.Schema
	// mayKeep is set if a change may leave columns as they are.
	mayKeep bool
	// isNamed is set once the draft has the batch's ID.
	isNamed bool
	// taken are the entries for the ledger of taken files.
	taken []plans.Tuple
	// result has the counts that an edit does not know.
	result table.Result
}

func (t Table) applyTo(base Version, source plan.Node, how table.Feed) (_ table.Result, err error) {
	a := &applying{Feed: how, table: t, base: base, draft: base.Begin("merge")}
	defer a.draft.Close()
	if a.shape, err = base.Shape().withKey(a.oldNamesOfKey()); err != nil {
		return table.Result{}, err
	}
	if a.memories, err = a.draft.Memories(); err != nil {
		return table.Result{}, err
	}
	a.before = *a.memories
	if how.RestartSequences {
		a.memories.Sequences = Sequences{Restarted: true}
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
		return a.finish(nil, nil)
	}
	changes := t.Kept(a.hashed(rows, columns.To))
	if how.BatchID != "" {
		if earlier, err := a.identify(changes, columns.To); err != nil || earlier.Replayed {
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
	if j.version, err = t.Reshape(a.draft, columns); err != nil {
		return table.Result{}, err
	}
	edit, err := j.judge()
	if err != nil {
		return table.Result{}, err
	}
	e, err := a.draft.Edit(edit)
	if err != nil {
		return table.Result{}, err
	}
	return a.finish(e, j)
}

// read returns what a source does to the table's columns, and its rows as changes. Those are nil if there is none.
func (a *applying) read(source plan.Node) (_ Reshaping, changes plan.Node, err error) {
	columns, err := a.renaming()
	if err != nil || source == nil {
		return columns, nil, err
	}
	if source, err = a.decode(source, columns.To); err != nil || source == nil {
		return columns, nil, err
	}
	source, schema, err := a.withNewNames(source)
	if err != nil {
		return columns, nil, err
	}
	if columns, err = a.reshaping(columns, source, schema); err != nil {
		return columns, nil, err
	}
	changes, err = a.changesOf(source, schema, columns.To)
	return columns, changes, err
}

// hashed gives sequenced changes a hash, by which one that is delivered twice is told from another of its sequence.
func (a *applying) hashed(changes plan.Node, s *Shape) plan.Node {
	if a.SequenceColumn == "" {
		return changes
	}
	return plans.Step{Input: changes, Work: plans.Hashing{Fields: s.Schema}}
}

// identify sums up the changes as a batch, and returns a result with Replayed set if the table has taken that.
func (a *applying) identify(changes plan.Node, s *Shape) (table.Result, error) {
	fields := slices.Concat(s.Schema, types.Schema{{Name: " op"}, {Name: " sequence"}})
	content := plans.Select(changes, append(s.Columns(), op, sequence)...)
	sums, err := a.table.Aggregate(plans.Step{Input: content, Work: plans.Hashing{Fields: fields}}, plans.Counting...)
	if err != nil {
		return table.Result{}, err
	}
	a.isNamed = true
	return a.draft.Name(Batch{ID: a.BatchID, Content: plans.TallyOf(sums)})
}

// finish commits an edit and what is to be remembered of it, unless there is nothing to keep. Both are nil if there is
// no change.
func (a *applying) finish(e Edit, j *judging) (table.Result, error) {
	isNews := j != nil && (j.records > 0 || a.result.Skipped == 0)
	if !isNews { // changes that were all skipped say nothing of today's columns either
		a.draft.Unshape()
		if !a.RestartSequences {
			a.memories.Sequences = a.before.Sequences
		}
	}
	changesRows := isNews && !e.IsEmpty()
	isKept := changesRows || isNews && j.reshapes || j != nil && j.hasMemories() ||
		a.isNamed || a.result.FilesTaken > 0 || a.RestartSequences || a.movesOffsets()
	commits := isKept && !a.DryRun
	var err error
	if commits && changesRows {
		err = e.Write()
	}
	if err == nil && commits {
		err = a.remember(j)
	}
	if err != nil {
		return table.Result{}, err
	}
	r := a.base.Unchanged()
	if isNews {
		r = e.Result()
	}
	r.Skipped, r.FilesTaken = a.result.Skipped, a.result.FilesTaken
	if !commits {
		return r, nil
	}
	return a.draft.Commit(r)
}

func (a *applying) remember(j *judging) error {
	if j != nil && j.hasMemories() {
		if err := j.remember(); err != nil {
			return err
		}
	}
	return a.noteTaken()
}

func isTruncation() expr.Expr { return op.Eq(feed.Truncate) }
