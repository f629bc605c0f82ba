package organized

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// write stages the files of an edit, checks that their rows and checksums add up, and puts them in the draft.
func (e *editing) write(d *draft) error {
	patched, err := e.patchFiles(d, list.Filter(e.units, func(u *unit) bool { return u.run == 0 && u.rowsAfter() > 0 }))
	if err != nil {
		return err
	}
	tidy, err := e.recutFiles(d, list.Filter(e.units, func(u *unit) bool { return u.run > 0 && !u.Loose }), e.fresh)
	if err != nil {
		return err
	}
	loose, err := e.recutFiles(d, list.Filter(e.units, func(u *unit) bool { return u.run > 0 && u.Loose }), plans.Tally{})
	if err != nil {
		return err
	}
	d.root.Touched = e.group.Sorted(append(list.Map(e.units, func(u *unit) plans.Tuple { return u.group() }), e.groups...))
	d.root.TouchedSome = true
	return d.swap(e.version, filesOfUnits(e.units), slices.Concat(patched, tidy, loosened(loose)))
}

func filesOfUnits(units []*unit) []numbered {
	return list.Map(units, func(u *unit) numbered { return u.numbered })
}

func loosened(files []dataFile) []dataFile {
	for i := range files {
		files[i].Loose = true
	}
	return files
}

// numbering returns a plan that gives each file, in the column key, a number in the column run.
func numbering(key expr.Expr, files []numbered, number func(i int) int) plan.Node {
	rows := make([]plans.Tuple, len(files))
	for i, file := range files {
		rows[i] = plans.Tuple{types.IntValue(int64(file.number)), types.IntValue(int64(number(i)))}
	}
	return plans.Constants(types.Schema{{Name: key.Path[0], Type: types.Int}, {Name: "run", Type: types.Int}}, rows)
}

func (e *editing) patchFiles(d *draft, units []*unit) ([]dataFile, error) {
	if len(units) == 0 {
		return nil, nil
	}
	files, inTurn := filesOfUnits(units), func(i int) int { return i }
	nulls := list.Map(e.schema, func(f types.Field) expr.Expr { return plans.Null(f.Type) })
	added := plans.Join(e.additions, numbering(home, files, inTurn), plan.InnerJoin, home)
	removed := plans.Join(e.removals, numbering(plans.FileNumber, files, inTurn), plan.InnerJoin, plans.FileNumber)
	input := plan.Union{Parts: []plan.Node{
		plans.Select(added, append(e.columns(), plans.Null(types.Long).As("row"), run)...),
		plans.Select(removed, append(nulls, plans.RowNumber, run)...),
	}}
	written, err := d.writeFiles(e.Table, e.shape, input, partitioner.Direct(len(units), run), entriesOf(files))
	if err != nil {
		return nil, err
	}
	if len(written) != len(units) {
		return nil, fault.Internal("%d files were to be patched, and %d were", len(units), len(written))
	}
	return list.TryMap(written, func(w rewritten) (dataFile, error) {
		u := units[w.Partition]
		want := u.Tally
		want.Subtract(plans.Tally{Rows: u.removed, Checksum: w.Removed.Checksum})
		want.Add(u.added)
		e.result.RowGroupsCopied += w.Copied
		w.File.Loose = u.Loose
		return w.File, e.checkSum(w.File.Tally, want, u.Path)
	})
}

// recutFiles writes the rows of some units anew. If fresh counts rows, it also writes those of the new groups.
func (e *editing) recutFiles(d *draft, units []*unit, fresh plans.Tally) ([]dataFile, error) {
	var parts []plan.Node
	if fresh.Rows > 0 {
		ofNewGroups := plans.Where(e.additions, home.Eq(newGroup))
		parts = append(parts, plans.Select(ofNewGroups, append(e.columns(), expr.Lit(0).Cast(types.Int).As("run"))...))
	}
	old, want := filesOfUnits(units), fresh
	if len(units) > 0 {
		kept := plans.Join(e.rowsOf(old), e.removals, plan.AntiJoin, plans.Address...)
		withRun := func(rows plan.Node, file expr.Expr) plan.Node {
			runs := numbering(file, old, func(i int) int { return units[i].run })
			return plans.Select(plans.Join(rows, runs, plan.InnerJoin, file), append(e.columns(), run)...)
		}
		parts = append(parts, withRun(e.additions, home), withRun(kept, plans.FileNumber))
		removed, err := e.tallyRemoved(units)
		if err != nil {
			return nil, err
		}
		want.Subtract(removed)
		for _, u := range units {
			want.Add(u.Tally)
			want.Add(u.added)
		}
	}
	if len(parts) == 0 {
		return nil, nil
	}
	written, err := d.writeNew(e.Table, e.shape, plan.Union{Parts: parts})
	if err != nil {
		return nil, err
	}
	return written, e.checkRecut(written, want, old)
}

// tallyRemoved reads no file that has no checksum to subtract from.
func (e *editing) tallyRemoved(units []*unit) (sum plans.Tally, _ error) {
	var summed []numbered
	for _, u := range units {
		if u.Unsummed {
			sum.Rows += u.removed
		} else if u.removed > 0 {
			summed = append(summed, u.numbered)
		}
	}
	if len(summed) == 0 {
		return sum, nil
	}
	old := e.rowsOf(summed)
	removed := plans.Select(plans.Join(old, e.removals, plan.SemiJoin, plans.Address...), e.columns()...)
	sums, err := e.Aggregate(e.hashed(removed), plans.Counting...)
	if err != nil {
		return plans.Tally{}, err
	}
	sum.Add(plans.TallyOf(sums))
	return sum, nil
}

func sumOf(files []dataFile) (sum plans.Tally) {
	for i := range files {
		sum.Add(files[i].Tally)
	}
	return sum
}

// checkRecut checks files whose rows come from old ones. If one of those has no checksum, only their rows are counted.
func (t *Table) checkRecut(written []dataFile, want plans.Tally, old []numbered) error {
	got := sumOf(written)
	if slices.ContainsFunc(old, func(f numbered) bool { return f.Unsummed }) {
		want.Checksum = got.Checksum
	}
	return t.checkSum(got, want, "the files that were cut anew")
}

func (t *Table) checkSum(got, want plans.Tally, of string) error {
	if got == want {
		return nil
	}
	return fault.New(classDamaged+".CHECKSUM",
		"the rows of %s do not add up: the change should leave %d with the checksum %s, and leaves %d with %s. "+
			"Nothing was changed; keel verify %s tells if a file is damaged",
		of, want.Rows, want.Checksum, got.Rows, got.Checksum, t.dir.Root)
}
