package cells

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/internal/textfile"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Table gathers the wanted columns of a batch.
type Table struct {
	Findings Findings
	Columns  []*Column
	// Fields gives the position of each among the columns of the findings.
	Fields []int
	// Starts gives where each row starts in its block.
	Starts []int32
	// Arena holds the texts that are not in the block as they are.
	Arena memory.Arena

	mode        Mode
	batch, kept *vector.Batch
	dropped     []bool
	rows        []int32
}

// NewTable refuses a column whose reading is in doubt.
func NewTable(request *dataset.Request, rules *Rules) (*Table, error) {
	findings, err := DecodeFindings(request.Findings)
	if err != nil {
		return nil, err
	}
	wanted := request.Columns
	fields := plan.SchemaOf(wanted)
	t := &Table{Findings: findings, Fields: spelling.MatchFields(fields, findings.Columns), mode: rules.Mode}
	t.batch, t.kept = vector.NewBatch(scalar.TypesOf(wanted)), vector.NewBatch(scalar.TypesOf(wanted))
	for i, field := range fields {
		var style Style
		if t.Fields[i] < 0 {
			return nil, fault.Internal("the column %s was not surveyed", field.Name)
		}
		if !findings.Declared {
			style = findings.Styles[t.Fields[i]]
		}
		if style.Doubt != "" {
			return nil, fault.New("AMBIGUOUS_VALUE",
				"in column `%s`, %s. To keep the column as text, set the option schemaHints to '%s string'",
				field.Name, style.Doubt, quoteName(field.Name))
		}
		t.Columns = append(t.Columns, NewColumn(field, style, rules))
	}
	return t, nil
}

func quoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// Pieces cuts a text into pieces, unless it is to be read whole.
func Pieces(text textfile.Text, request *dataset.Request, whole bool) ([]dataset.Piece, error) {
	findings, err := DecodeFindings(request.Findings)
	if err != nil {
		return nil, err
	}
	rowBytes := int64(0)
	for _, column := range request.Columns {
		layout := vector.LayoutOf(column.Type)
		rowBytes += int64(layout.Width())
		if !layout.IsFixed() {
			rowBytes += findings.LineBytes / int64(len(findings.Columns))
		}
	}
	return text.Pieces(cmp.Or(findings.PieceBytes, request.PieceBytes), whole, findings.LineBytes, rowBytes)
}

// Reset drops the rows.
func (t *Table) Reset() {
	t.Starts = t.Starts[:0]
	t.dropped = t.dropped[:0]
	t.Arena.Reset()
	for _, column := range t.Columns {
		column.Truncate(0)
	}
}

// EndRow ends the row that starts at an offset, with null in the columns that got no value, and flushes a full batch.
func (t *Table) EndRow(start, batchRows int, out exec.Consumer) error {
	t.Starts = append(t.Starts, int32(start))
	for _, column := range t.Columns {
		if column.Len() < len(t.Starts) {
			column.AddNull()
		}
	}
	if len(t.Starts) < batchRows {
		return nil
	}
	return t.Flush(out)
}

// Flush converts the rows, pushes them and drops them.
func (t *Table) Flush(out exec.Consumer) (err error) {
	defer t.Reset()
	t.batch.Len = len(t.Starts)
	if t.batch.Len == 0 {
		return nil
	}
	for i, column := range t.Columns {
		if t.batch.Columns[i], err = column.build(t.refuse); err != nil {
			return err
		}
	}
	if len(t.dropped) == 0 {
		return out.Push(t.batch)
	}
	t.rows = t.rows[:0]
	for row, dropped := range t.dropped {
		if !dropped {
			t.rows = append(t.rows, int32(row))
		}
	}
	t.kept.Select(t.batch, t.rows)
	if len(t.rows) == 0 {
		return nil
	}
	return out.Push(t.kept)
}

func (t *Table) refuse(row int, path string, why func(string) string) error {
	switch t.mode {
	case FailFast:
		return textfile.Malformed(int(t.Starts[row]), "%s", why(path))
	case DropMalformed:
		if len(t.dropped) == 0 {
			t.dropped = slices.Grow(t.dropped, len(t.Starts))[:len(t.Starts)]
			clear(t.dropped)
		}
		t.dropped[row] = true
	}
	return nil
}

// whyNot is for a [refusal] of a text.
func (c *Column) whyNot(text string) func(path string) string {
	return func(path string) string { return c.misfit(path, textfile.Quote(text), c.advice(text)) }
}

func (c *Column) misfit(path, value, advice string) string {
	return fmt.Sprintf("column `%s` has %s, and is of type %s%s", path, value, c.Type, advice)
}

// advice says what to do about a value that the column cannot hold. Its text is empty if its spelling is not the cause.
func (c *Column) advice(text string) string {
	switch {
	case c.style.Inferred:
		return ", which was inferred from a sample. Set the option inferSchema to all, or give the type with schemaHints"
	case text != "" && c.isOnlyInexact(text):
		return ", which would change it. With the option exactValues set to false, it is made to fit"
	case c.Type.IsDatetime():
		return ". The options dateOrder, dateFormat and timestampFormat say how dates are spelled"
	case c.Type.IsNumeric() && (strings.Contains(text, ",") || c.Type.IsIntegral() && strings.Contains(text, ".000")):
		return ". The option decimal says how numbers are punctuated"
	}
	return ". With the option mode set to PERMISSIVE, it is null"
}

// Hint gives columns the types that the user asked for. A hint for a column that the files lack does nothing.
func (f *Findings) Hint(hints types.Schema) {
	for i, at := range spelling.MatchFields(hints, f.Columns) {
		if at >= 0 {
			f.Columns[at].Type, f.Styles[at] = hints[i].Type, Style{}
		}
	}
}
