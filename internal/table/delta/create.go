package delta

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/lazy"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/marks"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// Definition describes a new table, whose columns are those of its first rows.
type Definition struct {
	// PartitionBy and NotNull name columns.
	PartitionBy, NotNull []string
	// Comments and CharTypes are by the name of the column. A char type is such as "varchar(3)".
	Comments, CharTypes map[string]string
	Properties          map[string]string
	Description         string
}

// Create makes a table of a plan's rows. With replace, it makes the next version of one that exists.
func (t *Table) Create(given Definition, rows plan.Node, replace bool) (table.Result, error) {
	return t.changeOrCreate(func(base *deltalog.Snapshot) (_ table.Result, err error) {
		operation, define := "CREATE TABLE AS SELECT", deltalog.Define
		if base.Exists() && !replace {
			return table.Result{}, fault.New("PATH_ALREADY_EXISTS", "%s is a Delta table already", t.Location())
		} else if base.Exists() {
			operation, define = "CREATE OR REPLACE TABLE AS SELECT", base.Replace
		}
		w, err := t.newWriting(base, operation, rows, WriteOptions{Overwrite: base.Exists()})
		if err != nil {
			return table.Result{}, err
		}
		defer w.Close()
		w.definition, err = define(deltalog.Spec{
			Columns: w.given, NotNull: given.NotNull, Partitions: given.PartitionBy, Comments: given.Comments,
			CharTypes: given.CharTypes, Properties: given.Properties, Description: given.Description,
		})
		if err != nil {
			return table.Result{}, err
		}
		return w.write()
	})
}

// checkVacant refuses to start a log in a folder that holds another table or other data, which a vacuum would delete.
// What a writer of Keel's has left, or is about to commit, is no such thing.
func (d *draft) checkVacant() error {
	dir := d.log.Dir
	if mark := marks.TableAt(dir.Ctx, dir.Store, dir.Root); mark != marks.Delta {
		if err := output.CheckTarget(d.Job, dir.Store, dir.Root); err != nil {
			return d.unlessCreated(err)
		}
	}
	for folders := []string{"."}; len(folders) > 0; folders = folders[1:] {
		entries, err := dir.List(folders[0])
		if err != nil {
			return err
		}
		for _, entry := range entries {
			switch name := path.Base(entry.Name); {
			case !marks.IsData(name):
			case entry.IsFolder && marks.IsPartition(name):
				folders = append(folders, entry.Name)
			case entry.IsFolder || !ownFileName().MatchString(name):
				return d.unlessCreated(fault.New("DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION",
					"%s holds %s, and a new Delta table needs an empty folder", dir.Root, entry.Name))
			}
		}
	}
	return nil
}

var ownFileName = lazy.Regexp(`^part-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\.`)

// unlessCreated has a change start again if another writer has made the table meanwhile.
func (d *draft) unlessCreated(err error) error {
	if exists, _ := d.log.Exists(); exists {
		return fmt.Errorf("%w of %s, which created the table first", deltalog.ErrConflict, d.Location())
	}
	return err
}

// definitionFor returns the definition that a table has after a write of rows with the given columns.
func definitionFor(base *deltalog.Snapshot, given types.Schema, o WriteOptions) (*deltalog.Definition, error) {
	if !base.Exists() {
		return deltalog.Define(deltalog.Spec{Columns: given, Partitions: o.PartitionBy, Properties: o.Properties})
	}
	shape := shapeOf(base.Definition)
	switch {
	case o.OverwriteSchema:
		return base.Replace(deltalog.Spec{
			Columns: given, Partitions: o.PartitionBy, Properties: base.Properties(), Description: base.Metadata.Description,
		})
	case len(o.PartitionBy) > 0 && !slices.EqualFunc(o.PartitionBy, shape.PartitionBy, strings.EqualFold):
		return nil, fault.New("DELTA_PARTITION_COLUMN_MISMATCH", "the table is partitioned by (%s), and not by (%s). "+
			"An overwrite with the option overwriteSchema changes that", list.Join(shape.PartitionBy), list.Join(o.PartitionBy))
	case o.MergeSchema:
		return base.Evolve(merged(types.Struct(shape.Schema...), types.Struct(given...), base.TypeWidening()).Fields)
	}
	return base.Definition, nil
}

// merged returns a table's type with the fields that only the given type has, at any depth.
func merged(own, given types.Type, widens bool) types.Type {
	if !own.IsNested() || own.Kind != given.Kind {
		if own.Kind == types.KindVoid || widens && deltalog.CanWiden(own, given) {
			return given
		}
		return own
	}
	own.Fields = slices.Clone(own.Fields)
	for i, at := range spelling.MatchFields(given.Fields, own.Fields) {
		if at < 0 {
			own.Fields = append(own.Fields, given.Fields[i])
		} else {
			own.Fields[at].Type = merged(own.Fields[at].Type, given.Fields[i].Type, widens)
		}
	}
	return own
}

// withFieldsOf gives a struct, and those within it, null for the fields that only the table's type has.
func withFieldsOf(value expr.Expr, from, to types.Type) (expr.Expr, types.Type) {
	whole := merged(from, to, false)
	if whole.Equal(from) || !from.IsNested() {
		return value, from
	}
	part := func(of expr.Expr, i int) expr.Expr {
		filled, _ := withFieldsOf(of, from.Fields[i].Type, whole.Fields[i].Type)
		return filled.Cast(whole.Fields[i].Type)
	}
	item := plans.Named("item of the list")
	switch from.Kind {
	case types.KindArray:
		return expr.Call("transform", value, expr.Lambda(part(item, 0), item.Path[0])), whole
	case types.KindMap:
		return expr.Call("transform_values", value, expr.Lambda(part(item, 1), "key of the item", item.Path[0])), whole
	}
	var fields []any
	for i, field := range whole.Fields {
		if i < len(from.Fields) {
			fields = append(fields, part(value.GetField(field.Name), i).As(field.Name))
		} else {
			fields = append(fields, plans.Null(field.Type).As(field.Name))
		}
	}
	return expr.When(value.IsNotNull(), expr.Struct(fields...)), whole
}
