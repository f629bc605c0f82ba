package frame

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/ipc"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/io/render"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Show prints the first 20 rows on standard output as Spark does, with each cell cut to 20 characters.
// To see more, or to print elsewhere, use [DataFrame.Print].
func (df DataFrame) Show(ctx context.Context) error {
	const shownRows, shownCharacters = 20, 20
	var header []string
	var parts [][][]string
	err := df.Limit(shownRows+1).act(ctx, "Show", func(job *exec.Job, root plan.Node) (err error) {
		header = plan.SchemaOf(root.Output()).Names()
		parts, err = gather(job, df.engine.runner, root, toCells(job))
		return err
	})
	if err != nil {
		return err
	}
	rows := slices.Concat(parts...)
	footer := ""
	if len(rows) > shownRows {
		rows, footer = rows[:shownRows], fmt.Sprintf("only showing top %d rows\n", shownRows)
	}
	table := render.NewTable(header, rows, shownCharacters)
	_, err = fmt.Fprintf(os.Stdout, "%s%s", table.AppendRule(table.AppendRows(table.AppendHeader(nil), rows)), footer)
	return err
}

// PrintFormat is a form in which [DataFrame.Print] writes rows.
type PrintFormat string

const (
	// PrintTable is a box of text for people, with nothing cut.
	PrintTable PrintFormat = "table"
	// PrintCSV has a header. Null is an empty cell, the empty string is "", binary is hexadecimal, and nested values
	// are JSON. The setting keel.csv.escapeFormulas guards strings against spreadsheets.
	PrintCSV PrintFormat = "csv"
	// PrintJSONL is a JSON object on each line.
	PrintJSONL PrintFormat = "jsonl"
	// PrintArrow is an Arrow IPC stream.
	PrintArrow PrintFormat = "arrow"
	// PrintHTML is a table element, for a notebook or a page. All text in it is escaped.
	PrintHTML PrintFormat = "html"
)

// heldBack is how much Print gathers before each write.
const heldBack = 1 << 20

// Print writes all rows to w as they are computed, in bounded memory. A query that fails within its first MiB of
// output writes nothing.
func (df DataFrame) Print(ctx context.Context, w io.Writer, format PrintFormat) error {
	var printer func(context.Context, io.Writer) error
	switch format {
	case PrintTable:
		printer = df.printTable
	case PrintCSV:
		printer = df.printCSV
	case PrintJSONL:
		printer = df.printJSONL
	case PrintArrow:
		printer = df.printArrow
	case PrintHTML:
		printer = df.printHTML
	default:
		return badArgument("there is no format %q; there are table, csv, jsonl, arrow and html", format)
	}
	out := bufio.NewWriterSize(w, heldBack)
	if err := printer(ctx, out); err != nil {
		return err
	}
	return out.Flush()
}

func toCells(job *exec.Job) converter[[][]string] {
	return func(batch *vector.Batch) ([][]string, error) {
		return render.Cells(batch, &job.Settings.Semantics), nil
	}
}

// printTable fits the columns to the first rows. A wider value further down sticks out.
func (df DataFrame) printTable(ctx context.Context, w io.Writer) error {
	const measuredBytes, perCell = 4 << 20, 32
	var header []string
	var held [][]string
	var table *render.Table
	heldBytes := 0
	draw := func() (text []byte) {
		if table == nil {
			table = new(render.NewTable(header, held, 0))
			text = table.AppendHeader(text)
		}
		text = table.AppendRows(text, held)
		held = nil
		return text
	}
	convert := func(job *exec.Job, schema types.Schema) (converter[[][]string], error) {
		header = schema.Names()
		return toCells(job), nil
	}
	for rows, err := range stream(ctx, df, "Print", convert) {
		if err != nil {
			return err
		}
		for _, cell := range slices.Concat(rows...) {
			heldBytes += perCell + len(cell)
		}
		held = append(held, rows...)
		if heldBytes+perCell*len(held) < measuredBytes {
			continue
		}
		if _, err := w.Write(draw()); err != nil {
			return err
		}
	}
	rest := draw()
	_, err := w.Write(table.AppendRule(rest))
	return err
}

// textFormat returns a result's header, and a function that spells its batches.
type textFormat func(job *exec.Job, schema types.Schema) (header []byte, spell func(*vector.Batch) []byte)

func (df DataFrame) printText(ctx context.Context, w io.Writer, footer string, format textFormat) error {
	var header []byte
	for text, err := range stream(ctx, df, "Print", func(job *exec.Job, schema types.Schema) (converter[[]byte], error) {
		var spell func(*vector.Batch) []byte
		header, spell = format(job, schema)
		return func(batch *vector.Batch) ([]byte, error) { return spell(batch), nil }, nil
	}) {
		if err != nil {
			return err
		}
		if header != nil {
			text = append(header, text...)
			header = nil
		}
		if _, err := w.Write(text); err != nil {
			return err
		}
	}
	_, err := w.Write(append(header, footer...))
	return err
}

func (df DataFrame) printCSV(ctx context.Context, w io.Writer) error {
	return df.printText(ctx, w, "", func(job *exec.Job, schema types.Schema) ([]byte, func(*vector.Batch) []byte) {
		csv := render.CSV{Zone: job.Settings.Zone, EscapeFormulas: job.Settings.EscapeFormulas, MarkNullRows: true}
		return csv.AppendHeader(nil, schema.Names()), func(batch *vector.Batch) []byte { return csv.Append(nil, batch) }
	})
}

func (df DataFrame) printJSONL(ctx context.Context, w io.Writer) error {
	return df.printText(ctx, w, "", func(job *exec.Job, schema types.Schema) ([]byte, func(*vector.Batch) []byte) {
		return nil, func(batch *vector.Batch) []byte {
			return render.JSON{Zone: job.Settings.Zone}.Append(nil, schema, batch)
		}
	})
}

func (df DataFrame) printHTML(ctx context.Context, w io.Writer) error {
	format := func(job *exec.Job, schema types.Schema) ([]byte, func(*vector.Batch) []byte) {
		header := render.AppendHTML([]byte("<table>\n"), [][]string{schema.Names()}, "th")
		return header, func(batch *vector.Batch) []byte {
			return render.AppendHTML(nil, render.Cells(batch, &job.Settings.Semantics), "td")
		}
	}
	return df.printText(ctx, w, "</table>\n", format)
}

func (df DataFrame) printArrow(ctx context.Context, w io.Writer) error {
	var schema *arrow.Schema
	var out *ipc.Writer
	convert := func(job *exec.Job, columns types.Schema) (converter[arrow.Record], error) {
		schema = arrowconv.ExportSchema(columns, job.Settings.Zone)
		return toArrow(job, columns)
	}
	for record, err := range stream(ctx, df, "Print", convert) {
		if err != nil {
			return err
		}
		if out == nil {
			out = ipc.NewWriter(w, ipc.WithSchema(schema))
		}
		if err := out.Write(record); err != nil {
			return err
		}
	}
	if out == nil {
		out = ipc.NewWriter(w, ipc.WithSchema(schema))
	}
	return out.Close()
}
