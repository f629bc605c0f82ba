package dataset

import (
	"context"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

const (
	// piecesPerWorker is enough for the workers to finish at about the same time.
	piecesPerWorker = 4
	leastPieceBytes = 1 << 20
	mostPieceBytes  = 128 << 20
	// columnBytes is about what a worker's vectors for one column take in Go's heap, however few the rows.
	columnBytes = 12 << 10
)

// Scan implements [exec.Dataset].
func (d *Dataset) Scan(job *exec.Job, request plan.ScanRequest) (exec.Scan, error) {
	s := &source{format: d.format}
	s.recipe = recipe{Format: d.formatName, Request: Request{Options: d.options, Findings: d.findings}}
	var stored []int
	for i, column := range request.Columns {
		column.Name = d.schema[request.Fields[i]].Name
		if position := slices.Index(d.partitionFields, request.Fields[i]); position >= 0 {
			counts := slices.Contains(d.counting, request.Fields[i])
			s.Constants = append(s.Constants, constant{Column: i, Position: position, Type: column.Type, Counts: counts})
		} else {
			if slices.Contains(request.Exact, request.Fields[i]) {
				s.Request.Exact = append(s.Request.Exact, len(s.Request.Columns))
			}
			s.Request.Columns, stored = append(s.Request.Columns, column), append(stored, request.Fields[i])
		}
	}
	s.Request.Mapping = d.mapping.Pick(stored)
	// A column that numbers the rows has no one value in a file.
	pruning := NewPruning(request, d.schema, list.Map(d.partitionFields, func(field int) int {
		if slices.Contains(d.counting, field) {
			return -1
		}
		return field
	}))
	files, err := Prune(job, pruning, d.files, func(f *file) []types.Value { return f.values })
	if err == nil && d.isUnsized {
		err = job.IO(len(files), func(ctx context.Context, i int) error { return files[i].measure(ctx) })
	}
	if err != nil {
		return exec.Scan{}, err
	}
	s.files = files
	var bounded []expr.Column
	for i, column := range s.Request.Columns {
		if !s.Request.Mapping.Part(i).HasUUID() {
			bounded = append(bounded, column)
		}
	}
	s.Request.Filters = filtersOver(bounded, request.Filters)
	var bytes int64
	for _, f := range files {
		bytes += f.Size
	}
	s.Request.PieceBytes = min(max(bytes/int64(piecesPerWorker*job.Threads()), leastPieceBytes), mostPieceBytes)
	pieces, err := eachFile(job, files, func(f File) ([]Piece, error) { return d.format.Split(f, &s.Request) })
	if err != nil {
		return exec.Scan{}, err
	}
	if _, tellsRows := d.format.(RowTeller); !tellsRows && s.needsRowNumbers() {
		s.Request.Filters = nil // no row of a piece may be skipped
	}
	job.ExpectReaders(int64(len(request.Columns)) * columnBytes)
	for _, ofFile := range pieces {
		for _, piece := range ofFile {
			job.ExpectReaders(piece.Holds)
		}
	}
	return s.plan(job, pieces), nil
}

// filtersOver returns the filters that read only the columns.
func filtersOver(columns []expr.Column, filters []expr.Expr) []expr.Expr {
	return list.Filter(filters, func(filter expr.Expr) bool {
		for node := range filter.Nodes() {
			if node.Kind == expr.KindColumn && scalar.IndexOf(columns, node.ID) < 0 {
				return false
			}
		}
		return !filter.Has(expr.Positional)
	})
}

// source reads pieces of files, and adds the values of their partitions.
type source struct {
	recipe
	format Format
	files  []*file
}

// recipe is the part of a source that is plain data.
type recipe struct {
	Format    string
	Request   Request
	Constants []constant
	Pieces    []placedPiece
}

// constant says that a column of each batch is the partition value at a position.
type constant struct {
	Column, Position int
	Type             types.Type
	// Counts makes the column the number of the row in its file instead.
	Counts bool
}

type placedPiece struct {
	Piece
	File, Partition int
}

func (s *source) needsRowNumbers() bool {
	return slices.ContainsFunc(s.Constants, func(c constant) bool { return c.Counts }) ||
		slices.ContainsFunc(s.files, func(f *file) bool { return f.deleted != nil })
}

// plan takes the pieces of each file.
func (s *source) plan(job *exec.Job, pieces [][]Piece) exec.Scan {
	p := newPacking(list.Map(s.files, func(f *file) int64 { return f.Size }), &job.Settings)
	scan := exec.Scan{Source: s, Partitions: p.count, Rule: p.rule}
	if slices.ContainsFunc(s.files, (*file).isPipe) {
		scan.Source = struct{ exec.Source }{s} // it is no [exec.Shipper], since no other process has the pipe
	}
	for i, f := range s.files {
		rowBytes := 0
		for _, c := range s.Constants {
			rowBytes += vector.LayoutOf(c.Type).Width() + len(f.values[c.Position].Text)
		}
		for _, piece := range pieces[i] {
			s.Pieces = append(s.Pieces, placedPiece{Piece: piece, File: i, Partition: p.partitionOf(i, piece.Offset)})
			scan.Rows += piece.Rows
			scan.Bytes += piece.Bytes + piece.Rows*int64(rowBytes)
		}
	}
	return scan
}

func (s *source) Morsels() []int {
	return list.Map(s.Pieces, func(p placedPiece) int { return p.Partition })
}

func (s *source) Open(w *exec.Worker) (exec.Reader, error) {
	read, err := s.format.NewReader(w, &s.Request)
	if err != nil {
		return nil, err
	}
	width := len(s.Request.Columns) + len(s.Constants)
	return &reader{source: s, worker: w, read: read, numbers: vector.New(types.Long),
		batch: vector.Batch{Columns: make([]*vector.Vector, width)}}, nil
}

type reader struct {
	*source
	worker *exec.Worker
	read   PieceReader
	batch  vector.Batch

	numbers *vector.Vector
	// open is the file being read, which knows the number of the next row.
	open  *handle
	sieve sieve

	out exec.Consumer
	// refusal is the error that out returned, which is not the file's fault.
	refusal error
}

func (r *reader) Read(morsel int, out exec.Consumer) error {
	piece := r.Pieces[morsel]
	f := r.files[piece.File]
	for _, c := range r.Constants {
		r.batch.Columns[c.Column] = vector.NewConstant(c.Type, f.values[c.Position])
	}
	deleted, err := f.deletedRows(r.worker)
	if err != nil {
		return f.explain(err)
	}
	r.sieve.start(deleted)
	r.out, r.refusal = out, nil
	err = f.use(r.worker.Context(), func(file File) error {
		r.open = file.handle
		file.MoveTo(piece.First)
		return r.read(file, piece.Piece, r)
	})
	if r.refusal != nil {
		return r.refusal
	}
	return f.explain(err)
}

func (r *reader) Push(batch *vector.Batch) error {
	stored, constants := batch.Columns, r.Constants
	for i, column := range r.batch.Columns {
		if len(constants) > 0 && constants[0].Column == i {
			if constants[0].Counts {
				r.batch.Columns[i] = r.count(batch.Len)
			} else {
				column.Repeat(batch.Len)
			}
			constants = constants[1:]
		} else {
			r.batch.Columns[i], stored = stored[0], stored[1:]
		}
	}
	r.batch.Len = batch.Len
	live := r.sieve.apply(&r.batch, r.open.row)
	r.open.row += int64(batch.Len)
	if live.Len > 0 {
		r.refusal = r.out.Push(live)
	}
	return r.refusal
}

func (r *reader) count(rows int) *vector.Vector {
	r.numbers.Reset(rows)
	numbers := vector.Values[int64](r.numbers)
	for i := range numbers {
		numbers[i] = r.open.row + int64(i)
	}
	return r.numbers
}
