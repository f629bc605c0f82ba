package feed

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/lazy"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/function/assignment"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/internal/logical/lineage"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// DMS's rows have no sequence of their own. A change's is the time in its file's name and its row in that file, and all
// rows of a full load share the least. Files that are laid out alike are read by one scan, and the scans are united.

const (
	dmsOrdering = "DMS's files and rows"
	// dmsOp is the name that DMS gives the op. A table may have a column `op` besides.
	dmsOp = "Op"

	rawOpColumn = "op in the file"
	timeColumn  = "time of the file"
	rowColumn   = "row of the file"
)

// dmsTime matches the values of the column that the setting TimestampColumnName adds.
var dmsTime = lazy.Regexp(`^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?$`)

// dmsLayout is how a file is laid out.
type dmsLayout struct {
	isLoad, isCSV bool
	// columns are all that it has. The first may be [rawOpColumn].
	columns   types.Schema
	separator string
	hasHeader bool
}

func (l dmsLayout) hasOp() bool { return len(l.columns) > 0 && l.columns[0].Name == rawOpColumn }

// dmsGroup is files of one layout.
type dmsGroup struct {
	dmsLayout
	files []storage.Entry
	rows  plan.Node
	// data are the columns that come from the source.
	data types.Schema
}

type dmsReader struct {
	Engine
	target  Target
	format  string
	options map[string]string
	times   map[string]int64
	// declared is the option schema, and known has the types of that, of schemaHints and of the table.
	declared, known types.Schema
}

func readDMS(engine Engine, source plan.Node, target Target) (_ Changes, err error) {
	read, ok := source.(plan.Read)
	if !ok {
		return Changes{}, fault.New(classInvalid,
			"DMS's changes are ordered by the names of their files, so the feed must be a frame that only reads those")
	}
	files, err := Files(engine.Job, table.DMS, read)
	if err != nil {
		return Changes{}, err
	}
	files = list.Filter(files, func(f storage.Entry) bool { return f.Size > 0 })
	r, err := newDMSReader(engine, read, target)
	if err != nil {
		return Changes{}, err
	}
	if r.times, err = timesOf(files); err != nil {
		return Changes{}, err
	}
	groups, err := r.group(files)
	if err != nil || len(groups) == 0 {
		return Changes{}, err
	}
	if err := r.typeCSV(groups); err != nil {
		return Changes{}, err
	}
	var merger evolve.Merger
	for _, g := range groups {
		if err := r.open(g); err != nil {
			return Changes{}, err
		}
		if err := merger.Add(g.files[0].Name, g.data); err != nil {
			return Changes{}, err
		}
	}
	rows, err := r.unite(groups, merger.Schema())
	return Changes{Rows: rows, Ordering: dmsOrdering}, err
}

func newDMSReader(engine Engine, read plan.Read, target Target) (_ *dmsReader, err error) {
	r := &dmsReader{Engine: engine, target: target, format: strings.ToLower(read.Format)}
	r.options = without(read.Options, append([]string{"schema", "schemaHints", "mergeSchema"}, folderOptions...)...)
	if r.format != "" && r.format != "csv" && r.format != "parquet" {
		return nil, fault.New(classInvalid, "DMS writes csv or parquet, and not %s", r.format)
	}
	if r.declared, err = engine.parseColumns(read.Options["schema"]); err != nil {
		return nil, err
	}
	if len(r.declared) > 0 && r.isOp(r.declared[0].Name) {
		r.declared = r.declared[1:]
	}
	r.known, err = engine.withHints(read, slices.Concat(r.declared, target.textTypes()))
	return r, err
}

func (r *dmsReader) isOp(name string) bool {
	return name == dmsOp || !r.target.has(dmsOp) && strings.EqualFold(name, dmsOp)
}

// group looks at the start or the footer of each file.
func (r *dmsReader) group(files []storage.Entry) (groups []*dmsGroup, _ error) {
	layouts, err := dataset.Inspect(r.Job, files, r.layoutOf)
	if err != nil {
		return nil, err
	}
	byLayout := map[string]*dmsGroup{}
	for i, layout := range layouts {
		if len(layout.columns) == 0 {
			continue
		}
		for at, column := range layout.columns {
			layout.columns[at].Name = cmp.Or(r.target.Renamed[strings.ToLower(column.Name)], column.Name)
		}
		key := fmt.Sprint(layout.isLoad, layout.isCSV, layout.hasHeader, layout.separator, spellColumns(layout.columns))
		if byLayout[key] == nil {
			byLayout[key] = &dmsGroup{dmsLayout: layout}
			groups = append(groups, byLayout[key])
		}
		byLayout[key].files = append(byLayout[key].files, files[i])
	}
	return groups, nil
}

func (r *dmsReader) layoutOf(file dataset.File) (l dmsLayout, err error) {
	l.isLoad = loadName().MatchString(path.Base(file.Name))
	l.isCSV = r.format == "csv" || r.format == "" && !strings.Contains(strings.ToLower(path.Base(file.Name)), ".parquet")
	if l.isCSV {
		return r.csvLayout(file, l)
	}
	parquet, ok := dataset.LibraryOf(r.Job).Formats["parquet"].(dataset.Describer)
	if !ok {
		return l, fault.Internal("Parquet files state no columns")
	}
	if l.columns, err = parquet.Schema(file, r.options); err != nil {
		return l, err
	}
	if l.columns = slices.Clone(l.columns); len(l.columns) > 0 && r.isOp(l.columns[0].Name) {
		l.columns[0].Name = rawOpColumn
	} else if !l.isLoad {
		return l, fault.New(classInvalid, "its first column is not %s, which says what each change is", dmsOp)
	}
	return l, nil
}

