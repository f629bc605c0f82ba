package delta

import (
	"maps"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// editing is an edit on its way into a draft.
type editing struct {
	*draft
	// rows is the edit, and additions those of its rows that add, as they are stored. Each of those has the address of
	// the row that it updates, if any.
	rows, additions plan.Node
	// by has the columns that the change found its rows by.
	by []int
	// numbers are those of the files that lose rows, and changed the files themselves.
	numbers []int
	changed []*deltalog.File
	// removed and replaced count, by a file's number, the rows that it loses, and those that others take the place of.
	removed, replaced map[int]int64
	// fresh is how many rows go to new files.
	fresh  int64
	result table.Result
}

// edit finds out what an edit does, and checks the rows that it adds.
func (d *draft) edit(rows plan.Node, by []int, more ...rule) (*editing, error) {
	files, err := d.base.Files()
	if err != nil {
		return nil, err
	}
	e := &editing{draft: d, rows: rows, by: by, removed: map[int]int64{}, replaced: map[int]int64{}}
	losses, err := d.Collect(plans.Group(e.removals(), []expr.Expr{plans.FileNumber}, expr.Count("*"),
		expr.Call("count_if", plans.Adds)))
	if err != nil {
		return nil, err
	}
	for _, row := range losses {
		e.removed[int(row[0].Low)] = row[1].Low
		e.result.Updated += row[2].Low
		e.result.Deleted += row[1].Low - row[2].Low
	}
	if len(losses) > 0 {
		if err := d.base.CheckRemovable(); err != nil {
			return nil, err
		}
	}
	e.numbers = slices.Sorted(maps.Keys(e.removed))
	e.changed = list.Pick(files, e.numbers)
	added := plans.Select(plans.Where(rows, plans.Adds), append(e.columns(), plans.Address...)...)
	if e.additions, err = d.admitted(added, []string{"file", "row"}, more...); err != nil {
		return nil, err
	}
	if err := e.place(); err != nil {
		return nil, err
	}
	e.describe(len(files))
	return e, nil
}

func (d *draft) columns() []expr.Expr { return shapeOf(d.definition).Columns() }

func (e *editing) removals() plan.Node {
	return plans.Select(plans.Where(e.rows, plans.FileNumber.IsNotNull()), plans.FileNumber, plans.RowNumber, plans.Adds)
}

// inPlace is true for an addition that takes the place of the row that it updates, since it stays in its partition.
var inPlace = plans.Named("in place")

// place gives the additions the column inPlace, and counts them.
func (e *editing) place() error {
	stays, rows := plans.FileNumber.IsNotNull(), e.additions
	if schema := e.definition.Schema; len(schema.Partitions) > 0 {
		partitions, err := e.partitionsOf(e.changed)
		if err != nil {
			return err
		}
		var names []string
		for _, at := range schema.Partitions {
			old := "old " + plans.ColumnName(at)
			names = append(names, old)
			stays = stays.And(e.exactly(at, plans.Column(at)).EqNullSafe(e.exactly(at, plans.Named(old))))
		}
		partitions = plans.Join(plan.Alias{Input: partitions, Columns: append(names, "task")}, tasksOf(e.numbers),
			plan.InnerJoin, task)
		rows = plans.Join(rows, partitions, plan.LeftJoin, plans.FileNumber)
	}
	e.additions = plans.Select(rows, append(e.columns(), plans.FileNumber, plans.RowNumber, stays.As("in place"))...)
	counts := []expr.Expr{expr.Count("*")}
	for at, column := range e.definition.Schema.Columns {
		if column.CharType != "" { // a value is checked when it is computed, and a dry run must check it too
			counts = append(counts, expr.Count(plans.Column(at)))
		}
	}
	gains, err := e.Collect(plans.Group(e.additions, []expr.Expr{plans.FileNumber, inPlace}, counts...))
	e.result.Inserted = -e.result.Updated
	for _, row := range gains {
		e.result.Inserted += row[2].Low
		if row[1].Bool() {
			e.replaced[int(row[0].Low)] = row[2].Low
		} else {
			e.fresh += row[2].Low
		}
	}
	return err
}

// task is the position of a file among some.
var task = plans.Named("task")

// tasksOf returns a plan with the number of each of some files, and its position among them.
func tasksOf(numbers []int) plan.Node {
	rows := make([]plans.Tuple, len(numbers))
	for i, number := range numbers {
		rows[i] = plans.Tuple{types.IntValue(int64(number)), types.IntValue(int64(i))}
	}
	return plans.Constants(types.Schema{{Name: "file", Type: types.Int}, {Name: "task", Type: types.Int}}, rows)
}

func (e *editing) describe(files int) {
	r := &e.result
	r.Version, r.FilesKept, r.FilesRewritten = e.base.Version, files-len(e.changed), len(e.changed)
	r.FilesWritten = len(e.changed) + int((e.fresh+rowsPerTask-1)/rowsPerTask)
	r.Rewritten = list.Map(e.changed, func(file *deltalog.File) string { return deltalog.DecodePath(file.Path) })
}

func (e *editing) IsEmpty() bool        { return len(e.changed) == 0 && e.fresh == 0 }
func (e *editing) Result() table.Result { return e.result }

func (e *editing) Write() error {
	e.Removes = e.changed
	if err := e.patch(); err != nil {
		return err
	}
	if e.fresh > 0 {
		fresh := plans.Select(plans.Where(e.additions, expr.Not(inPlace)), e.columns()...)
		sum, err := e.run(e.inTasks(fresh, e.by), appending{e.destination()})
		if err == nil {
			err = e.checkCount(sum, nil, -e.fresh)
		}
		if err != nil {
			return err
		}
	}
	// Readers take the rows of new files for inserts, unless a commit has files of changes.
	if !e.definition.ChangeDataFeed() || len(e.changed) == 0 {
		return nil
	}
	return e.writeChanges()
}

// patch writes the changed files anew. One that loses all its rows is not read.
func (e *editing) patch() error {
	work := patching{To: e.destination()}
	var numbers []int
	var files []*deltalog.File
	var lost int64
	for i, number := range e.numbers {
		if rows, ok := e.changed[i].LiveRows(); ok && rows == e.removed[number] && e.replaced[number] == 0 {
			continue
		}
		old, err := e.oldFileOf(e.changed[i])
		if err != nil {
			return err
		}
		numbers, files, work.Old = append(numbers, number), append(files, e.changed[i]), append(work.Old, old)
		lost += e.removed[number] - e.replaced[number]
	}
	if len(files) == 0 {
		return nil
	}
	nulls := list.Map(e.definition.Schema.Logical(), func(f types.Field) expr.Expr { return plans.Null(f.Type) })
	leaving := func(rows plan.Node) plan.Node {
		return plans.Select(rows, append(slices.Clip(nulls), plans.RowNumber, expr.Lit(false), plans.FileNumber)...)
	}
	changes := plan.Union{Parts: []plan.Node{
		plans.Select(plans.Where(e.additions, inPlace), append(e.columns(), plans.RowNumber, inPlace, plans.FileNumber)...),
		leaving(plans.Where(e.additions, plans.FileNumber.IsNotNull().And(expr.Not(inPlace)))),
		leaving(plans.Where(e.removals(), expr.Not(plans.Adds))),
	}}
	input := plans.Join(changes, tasksOf(numbers), plan.InnerJoin, plans.FileNumber)
	input = plans.Select(input, append(e.columns(), plans.RowNumber, inPlace, task)...)
	input = plan.Repartition{Input: input, By: partitioner.Direct(len(files), task)}
	sum, err := e.run(plan.Sort{Input: input, Keys: []expr.SortKey{plans.RowNumber.Asc()}, WithinPartitions: true}, work)
	if err != nil {
		return err
	}
	e.result.RowGroupsCopied = sum.Copied
	return e.checkCount(sum, files, lost)
}

// writeChanges writes the change data feed: each row that is removed, and each that is added.
func (e *editing) writeChanges() error {
	old := allRows(withDefinition(e.base, e.definition)).only(e.numbers).withAddresses()
	before := plans.Join(shapeOf(e.definition).Addressed(plan.Scan{Dataset: old}), e.removals(), plan.InnerJoin,
		plans.Address...)
	typed := func(rows plan.Node, isUpdate expr.Expr, ifUpdate, otherwise string) plan.Node {
		kind := expr.If(isUpdate, expr.Lit(ifUpdate), expr.Lit(otherwise))
		return plans.Select(rows, append(e.columns(), kind.As("type"))...)
	}
	changes := plan.Union{Parts: []plan.Node{
		typed(before, plans.Adds, "update_preimage", "delete"),
		typed(e.additions, plans.FileNumber.IsNotNull(), "update_postimage", "insert"),
	}}
	to := e.destination()
	to.OfChanges = true
	sum, err := e.run(e.inTasks(changes, e.by), appending{to})
	if err != nil {
		return err
	}
	return e.checkCount(sum, nil, -(e.result.Inserted + 2*e.result.Updated + e.result.Deleted))
}
