package organized

import (
	"cmp"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/logical/lineage"
	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// Organize makes the table of a plan's rows. With overwrite, it makes the next version of one that exists.
func (t *Table) Organize(source plan.Node, layout table.Layout, overwrite bool) (table.Result, error) {
	source = plans.UsersRows(t.job, source)
	analyzed, err := t.Engine.Analyze(t.job, source)
	if err != nil {
		return table.Result{}, err
	}
	layout.Compression = cmp.Or(layout.Compression, t.job.Settings.Compression)
	s, err := newShape(plan.SchemaOf(analyzed.Output()), lineage.Annotations(t.job, analyzed), layout)
	if err != nil {
		return table.Result{}, err
	}
	renamed := make([]expr.Expr, len(s.schema))
	for at, field := range s.schema {
		renamed[at] = plans.Named(field.Name).As(plans.ColumnName(at))
	}
	rows, err := t.inRuns(s, plans.Select(source, renamed...), layout.BoundsOf)
	if err != nil {
		return table.Result{}, err
	}
	if t.IsExplained() {
		return table.Result{}, t.interceptFill(rows)
	}
	existed, err := t.dir.Exists(".")
	if err != nil {
		return table.Result{}, err
	}
	vacant := func() (*version, error) { return t.vacant(overwrite) }
	result, err := t.change(vacant, func(base *version) (table.Result, error) {
		return t.fill(base, s, rows, t.isReadBy(analyzed))
	})
	if err != nil && !existed && t.dir.KeepsEmptyFolders() {
		_ = t.dir.Uncancelled().Remove(".") // it stays if it holds anything
	}
	return result, err
}

// Replace makes a plan's rows the next version, with the table's columns and layout.
func (t *Table) Replace(source plan.Node) (table.Result, error) {
	source = plans.UsersRows(t.job, source)
	analyzed, err := t.Engine.Analyze(t.job, source)
	if err != nil {
		return table.Result{}, err
	}
	return t.change(t.current, func(base *version) (table.Result, error) {
		rows, err := base.merged.Whole(source, plan.SchemaOf(analyzed.Output()))
		if err != nil {
			return table.Result{}, err
		}
		if t.IsExplained() {
			return table.Result{}, t.interceptFill(rows)
		}
		return t.fill(base, base.shape, plans.Select(rows, plans.All, expr.Lit(0).As("run")), t.isReadBy(analyzed))
	})
}

// interceptFill hands on the plan of rows that become all of the table, if that is only explained.
func (t *Table) interceptFill(rows plan.Node) error {
	return t.Intercept("Organize", t.dir.Root, "checks the keys, and cuts the rows into files by ranges", rows)
}

// isReadBy reports whether an analyzed plan reads the table's last version, under whatever path.
func (t *Table) isReadBy(source plan.Node) bool {
	return plans.Scans(source, func(rows plan.Dataset) bool {
		s, ok := rows.(*snapshot)
		if !ok || !s.isLast {
			return false
		}
		own, err := t.readCommit(s.Number)
		return err == nil && own.Writer == s.Writer
	})
}

// inRuns keeps the rows apart that would be in different files of a model table, if there is one.
func (t *Table) inRuns(s *shape, rows plan.Node, model string) (plan.Node, error) {
	if model == "" {
		return plans.Select(rows, plans.All, expr.Lit(0).As("run")), nil
	}
	other, err := At(t.Engine, t.job, model)
	if err != nil {
		return nil, err
	}
	v, err := other.versionAt(0)
	if err != nil {
		return nil, err
	}
	if !slices.EqualFunc(s.position.Types(), v.position.Types(), types.Type.Equal) {
		return nil, badLayout("the bounds of %s are of (%s), and cannot serve for (%s)",
			model, v.position.Fields, s.position.Fields)
	}
	rows, err = t.routed(v, rows, s.position)
	return plans.Select(rows, plans.All, home.As("run")), err
}

// vacant returns the version that a new table follows.
func (t *Table) vacant(overwrite bool) (*version, error) {
	switch exists, err := t.Exists(); {
	case err != nil:
		return nil, err
	case exists && overwrite:
		return t.current()
	case exists:
		return nil, fault.New("PATH_ALREADY_EXISTS",
			"%s is an organized table already. To replace its rows, choose to overwrite (--overwrite)", t.dir.Root)
	}
	if err := output.CheckTarget(t.job, t.dir.Store, t.dir.Root); err != nil {
		return nil, err
	}
	entries, err := t.dir.List(".")
	if slices.ContainsFunc(entries, func(entry storage.Entry) bool { return entry.Name != ownFolder }) {
		return nil, fault.New("PATH_ALREADY_EXISTS",
			"%s holds other files, and a new organized table needs an empty folder. keel adopt takes files as they are",
			t.dir.Root)
	}
	return &version{dataMap: newDataMap(t.folder, nil)}, err
}

// fill replaces all rows. Unless the new ones are made of the old, they have had none of the changes that were merged.
func (t *Table) fill(base *version, s *shape, rows plan.Node, isDerived bool) (table.Result, error) {
	d := t.newDraft(base, "organize")
	defer d.Close()
	files, err := d.writeNew(t, s, rows)
	if err == nil {
		err = d.swapAll(s, files)
	}
	if err != nil {
		return table.Result{}, err
	}
	// The staged files are checked rather than the source, which may not give the same rows twice.
	if err := t.refuseBadRows(d.soFar(s)); err != nil {
		return table.Result{}, err
	}
	if !isDerived {
		d.root.Memories = merge.Memories{}
	} else if !s.merged.HasKeyOf(base.merged) {
		d.root.Sequences = merge.Sequences{}
	}
	if isDerived {
		if err := d.root.Sequences.Refit(t.merging(d), base.merged, s.merged); err != nil {
			return table.Result{}, err
		}
	}
	d.root.Touched, d.root.TouchedSome = nil, false
	return d.commit(s, table.Result{Inserted: sumOf(files).Rows, Deleted: base.Rows, FilesRewritten: base.fileCount()})
}

// refuseBadRows checks the keys and the NOT NULL columns of all rows.
func (t *Table) refuseBadRows(v *version) error {
	files, err := v.filesOf(v.allShards())
	if err != nil {
		return err
	}
	rows := v.rowsOf(files)
	if err := t.RefuseNullKeys(v.merged, rows); err != nil {
		return err
	}
	if err := t.refuseNulls(v.shape, rows); err != nil {
		return err
	}
	return t.RefuseRepeatedKeys(v.merged, rows)
}

// Describe returns the columns and the layout of the last version.
func (t *Table) Describe() (types.Schema, table.Layout, error) {
	v, err := t.versionAt(0)
	if err != nil {
		return nil, table.Layout{}, err
	}
	return v.schema, v.Layout, nil
}