// open sets a group's rows and data.
func (r *dmsReader) open(g *dmsGroup) error {
	spec := dataset.Spec{Format: "parquet", Files: g.files, Options: without(r.options)}
	spec.Options["mergeschema"] = "false" // they are known to agree
	if g.isCSV {
		spec = r.csvSpec(g.dmsLayout, g.files)
		spec.Schema = g.columns
	}
	files, err := dataset.LibraryOf(r.Job).Open(r.Job, spec)
	if err != nil {
		return err
	}
	timeOf := func(i int) types.Value { return types.IntValue(r.times[g.files[i].Name]) }
	files = withNames(files, g.files).WithConstant(types.Field{Name: timeColumn, Type: types.Long}, timeOf)
	names := append(g.columns.Names(), fileColumn, timeColumn)
	if !g.isLoad {
		files, names = files.WithRowNumbers(rowColumn), append(names, rowColumn)
	}
	g.rows = plan.Alias{Input: plan.Scan{Dataset: files}, Columns: names}
	g.data = list.Filter(g.columns, func(f types.Field) bool {
		// DMS can add the headers of a change as columns, which users tend to call as it does.
		return f.Name != rawOpColumn && (r.target.has(f.Name) || !strings.HasPrefix(strings.ToUpper(f.Name), "AR_H_"))
	})
	for _, name := range r.target.Key {
		if spelling.IndexOfField(g.data, name) < 0 {
			return fault.New(classInvalid, "%s has no column `%s`, which is in the table's key. It has only %s",
				g.files[0].Name, name, list.Join(g.data.Names()))
		}
	}
	return r.dropTimestamp(g)
}

// dropTimestamp leaves out the column of TimestampColumnName, which may have any name, unless the table has it. It is
// text in a fixed form, and comes before the source's columns.
func (r *dmsReader) dropTimestamp(g *dmsGroup) error {
	first := g.data[0]
	if r.target.has(first.Name) || first.Type.Kind != types.KindString {
		return nil
	}
	sample, err := r.Collect(plan.Limit{Input: selecting(g.rows, named(first.Name)), Count: 1})
	if err == nil && (len(sample) == 0 || dmsTime().MatchString(sample[0][0].Text)) {
		g.data = g.data[1:]
	}
	return err
}

func (r *dmsReader) unite(groups []*dmsGroup, all types.Schema) (plan.Node, error) {
	omits := slices.ContainsFunc(groups, func(g *dmsGroup) bool { return len(r.lacking(g, all)) > 0 })
	var union plan.Union
	for _, g := range groups {
		var columns []expr.Expr
		for _, field := range all {
			value := expr.Lit(nil).Cast(field.Type)
			if at := spelling.IndexOfField(g.data, field.Name); at >= 0 {
				var err error
				if value, err = assignment.Exactly(named(field.Name), g.data[at].Type, field); err != nil {
					return nil, err
				}
			}
			columns = append(columns, value.As(field.Name))
		}
		row := expr.Lit(0).Cast(types.Long)
		if !g.isLoad {
			row = named(rowColumn)
		}
		sequence := expr.Call("named_struct", expr.Lit("file"), named(timeColumn), expr.Lit("row"), row)
		columns = append(columns, g.op().As(OpColumn), sequence.As(SequenceColumn))
		if omits {
			names := expr.Call("array", r.lacking(g, all)...).Cast(types.Array(types.String))
			columns = append(columns, expr.When(g.op().In("U"), names).As(lineage.OmittedColumn))
		}
		union.Parts = append(union.Parts, selecting(g.rows, columns...))
	}
	return union, nil
}

// lacking returns the names of the table's columns that only other files have. A column that is new to the table has
// no value to lose.
func (r *dmsReader) lacking(g *dmsGroup, all types.Schema) (names []any) {
	for _, field := range all {
		if r.target.has(field.Name) && spelling.IndexOfField(g.data, field.Name) < 0 {
			names = append(names, expr.Lit(strings.ToLower(field.Name)))
		}
	}
	return names
}

// op takes a full load's rows for updates, since the table may have them. So are changes with no op, which DMS writes
// if it is told to leave deletes out.
func (g *dmsGroup) op() expr.Expr {
	if !g.hasOp() {
		return expr.Lit("U")
	}
	raw := named(rawOpColumn).Cast(types.String)
	place := expr.Call("concat", named(fileColumn), expr.Lit(" has the op "))
	if g.isLoad {
		return expr.When(raw.IsNull().Or(raw.In("", "I")), expr.Lit("U")).
			Otherwise(Refusing(place, raw, ", and a full load has only I"))
	}
	return expr.When(raw.In("I", "U", "D"), raw).Otherwise(Refusing(place, raw, ", and a change has I, U or D"))
}
