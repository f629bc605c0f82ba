package organized

import (
	"maps"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// unit is what an edit does to one file.
type unit struct {
	numbered
	removed int64
	added   plans.Tally
	// run is 0 for a file that is patched, or dropped if no row is left. Files that are foreign, split or merge have
	// their rows cut into files anew, and those that are cut together share a run: the number of one of them, plus one.
	run int
}

func (u *unit) rowsAfter() int64 { return u.Rows - u.removed + u.added.Rows }

// editing is an edit on its way into a version.
type editing struct {
	*Table
	*version
	// removals has the address of each row to remove. additions has the rows to add, each with its home: the number of
	// the file that it goes to.
	removals, additions plan.Node
	units               []*unit
	// groups are those that have no tidy file yet, and fresh is all rows that go to them.
	groups []plans.Tuple
	fresh  plans.Tally
	result table.Result
}

// edit finds out what an edit does to a version. The edit must give the same rows each time that it is read.
func (t *Table) edit(base *version, rows plan.Node) (*editing, error) {
	removals := plans.Select(plans.Where(rows, plans.FileNumber.IsNotNull()), plans.FileNumber, plans.RowNumber,
		plans.Adds)
	e := &editing{Table: t, version: base, removals: removals}
	err := t.refuseNulls(base.shape, plans.Where(rows, plans.Adds))
	if err != nil {
		return nil, err
	}
	if e.additions, err = t.routed(base, plans.Select(plans.Where(rows, plans.Adds), base.columns()...),
		base.position); err != nil {
		return nil, err
	}
	if err := e.count(); err != nil {
		return nil, err
	}
	if err := e.balance(); err != nil {
		return nil, err
	}
	return e, e.describe()
}

func (e *editing) isEmpty() bool { return len(e.units)+len(e.groups) == 0 }

// count finds how many rows each file loses and gains.
func (e *editing) count() error {
	byFile := map[int]*unit{}
	unitOf := func(number types.Value) *unit {
		if byFile[int(number.Low)] == nil {
			byFile[int(number.Low)] = &unit{numbered: numbered{number: int(number.Low)}}
		}
		return byFile[int(number.Low)]
	}
	losses, err := e.Collect(plans.Group(e.removals, []expr.Expr{plans.FileNumber}, expr.Count("*"),
		expr.Call("count_if", plans.Adds)))
	if err != nil {
		return err
	}
	for _, row := range losses {
		removed, updated := row[1].Low, row[2].Low
		unitOf(row[0]).removed = removed
		e.result.Updated += updated
		e.result.Deleted += removed - updated
	}
	gains, err := e.Collect(plans.Group(e.hashed(e.additions), append([]expr.Expr{home}, e.group.Columns()...),
		plans.Counting...))
	if err != nil {
		return err
	}
	e.result.Inserted = -e.result.Updated
	for _, row := range gains {
		added := plans.TallyOf(row)
		e.result.Inserted += added.Rows
		if row[0].Low != newGroup {
			unitOf(row[0]).added = added
			continue
		}
		group := row[1 : len(row)-2]
		if err := e.checkFolders(group); err != nil {
			return err
		}
		e.groups = append(e.groups, group)
		e.result.FilesWritten += e.filesFor(added.Rows)
		e.fresh.Add(added)
	}
	slices.SortFunc(e.groups, e.group.Compare)
	for _, number := range slices.Sorted(maps.Keys(byFile)) {
		u := byFile[number]
		if u.dataFile, err = e.file(number); err != nil {
			return err
		}
		e.units = append(e.units, u)
	}
	return nil
}

func (s *shape) filesFor(rows int64) int { return int(ceilDiv(rows, s.Layout.RowsPerFile)) }

// balance marks the files that are to be split, and the neighbours that are to be merged. Those that the edit left
// alone become units too.
func (e *editing) balance() error {
	usual, tidyFiles := e.Layout.RowsPerFile, e.starts[e.tidyShards()]
	isSmall := func(u *unit) bool { return 2*u.rowsAfter() < usual }
	byFile := map[int]*unit{}
	for _, u := range e.units {
		byFile[u.number] = u
	}
	for _, u := range slices.Clone(e.units) {
		if 2*u.rowsAfter() > 3*usual || u.Foreign && u.rowsAfter() > 0 {
			u.run = u.number + 1
		}
		if !isSmall(u) || u.run > 0 || u.Loose {
			continue
		}
		// A run takes in changed neighbours for as long as they are small, and ends at the first unchanged one.
		members := []*unit{u}
		for _, direction := range []int{-1, 1} {
			for number := u.number + direction; 0 <= number && number < tidyFiles; number += direction {
				file, err := e.file(number)
				if err != nil {
					return err
				}
				neighbour, isChanged := byFile[number]
				if !isChanged {
					neighbour = &unit{numbered: numbered{file, number}}
				}
				if !isSmall(neighbour) || neighbour.run > 0 || !file.group().Equal(u.group()) {
					break
				}
				members = append(members, neighbour)
				if !isChanged {
					break
				}
			}
		}
		if members = list.Filter(members, func(m *unit) bool { return m.rowsAfter() > 0 }); len(members) > 1 {
			for _, m := range members {
				m.run = members[0].number + 1
				if byFile[m.number] == nil {
					byFile[m.number] = m
					e.units = append(e.units, m)
				}
			}
		}
	}
	slices.SortFunc(e.units, func(a, b *unit) int { return a.number - b.number })
	return nil
}

// describe fills in the result as far as it is known before anything is written.
func (e *editing) describe() error {
	r, runs := &e.result, map[int]int64{}
	r.Version = e.Number
	r.FilesRewritten = len(e.units)
	r.FilesKept = e.fileCount() - len(e.units)
	for _, u := range e.units {
		r.Rewritten = append(r.Rewritten, u.Path)
		if u.run > 0 {
			runs[u.run] += u.rowsAfter()
		} else if u.rowsAfter() > 0 {
			r.FilesWritten++
		}
	}
	for _, rows := range runs {
		r.FilesWritten += e.filesFor(rows)
	}
	if len(e.group.At) == 0 {
		return nil
	}
	loose := e.allShards()[e.tidyShards():]
	for _, group := range e.groups {
		existed, err := e.holdsGroup(loose, group, nil)
		if err != nil {
			return err
		} else if !existed {
			r.PartitionsCreated = append(r.PartitionsCreated, e.partitionName(group))
		}
	}
	return e.findEmptied()
}

func (e *editing) findEmptied() error {
	var groups []plans.Tuple
	dropped := map[int]bool{}
	for _, u := range e.units {
		if u.rowsAfter() == 0 {
			dropped[u.number] = true
			groups = append(groups, u.group())
		}
	}
	shards := e.allShards()
	for _, group := range e.group.Sorted(groups) {
		if _, gains := slices.BinarySearchFunc(e.groups, group, e.group.Compare); gains {
			continue
		}
		stays, err := e.holdsGroup(shards, group, dropped)
		if err != nil {
			return err
		} else if !stays {
			e.result.PartitionsEmptied = append(e.result.PartitionsEmptied, e.partitionName(group))
		}
	}
	return nil
}

// refuseNulls fails if a row has null in a column that is NOT NULL.
func (t *Table) refuseNulls(s *shape, rows plan.Node) error {
	for i, column := range s.set(s.Layout.NotNull).Columns() {
		message := "the column `" + s.Layout.NotNull[i] + "` is NOT NULL, and these keys would have null there"
		if err := t.RefuseKeys(s.merged, plans.Where(rows, column.IsNull()), "NOT_NULL_ASSERT_VIOLATION",
			message); err != nil {
			return err
		}
	}
	return nil
}
