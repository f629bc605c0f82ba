package csvio

import (
	"bytes"
	"cmp"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/internal/cells"
	"github.com/keel/keel/internal/io/internal/textfile"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/render"
	"github.com/keel/keel/types"
)

// NewWriter returns the format of CSV files with the schema. The options have keys in lower case.
func NewWriter(job *exec.Job, schema types.Schema, options map[string]string) (output.Format, error) {
	set := option.NewSet(options)
	d, rules := dialectOf(set), cells.Patterns(set, job.Settings.Semantics, calendar.Dialect.NewFormat)
	csv := render.CSV{
		Zone: rules.Zone, ISO: true, Separator: d.separator, Quote: d.quote, Escape: d.escape,
		Comment: set.Char("comment", 0), Null: set.Text("nullValue", ""),
		LineEnd: set.Choice("lineSep", "\n", "\r\n"), DecimalComma: set.Choice("decimal", ".", ",") == ",",
		QuoteAll: set.Bool("quoteAll", false), EscapeFormulas: set.Bool("escapeFormulas", job.Settings.EscapeFormulas),
		TrimLeft: set.Bool("ignoreLeadingWhiteSpace", false), TrimRight: set.Bool("ignoreTrailingWhiteSpace", false),
	}
	if empty, ok := set.Lookup("emptyValue"); ok {
		csv.Empty = &empty
	}
	if d.quote == 0 {
		set.Refuse("quote", "one character when CSV is written", "")
	}
	for _, field := range schema {
		set.Fail(cells.CheckJSON(types.Schema{field}))
	}
	isShared := set.Bool(sharedOption, false)
	keepsToLines := isShared && !set.Bool("multiLine", false)
	if isShared && len(schema) == 1 && csv.Null == "" {
		csv.Null = string([]byte{d.quote, d.quote}) // Spark leaves out a blank line
	}
	var header []byte
	// A table's readers leave these lines out.
	for range min(set.Count("skipRows", 0), textfile.MaxSkippedLines) {
		header = append(header, '\n')
	}
	if set.Bool("header", true) {
		header = csv.AppendHeader(header, schema.Names())
	}
	extension := "." + cmp.Or(set.Choice("extension", "csv", "tsv"), "csv")
	format, err := textfile.NewWriter(set, extension, header, func(text []byte, batch *vector.Batch) ([]byte, error) {
		start := len(text)
		text = csv.Append(text, rules.Formatted(batch))
		if keepsToLines && hasLineEnds(text[start:], batch.Len, csv.LineEnd) {
			return nil, fault.New("INVALID_PARAMETER_VALUE", "a value holds a line end, at which Spark would cut its row. "+
				"Give the table the option multiLine, or replace the character")
		}
		return text, nil
	})
	set.Fail(err)
	return format, set.Finish(option.WritingCSV)
}

// hasLineEnds reports whether the text of some rows has any but those that end them.
func hasLineEnds(text []byte, rows int, end string) bool {
	return bytes.Count(text, []byte{'\n'})+bytes.Count(text, []byte{'\r'}) > rows*max(len(end), 1)
}
