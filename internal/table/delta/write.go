package delta

import (
	"fmt"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/function/assignment"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// WriteOptions are Spark's options of a write to a Delta table.
type WriteOptions struct {
	// Overwrite replaces all rows, or those of the partitions that get new ones, or those for which ReplaceWhere is true.
	Overwrite, OnlyWrittenPartitions bool
	ReplaceWhere                     *expr.Expr
	// MergeSchema adds the columns that only the rows have. OverwriteSchema gives the table the rows' columns.
	MergeSchema, OverwriteSchema bool
	// PartitionBy partitions a new table. For one that exists it must be empty, or say how it is partitioned.
	PartitionBy               []string
	Compression, UserMetadata string
	// Properties are those of a new table.
	Properties map[string]string
	// A write with an AppID does nothing if the table has taken one of that ID whose AppVersion was as great.
	AppID      string
	AppVersion int64
}

// Insert adds rows, whose columns are matched by name.
func (t *Table) Insert(rows plan.Node) (table.Result, error) {
	return t.write(t.change, rows, WriteOptions{})
}

// Replace makes a plan's rows the next version.
func (t *Table) Replace(rows plan.Node) (table.Result, error) {
	return t.write(t.change, rows, WriteOptions{Overwrite: true})
}

// ReplacePartitions puts a plan's rows in the place of those for which a condition on partition columns is true. With
// onlyWritten, the partitions that get no rows stay.
func (t *Table) ReplacePartitions(rows plan.Node, condition expr.Expr, onlyWritten bool) (table.Result, error) {
	return t.write(t.change, rows, WriteOptions{Overwrite: true, ReplaceWhere: &condition,
		OnlyWrittenPartitions: onlyWritten})
}

// Write stores rows, and makes the table if there is none.
func (t *Table) Write(rows plan.Node, o WriteOptions) (table.Result, error) {
	isPartial := o.ReplaceWhere != nil || o.OnlyWrittenPartitions
	switch {
	case o.OverwriteSchema && (isPartial || !o.Overwrite):
		return table.Result{}, fault.New("INVALID_OPTIONS", "overwriteSchema needs an overwrite of the whole table")
	case o.ReplaceWhere != nil && !o.Overwrite:
		return table.Result{}, fault.New("INVALID_OPTIONS", "replaceWhere needs an overwrite")
	case o.AppID == deltalog.OwnApp:
		return table.Result{}, fault.New("INVALID_OPTIONS", "the txnAppId %q is Keel's own", o.AppID)
	}
	return t.write(t.changeOrCreate, rows, o)
}

type attempts = func(work func(base *deltalog.Snapshot) (table.Result, error)) (table.Result, error)

func (t *Table) write(try attempts, source plan.Node, o WriteOptions) (table.Result, error) {
	return try(func(base *deltalog.Snapshot) (_ table.Result, err error) {
		if taken, ok := base.Txn(o.AppID); ok && o.AppID != "" && taken.Version >= o.AppVersion {
			return table.Result{Version: base.Version, Replayed: true}, nil
		}
		w, err := t.newWriting(base, "WRITE", source, o)
		if err != nil {
			return table.Result{}, err
		}
		defer w.Close()
		if w.definition, err = definitionFor(base, w.given, o); err != nil {
			return table.Result{}, err
		}
		return w.write()
	})
}

// writing is one attempt to add a plan's rows to a table, or to put them in the place of others.
type writing struct {
	*draft
	WriteOptions
	source plan.Node
	// given are the source's columns. isDerived is set if its rows are made of the table's own.
	given     types.Schema
	isDerived bool
}

func (t *Table) newWriting(
	base *deltalog.Snapshot, operation string, source plan.Node, o WriteOptions,
) (*writing, error) {
	source, o.ReplaceWhere = plans.UsersRows(t.job, source), plans.UsersCondition(t.job, o.ReplaceWhere)
	analyzed, err := t.engine.Analyze(t.job, source)
	if err != nil {
		return nil, err
	}
	w := &writing{t.newDraft(base, operation), o, source, plan.SchemaOf(analyzed.Output()), isReadBy(base, analyzed)}
	w.compression = o.Compression
	w.Parameters["mode"] = map[bool]string{false: "Append", true: "Overwrite"}[o.Overwrite]
	if o.ReplaceWhere != nil {
		w.Parameters["predicate"] = o.ReplaceWhere.String()
	}
	if o.UserMetadata != "" {
		w.Notes["userMetadata"] = o.UserMetadata
	}
	if o.AppID != "" {
		w.Txns = append(w.Txns, deltalog.Txn{AppID: o.AppID, Version: o.AppVersion})
	}
	return w, merge.CheckNames(w.given)
}

func (w *writing) write() (table.Result, error) {
	rows, err := w.conformed()
	if err != nil {
		return table.Result{}, err
	}
	if w.IsExplained() {
		verb := map[bool]string{false: "Insert into", true: "Overwrite"}[w.Overwrite]
		return table.Result{}, w.Intercept(verb, w.Location(), "checks the constraints, and writes Delta files", rows)
	}
	if !w.base.Exists() {
		if err := w.checkVacant(); err != nil {
			return table.Result{}, err
		}
	}
	if err := w.checkConstraints(); err != nil {
		return table.Result{}, err
	}
	var rules []rule
	if where := w.ReplaceWhere; where != nil {
		rules = append(rules, rule{*where, "DELTA_REPLACE_WHERE_MISMATCH", "all new rows must meet " + where.String()})
		// A condition that partition columns alone cannot answer is one on rows, or is reported there as a mistake.
		if _, err := w.inPartitions(nil, *where); err != nil && w.base.Exists() {
			return w.replaceRows(rows, rules)
		}
	}
	if rows, err = w.admitted(rows, nil, rules...); err != nil {
		return table.Result{}, err
	}
	if w.Overwrite {
		if err := w.base.CheckRemovable(); err != nil {
			return table.Result{}, err
		}
	}
	var result table.Result
	if result.Inserted, err = w.writeNew(rows); err != nil {
		return table.Result{}, err
	}
	if w.Overwrite && w.base.Exists() {
		if err := w.removeReplaced(&result); err != nil {
			return table.Result{}, err
		}
	}
	return w.commit(result)
}

// checkConstraints refuses those of a new definition that do not fit its columns.
func (w *writing) checkConstraints() error {
	if w.definition != w.base.Definition && (w.Overwrite || !w.base.Exists()) {
		for _, constraint := range w.definition.Constraints() {
			if _, err := w.parseConstraint(constraint, w.definition.Schema.Logical()); err != nil {
				return fmt.Errorf("%w. That is in the table's constraint %s", err, constraint.Name)
			}
		}
	}
	return nil
}

func (w *writing) commit(result table.Result) (table.Result, error) {
	if w.isDerived {
		w.Reads = everyFile
	}
	if len(w.Adds)+len(w.Removes)+len(w.Txns) == 0 && w.definition == w.base.Definition && w.memory == nil {
		result.Version = w.base.Version
		return result, nil
	}
	return w.Commit(result)
}

func everyFile(*deltalog.File) bool { return true }

// conformed returns the rows with the table's columns. Those that they lack are null.
func (w *writing) conformed() (plan.Node, error) {
	shape, rows, given := shapeOf(w.definition), w.source, w.given
	for _, field := range given {
		if spelling.IndexOfField(shape.Schema, field.Name) < 0 {
			return nil, fault.New("INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_COLUMNS",
				"%s has no column `%s`. Drop it from the rows, or have it added by the option mergeSchema",
				w.Location(), field.Name)
		}
	}
	var values []expr.Expr
	for at, field := range shape.Schema {
		value := plans.Null(field.Type)
		if i := spelling.IndexOfField(given, field.Name); i >= 0 {
			var err error
			filled, from := withFieldsOf(plans.Named(field.Name), given[i].Type, field.Type)
			if value, err = assignment.Exactly(filled, from, field); err != nil {
				return nil, err
			}
		}
		values = append(values, value.As(plans.ColumnName(at)))
	}
	return plans.Select(rows, values...), nil
}

// removeReplaced has the draft remove the files of the partitions that an overwrite replaces.
func (w *writing) removeReplaced(result *table.Result) error {
	all, err := w.base.Files()
	if err != nil {
		return err
	}
	w.Removes, w.Reads = all, everyFile
	switch {
	// All new rows meet the condition, so their partitions do.
	case w.OnlyWrittenPartitions && len(w.definition.Schema.Partitions) > 0:
		if w.Reads, err = w.besides(w.Adds); err == nil {
			w.Removes = list.Filter(all, w.Reads)
		}
	case w.ReplaceWhere != nil:
		w.Removes, err = w.inPartitions(all, *w.ReplaceWhere)
		w.Reads = func(file *deltalog.File) bool {
			found, err := w.inPartitions([]*deltalog.File{file}, *w.ReplaceWhere)
			return err != nil || len(found) > 0
		}
	case !w.isDerived:
		err = w.forgetFeeds()
	}
	result.Deleted, _ = liveRows(w.Removes)
	result.FilesRewritten, result.FilesKept = len(w.Removes), len(all)-len(w.Removes)
	return err
}

// replaceRows is the overwrite for a condition that files may meet in part.
func (w *writing) replaceRows(rows plan.Node, rules []rule) (table.Result, error) {
	reads, shape := &reads{base: w.base}, shapeOf(w.definition)
	old, err := target{base: withDefinition(w.base, w.definition), reads: reads}.Rows()
	if err != nil {
		return table.Result{}, err
	}
	w.Reads = reads.includes
	edit := plan.Union{Parts: []plan.Node{shape.Deleting(plans.Where(old, *w.ReplaceWhere)), shape.Inserting(rows)}}
	e, err := w.edit(w.Kept(edit), nil, rules...)
	if err == nil {
		err = e.Write()
	}
	if err != nil {
		return table.Result{}, err
	}
	return w.commit(e.Result())
}
