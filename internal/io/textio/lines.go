// Package textio reads and writes plain lines, and the delimited text of Hive's tables. Programs use it through a
// frame.
package textio

import (
	"golang.org/x/text/encoding"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/internal/cells"
	"github.com/keel/keel/internal/io/internal/textfile"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/types"
)

// Lines is the [dataset.Format] in which each line is a row of one string.
type Lines struct{}

func checkOneString(schema types.Schema) error {
	if len(schema) != 1 || schema[0].Type.Kind != types.KindString {
		return fault.New("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
			"the format text has one column of strings, and not %s", schema)
	}
	return nil
}

// lineOptions also reports whether a file is one row.
func lineOptions(set *option.Set) (_ encoding.Encoding, whole bool) {
	return textfile.Encoding(set), set.Bool("wholeText", false)
}

// Survey implements [dataset.Surveyor].
func (Lines) Survey(survey dataset.Survey) (types.Schema, []byte, error) {
	const usualLine = 80
	set, schema := option.NewSet(survey.Options), survey.Declared
	if schema == nil {
		schema = types.Schema{{Name: "value", Type: types.String}}
	}
	lineOptions(set)
	set.Fail(checkOneString(schema))
	if err := set.Finish(option.ReadingText); err != nil {
		return nil, nil, err
	}
	return cells.Declared(schema, usualLine).Encode(survey)
}

// Split implements [dataset.Format].
func (Lines) Split(file dataset.File, request *dataset.Request) ([]dataset.Piece, error) {
	named, whole := lineOptions(option.NewSet(request.Options))
	return cells.Pieces(textfile.Text{File: file, Encoding: named}, request, whole)
}

// NewReader implements [dataset.Format].
func (Lines) NewReader(w *exec.Worker, request *dataset.Request) (dataset.PieceReader, error) {
	table, err := cells.NewTable(request, &cells.Rules{})
	named, whole := lineOptions(option.NewSet(request.Options))
	scope := w.Memory.Child("reading text")
	return func(file dataset.File, piece dataset.Piece, out exec.Consumer) error {
		text, err := textfile.OpenToScan(w, scope, file, named)
		if err != nil {
			return err
		}
		add := func(start int, line []byte) error {
			for _, column := range table.Columns {
				column.Add(memory.View(line))
			}
			return table.EndRow(start, w.Job.Settings.BatchRows, out)
		}
		if !whole {
			return text.ReadLines(piece, 0, eachLine(table, out, add))
		}
		return text.Read(0, textfile.End, func(block textfile.Block) (int, error) {
			if !block.Last {
				return 0, nil
			}
			if err := add(0, block.Text); err != nil {
				return 0, err
			}
			return 0, table.Flush(out)
		})
	}, err
}

// eachLine returns the parser that has add put each line in the table.
func eachLine(table *cells.Table, out exec.Consumer, add func(start int, line []byte) error) textfile.Parser {
	return func(block textfile.Block) (int, error) {
		for start, line := range textfile.Lines(block.Text) {
			if err := add(start, line); err != nil {
				return 0, err
			}
		}
		return len(block.Text), table.Flush(out)
	}
}

// NewLinesWriter returns the format that writes each string as a line, and null as an empty one.
func NewLinesWriter(_ *exec.Job, schema types.Schema, options map[string]string) (output.Format, error) {
	set := option.NewSet(options)
	set.Fail(checkOneString(schema))
	format, err := textfile.NewWriter(set, ".txt", nil, func(text []byte, batch *vector.Batch) ([]byte, error) {
		for row, line := range vector.Values[string](batch.Columns[0]) {
			if !batch.Columns[0].IsNull(row) {
				text = append(text, line...)
			}
			text = append(text, '\n')
		}
		return text, nil
	})
	set.Fail(err)
	return format, set.Finish(option.WritingText)
}
