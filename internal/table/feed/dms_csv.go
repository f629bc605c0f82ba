package feed

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/csvio"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/types"
)

// stampColumn is the column of TimestampColumnName in a file that has no header.
const stampColumn = "time of the commit"

const nameTheColumns = "Give the source's columns in their order with the option schema, or set AddColumnName in DMS"

// csvSpec reads the dialect that DMS writes, with none of the guesses that suit files which people save.
func (r *dmsReader) csvSpec(l dmsLayout, files []storage.Entry) dataset.Spec {
	options := map[string]string{
		"escape": `"`, "nullvalue": "NULL", "exactvalues": "true", "ignoreleadingwhitespace": "false", "totals": "keep",
		"skiprows": "0",
	}
	maps.Copy(options, without(r.options, "delimiter"))
	options["sep"], options["header"], options["enforceschema"] = l.separator, strconv.FormatBool(l.hasHeader), "true"
	if !l.isLoad {
		options["multiline"] = "true" // which reads a file as one piece, so that its rows can be counted
	}
	return dataset.Spec{Format: "csv", Files: files, Options: options}
}

// csvLayout takes the first separator with which the first row makes sense. Its columns have no types yet.
func (r *dmsReader) csvLayout(file dataset.File, l dmsLayout) (_ dmsLayout, refusal error) {
	separators := []string{",", "|", "\t", ";"}
	if given := cmp.Or(r.options["sep"], r.options["delimiter"]); given != "" {
		separators = []string{given}
	}
	widest := 0
	for _, l.separator = range separators {
		row, err := csvio.FirstRow(r.Job, file, r.csvSpec(l, nil).Options)
		if err == nil && len(row) == 1 && refusal != nil {
			continue
		} else if err == nil && len(row) > 0 {
			l.columns, l.hasHeader, err = r.columnsOf(row, l.isLoad)
		}
		if err == nil {
			return l, nil
		}
		if refusal == nil || len(row) > widest { // the likeliest separator tells best what is wrong
			refusal, widest = err, len(row)
		}
	}
	return l, refusal
}

func (r *dmsReader) columnsOf(row []string, isLoad bool) (columns types.Schema, isHeader bool, err error) {
	cells := list.Map(row, func(name string) types.Field { return types.Field{Name: name} })
	hasKey := !slices.ContainsFunc(r.target.Key, func(name string) bool { return spelling.IndexOfField(cells, name) < 0 })
	names := len(list.Filter(row, r.target.has))
	given, _ := strconv.ParseBool(r.options["header"])
	switch {
	case r.options["header"] != "":
		isHeader = given
	case hasKey && (r.isOp(row[0]) || names >= min(2, len(r.target.Schema))):
		isHeader = true
	case hasKey || row[0] == dmsOp:
		return nil, false, fault.New(classInvalid, "its first row, %s, has few of the table's columns, and may be a header. "+
			"The option header says whether it is", list.Join(row))
	}
	if !isHeader {
		columns, err = r.byPosition(row, isLoad)
		return columns, false, err
	}
	if r.isOp(row[0]) {
		cells[0].Name = rawOpColumn
	}
	for at, cell := range cells {
		if cell.Name == "" || spelling.IndexOfField(cells, cell.Name) != at {
			return nil, true, fault.New(classInvalid, "its header has a name that is blank or repeated: %s", list.Join(row))
		}
	}
	return cells, true, nil
}

// byPosition names the cells of a file with no header: perhaps an op, perhaps a time, and then the source's columns.
// Where two readings fit, neither is taken.
func (r *dmsReader) byPosition(row []string, isLoad bool) (columns types.Schema, _ error) {
	source, isDeclared := r.declared, r.declared != nil
	if !isDeclared {
		source = r.target.Schema
	}
	if !isDeclared && len(r.target.PartitionBy) > 0 {
		return nil, fault.New(classInvalid, "it has no header, and the table's order of columns may not be the source's, "+
			"since its partition columns (%s) come last. %s", list.Join(r.target.PartitionBy), nameTheColumns)
	}
	ops := []string{"I", "U", "D"}
	if isLoad {
		ops = []string{"I", ""}
	}
	rest := row
	if slices.Contains(ops, row[0]) && (len(row) > len(source) || !isLoad || row[0] != "" && !isDeclared) {
		columns, rest = append(columns, types.Field{Name: rawOpColumn}), row[1:]
	}
	if len(rest) == len(source)+1 && dmsTime().MatchString(rest[0]) && (isDeclared || !source[0].Type.IsDatetime()) {
		columns, rest = append(columns, types.Field{Name: stampColumn}), rest[1:]
	}
	if len(rest) != len(source) || !isLoad && len(row) == 1 {
		return nil, fault.New(classInvalid, "it has no header, and its first row has %s for the %s %s. %s",
			list.Count(len(rest), "value"), list.Count(len(source), "column"), list.Join(source.Names()), nameTheColumns)
	}
	return append(columns, list.Map(source, func(f types.Field) types.Field { return types.Field{Name: f.Name} })...), nil
}

// typeCSV gives columns the types that the options or the table have for them. Those of the others are inferred, from
// all files together. The first column is text if it may be DMS's timestamp.
func (r *dmsReader) typeCSV(groups []*dmsGroup) error {
	inferred := map[string]types.Schema{}
	for _, g := range list.Filter(groups, func(g *dmsGroup) bool { return g.isCSV }) {
		for i := range g.columns {
			column := &g.columns[i]
			isFirst := i == 0 || i == 1 && g.hasOp()
			column.Type = types.String
			if at := spelling.IndexOfField(r.known, column.Name); at >= 0 && (!isFirst || r.target.has(column.Name)) {
				column.Type = r.known[at].Type
			} else if !isFirst {
				if inferred[g.separator] == nil {
					var err error
					if inferred[g.separator], err = r.infer(groups, g.separator); err != nil {
						return err
					}
				}
				if at := spelling.IndexOfField(inferred[g.separator], column.Name); at >= 0 {
					column.Type = inferred[g.separator][at].Type
				}
			}
		}
	}
	return nil
}

func (r *dmsReader) infer(groups []*dmsGroup, separator string) (types.Schema, error) {
	var files []storage.Entry
	for _, g := range groups {
		if g.hasHeader && g.separator == separator {
			files = append(files, g.files...)
		}
	}
	spec := r.csvSpec(dmsLayout{hasHeader: true, separator: separator}, files)
	spec.Hints = r.known
	all, err := dataset.LibraryOf(r.Job).Open(r.Job, spec)
	if err != nil {
		return nil, err
	}
	return all.Schema(), nil
}
