// Package inmemory is the dataset of rows that a program gave to the engine.
package inmemory

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"sort"
	"time"

	"github.com/apache/arrow/go/v15/arrow/ipc"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// morselRows is small enough to share out a modest input, and large enough for a task's overhead not to show.
const morselRows = 64 * vector.BatchRows

// Dataset is rows in Go's heap. They are the program's own data, so they do not count against the budget.
type Dataset struct {
	schema  types.Schema
	batches []*vector.Batch
	// ends holds, for each batch, the number of rows up to its end.
	ends []int
	rows int
	// rounded has the positions of the columns that lost nanoseconds.
	rounded []int
}

// New takes over batches of any length, whose columns are flat or are dictionaries with a sealed base.
func New(schema types.Schema, batches []*vector.Batch) *Dataset {
	d := &Dataset{schema: schema, batches: batches}
	for _, batch := range batches {
		d.rows += batch.Len
		d.ends = append(d.ends, d.rows)
	}
	return d
}

// FromRows copies rows of single values. It suits metadata, and not data.
func FromRows[Row ~[]types.Value](schema types.Schema, rows []Row) *Dataset {
	batch := &vector.Batch{Len: len(rows)}
	for i, field := range schema {
		values := list.Map(rows, func(row Row) types.Value { return row[i] })
		batch.Columns = append(batch.Columns, vector.FromValues(field.Type, values...))
	}
	return New(schema, []*vector.Batch{batch})
}

// Schema implements [exec.Dataset].
func (d *Dataset) Schema() types.Schema { return d.schema }

func (d *Dataset) String() string { return list.Count(d.rows, "row") + " in memory" }

// Scan cuts the rows into even partitions, as Spark does with a collection.
func (d *Dataset) Scan(job *exec.Job, request plan.ScanRequest) (exec.Scan, error) {
	if err := d.checkExact(request.Exact); err != nil {
		return exec.Scan{}, err
	}
	picked := list.Map(d.batches, func(batch *vector.Batch) *vector.Batch {
		return &vector.Batch{Columns: list.Pick(batch.Columns, request.Fields), Len: batch.Len}
	})
	s := &source{data: New(list.Pick(d.schema, request.Fields), picked)}
	partitions := job.Settings.Parallelism()
	for partition := range partitions {
		end := (partition + 1) * d.rows / partitions
		for first := partition * d.rows / partitions; first < end; first += morselRows {
			s.morsels = append(s.morsels, morsel{Partition: partition, First: first, End: min(first+morselRows, end)})
		}
	}
	scan := exec.Scan{Source: s, Partitions: partitions, Rule: "spark.default.parallelism", Rows: int64(d.rows)}
	for _, batch := range s.data.batches {
		scan.Bytes += SizeOf(batch.Columns)
	}
	return scan, nil
}

// SizeOf returns about how many bytes the columns hold when they are flat.
func SizeOf(columns []*vector.Vector) (size int64) {
	for _, v := range columns {
		if v.Encoding != vector.Flat {
			size += SizeOf([]*vector.Vector{v.Base}) * int64(v.Len) / int64(v.Base.Len)
			continue
		}
		size += int64(v.Len*v.Layout().Width()) + SizeOf(v.Children)
		if v.Layout() == vector.String {
			for _, s := range vector.Values[string](v) {
				size += int64(len(s))
			}
		}
	}
	return size
}

type morsel struct{ Partition, First, End int }

type source struct {
	data    *Dataset
	morsels []morsel
}

func (s *source) Morsels() []int {
	return list.Map(s.morsels, func(m morsel) int { return m.Partition })
}

func (s *source) Open(w *exec.Worker) (exec.Reader, error) {
	d := s.data
	view := vector.BatchOf(d.schema)
	return exec.ReadFunc(func(index int, out exec.Consumer) error {
		m := s.morsels[index]
		for row := m.First; row < m.End; row += view.Len {
			i := sort.SearchInts(d.ends, row+1)
			start := d.ends[i] - d.batches[i].Len
			view.Slice(d.batches[i], row-start, min(row+w.Job.Settings.BatchRows, m.End, d.ends[i])-start)
			if err := out.Push(view); err != nil {
				return err
			}
		}
		return nil
	}), nil
}

// ReceiverName is the name under which an engine offers [Receive].
const ReceiverName = "memory/1"

// Ship writes the morsels, and then the rows as an Arrow stream.
func (s *source) Ship() (receiver string, data []byte, err error) {
	var out bytes.Buffer
	if err := gob.NewEncoder(&out).Encode(s.morsels); err != nil {
		return "", nil, err
	}
	schema := arrowconv.ExportSchema(s.data.schema, time.UTC)
	stream := ipc.NewWriter(&out, ipc.WithSchema(schema))
	view := vector.BatchOf(s.data.schema)
	for _, batch := range s.data.batches {
		view.Slice(batch, 0, batch.Len) // a dictionary caches its flat form, so the dataset's own must not be asked
		record, err := arrowconv.Export(schema, view)
		if err != nil {
			return "", nil, err
		}
		if err := stream.Write(record); err != nil {
			return "", nil, err
		}
	}
	err = stream.Close()
	return ReceiverName, out.Bytes(), err
}

// Receive is the [exec.Receiver] of this package's sources.
func Receive(_ *exec.Job, data []byte) (exec.Source, error) {
	in, s := bytes.NewReader(data), &source{}
	if err := gob.NewDecoder(in).Decode(&s.morsels); err != nil {
		return nil, fmt.Errorf("reading shipped rows: %w", err)
	}
	stream, err := ipc.NewReader(in)
	if err != nil {
		return nil, fmt.Errorf("reading shipped rows: %w", err)
	}
	defer stream.Release()
	schema, batches, err := arrowconv.ImportAll(stream)
	s.data = New(schema, batches)
	return s, err
}
