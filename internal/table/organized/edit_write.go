package organized

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// write stages the files of an edit, and checks that their rows and checksums add up.
func (e *editing) write(d *draft) ([]dataFile, error) {
	patched, err := e.patchFiles(d, list.Filter(e.units, func(u *unit) bool { return u.run == 0 && u.rowsAfter() > 0 }))
	if err != nil {
		return nil, err
	}
	recut, err := e.recutFiles(d, list.Filter(e.units, func(u *unit) bool { return u.run > 0 }))
	return append(patched, recut...), err
}

// numbering returns a plan that gives each unit's file, in the column key, a number in the column run.
func numbering(key expr.Expr, units []*unit, number func(i int) int) plan.Node {
	rows := make([]tuple, len(units))
	for i, u := range units {
		rows[i] = tuple{types.IntValue(int64(u.number)), types.IntValue(int64(number(i)))}
	}
	return constants(types.Schema{{Name: key.Path[0], Type: types.Int}, {Name: "run", Type: types.Int}}, rows)
}

func (e *editing) patchFiles(d *draft, units []*unit) ([]dataFile, error) {
	if len(units) == 0 {
		return nil, nil
	}
	inTurn := func(i int) int { return i }
	nulls := list.Map(e.schema, func(f types.Field) expr.Expr { return null(f.Type) })
	added := joining(e.additions, numbering(home, units, inTurn), plan.InnerJoin, home)
	removed := joining(e.removals, numbering(fileNumber, units, inTurn), plan.InnerJoin, fileNumber)
	input := plan.Union{Parts: []plan.Node{
		selecting(added, append(e.columns(), null(types.Long).As("row"), run)...),
		selecting(removed, append(nulls, rowNumber, run)...),
	}}
	old := list.Map(units, func(u *unit) dataFile { return *u.dataFile })
	written, err := d.writeFiles(e.Table, e.shape, input, partitioner.Direct(len(units), run), old)
	if err != nil {
		return nil, err
	}
	if len(written) != len(units) {
		return nil, fault.Internal("%d files were to be patched, and %d were", len(units), len(written))
	}
	return list.TryMap(written, func(w rewritten) (dataFile, error) {
		u := units[w.Partition]
		want := u.tally
		want.subtract(tally{u.removed, w.Removed.Checksum})
		want.add(u.added)
		e.result.RowGroupsCopied += w.Copied
		return w.File, e.checkSum(w.File.tally, want, u.Path)
	})
}

// recutFiles writes the rows of the files that split or merge, and those of new groups.
func (e *editing) recutFiles(d *draft, units []*unit) ([]dataFile, error) {
	if len(units)+len(e.groups) == 0 {
		return nil, nil
	}
	want := e.fresh
	ofNewGroups := where(e.additions, home.Eq(newGroup))
	parts := []plan.Node{selecting(ofNewGroups, append(e.columns(), expr.Lit(0).Cast(types.Int).As("run"))...)}
	if len(units) > 0 {
		old := e.rowsOf(list.Map(units, func(u *unit) numbered { return u.numbered }))
		kept := joining(old, e.removals, plan.AntiJoin, fileNumber, rowNumber)
		withRun := func(rows plan.Node, file expr.Expr) plan.Node {
			runs := numbering(file, units, func(i int) int { return units[i].run })
			return selecting(joining(rows, runs, plan.InnerJoin, file), append(e.columns(), run)...)
		}
		parts = append(parts, withRun(e.additions, home), withRun(kept, fileNumber))
		removed, err := e.tallyRemoved(list.Filter(units, func(u *unit) bool { return u.removed > 0 }))
		if err != nil {
			return nil, err
		}
		want.subtract(removed)
		for _, u := range units {
			want.add(u.tally)
			want.add(u.added)
		}
	}
	written, err := d.writeNew(e.Table, e.shape, plan.Union{Parts: parts})
	if err != nil {
		return nil, err
	}
	return written, e.checkSum(sumOf(written), want, "the files that were split or merged")
}

func (e *editing) tallyRemoved(units []*unit) (tally, error) {
	old := e.rowsOf(list.Map(units, func(u *unit) numbered { return u.numbered }))
	removed := selecting(joining(old, e.removals, plan.SemiJoin, fileNumber, rowNumber), e.columns()...)
	sums, err := e.collect(grouping(e.hashed(removed), nil, counting...))
	if err != nil {
		return tally{}, err
	}
	return tallyOf(sums[0]), nil
}

func sumOf(files []dataFile) (sum tally) {
	for i := range files {
		sum.add(files[i].tally)
	}
	return sum
}

func (t *Table) checkSum(got, want tally, of string) error {
	if got == want {
		return nil
	}
	return fault.New(classDamaged+".CHECKSUM",
		"the rows of %s do not add up: the change should leave %d with the checksum %s, and leaves %d with %s. "+
			"Nothing was changed; keel verify %s tells if a file is damaged",
		of, want.Rows, want.Checksum, got.Rows, got.Checksum, t.dir.Root)
}
