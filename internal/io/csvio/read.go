// Package csvio reads and writes CSV. Programs use it through a frame; docs/csv.md has its rules and options.
package csvio

import (
	"errors"
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/internal/cells"
	"github.com/keel/keel/internal/io/internal/textfile"
)

// Reader is the [dataset.Format] of CSV files. Its pieces are ranges of bytes.
type Reader struct{}

// Split implements [dataset.Format].
func (Reader) Split(file dataset.File, request *dataset.Request) ([]dataset.Piece, error) {
	options, err := newReadOptions(cells.WithoutPatterns(request.Options), settings.Semantics{})
	if err != nil {
		return nil, err
	}
	return cells.Pieces(textfile.Text{File: file, Encoding: options.encoding}, request, options.multiLine)
}

// NewReader implements [dataset.Format].
func (Reader) NewReader(w *exec.Worker, request *dataset.Request) (dataset.PieceReader, error) {
	findings, err := cells.DecodeFindings(request.Findings)
	if err != nil {
		return nil, err
	}
	r := &pieceReader{worker: w, scope: w.Memory.Child("reading CSV")}
	r.options, err = newReadOptions(withSettled(request.Options, findings.Settled), w.Job.Settings.Semantics)
	if err != nil {
		return nil, err
	}
	if r.table, err = cells.NewTable(request, &r.options.rules); err != nil {
		return nil, err
	}
	return r.read, nil
}

type pieceReader struct {
	worker  *exec.Worker
	scope   *memory.Scope
	options *readOptions
	table   *cells.Table

	// text is the file that rows and positions are for.
	text textfile.Text
	rows *records
	// positions gives the cell of each wanted column, or -1, and unnamed the cells that must be empty.
	positions, unnamed []int
	// bounds holds those of a batch's rows, one after another.
	bounds []int32
	// totals is the offset of the last row so far if it seems to hold totals, or 0.
	totals    int64
	hasWarned bool
}

func (r *pieceReader) read(file dataset.File, piece dataset.Piece, out exec.Consumer) error {
	if r.text.File.Name != file.Name {
		if err := r.open(file); err != nil {
			return err
		}
	}
	text := r.text
	text.File = file
	r.totals = 0
	from, to, err := text.Bounds(piece, r.rows.layout.first, r.options.finder(r.rows.layout))
	if err != nil || from == to || r.rows.layout.width == 0 {
		return err
	}
	r.rows.endsFile = to >= file.Size
	err = text.Read(from, to, func(block textfile.Block) (int, error) {
		r.rows.reset(block)
		err := r.parse(block.Offset, out)
		if errors.Is(err, errOpenQuote) && block.Last && to != textfile.End {
			return 0, textfile.Malformed(r.rows.at,
				"a quoted cell is never closed, or holds so many rows of its own that the file "+
					"cannot be read in parallel. Set the option multiLine to true to read it from start to end")
		}
		return r.rows.at, r.rows.unfinished(err)
	})
	if remark := r.rows.remarkOnEmpty(); remark != "" && !r.hasWarned && !r.rows.layout.warned.Swap(true) {
		r.hasWarned = true
		r.worker.Job.Warn(file.Name + " " + remark)
	}
	if err == nil && r.rows.endsFile && r.totals > 0 {
		return text.Place(r.totals, &textfile.Mistake{Message: lastIsTotals})
	}
	return err
}

// open matches the wanted columns to the cells of a file.
func (r *pieceReader) open(file dataset.File) error {
	text, err := textfile.OpenToScan(r.worker, r.scope, file, r.options.encoding)
	if err != nil {
		return err
	}
	l, positions, err := r.options.match(text, r.table.Findings)
	if err != nil {
		return err
	}
	r.unnamed = r.unnamed[:0]
	for i := len(l.header) - 1; !r.table.Findings.Declared && i >= 0; i-- {
		if l.header[i] != "" || slices.Contains(positions, i) {
			break
		}
		r.unnamed = append(r.unnamed, i)
	}
	r.text = text
	r.rows = newRecords(r.options, &l)
	r.positions = list.Pick(positions, r.table.Fields)
	return nil
}

// parse pushes the whole rows of the block at an offset.
func (r *pieceReader) parse(offset int64, out exec.Consumer) (err error) {
	const mostCells = 1 << 18
	batchRows := min(r.worker.Job.Settings.BatchRows, max(mostCells/r.rows.layout.width, 1))
	for more := true; more && err == nil; {
		r.bounds = r.bounds[:0]
		for len(r.table.Starts) < batchRows {
			before, start := len(r.bounds), 0
			r.bounds, start, err = r.rows.next(r.bounds)
			if more = len(r.bounds) > before; !more {
				break
			}
			r.table.Starts = append(r.table.Starts, int32(start))
		}
		if n := len(r.table.Starts); n > 0 {
			r.totals = r.rows.totalsAt(r.bounds, offset+int64(r.table.Starts[n-1]))
		}
		if err := r.flush(out); err != nil {
			return err
		}
	}
	return err
}

func (r *pieceReader) flush(out exec.Consumer) error {
	stride := r.rows.layout.width + 1
	for _, position := range r.unnamed {
		for row, start := range r.table.Starts {
			text, _ := r.rows.cell(r.bounds[row*stride:], position, &r.table.Arena)
			if !isSpaces(text) && r.options.rules.Mode == cells.FailFast {
				return textfile.Malformed(int(start),
					"cell %d has %s, but no name in the header and no value in the rows that were sampled. "+
						"Set the option inferSchema to all", position+1, textfile.Quote(text))
			}
		}
	}
	for i, column := range r.table.Columns {
		if r.positions[i] < 0 {
			for range r.table.Starts {
				column.AddNull()
			}
		} else if err := r.gather(column, r.positions[i]); err != nil {
			return err
		}
	}
	return r.table.Flush(out)
}

// gather fills a column from one cell of each row.
func (r *pieceReader) gather(column *cells.Column, position int) error {
	n, stride, rows := len(r.table.Starts), r.rows.layout.width+1, r.rows
	texts, nulls := vector.Sized(column.Texts, n), vector.Sized(column.Nulls, n)
	isPlain := !rows.trimLeft && !rows.trimRight && r.options.nullValue == ""
	isDoubling := rows.quote != 0 && rows.escape == rows.quote
	text, skip, quote := rows.text, len(rows.separator), rows.quote
	for row := range texts {
		pair := r.bounds[row*stride+position:][:2]
		switch start, end := int(pair[0])+skip, int(pair[1]); {
		case start < end && isPlain && text[start] != quote:
			texts[row], nulls[row] = text[start:end], false
		case start+2 < end && isDoubling && text[start] == quote && start+1+strings.IndexByte(text[start+1:], quote) == end-1:
			texts[row], nulls[row] = text[start+1:end-1], false
		default:
			texts[row], nulls[row] = rows.cell(pair, 0, &r.table.Arena)
		}
	}
	if column.Type.IsNested() {
		return r.table.AddJSON(column, slices.Clone(texts), slices.Clone(nulls))
	}
	column.Texts, column.Nulls = texts, nulls
	return nil
}
