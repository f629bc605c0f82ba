package avroio

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/internal/kernel/avro"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Reader is the [dataset.Format] of Avro files. A piece is a range of bytes, and has the blocks that follow the sync
// markers which start in it.
type Reader struct {
	// The files of a dataset mostly have one schema, which is then parsed once.
	written, given lastSchema
}

type lastSchema struct{ atomic.Pointer[parsedSchema] }

type parsedSchema struct {
	text   string
	schema *avro.Schema
}

func (l *lastSchema) parse(text string) (*avro.Schema, error) {
	if last := l.Load(); last != nil && last.text == text {
		return last.schema, nil
	}
	schema, err := avro.Parse(text)
	if err == nil {
		l.Store(&parsedSchema{text, schema})
	}
	return schema, err
}

// readOptions returns the schema that files are read as, or nil for their own. It leaves mistakes in the set.
func (r *Reader) readOptions(set *option.Set) (given *avro.Schema, o avro.Options) {
	o, err := avro.ReadOptions(set.Text)
	set.Fail(err)
	o.Fallback = set.Bool(evolve.FallbackOption, false)
	if text, ok := set.Lookup(schemaOption); ok {
		if given, err = r.given.parse(text); err != nil {
			set.Fail(fault.New("INVALID_OPTIONS", "the option avroSchema: %w", err))
		}
	}
	return given, o
}

// CheckOptions implements [dataset.OptionChecker].
func (r *Reader) CheckOptions(options map[string]string) error {
	set := option.NewSet(options)
	r.readOptions(set)
	return set.Finish(option.ReadingAvro)
}

// reading is how one file is read.
type reading struct {
	*header
	writer, reader *avro.Schema
	options        avro.Options
	columns        types.Schema
}

func (r *Reader) open(file dataset.File, request *dataset.Request) (f reading, err error) {
	set := option.NewSet(request.Options)
	f.reader, f.options = r.readOptions(set)
	if set.Err() != nil {
		return f, set.Err()
	}
	if f.header, err = headerOf(file); err != nil {
		return f, err
	}
	written, err := mappedSchema(f.metadata[schemaKey], plan.SchemaOf(request.Columns), request.Mapping)
	if err != nil {
		return f, err
	}
	if f.writer, err = r.written.parse(written); err != nil {
		return f, err
	}
	if f.reader == nil {
		f.reader = f.writer
	}
	row, err := f.reader.Type(f.options)
	if err != nil {
		return f, err
	}
	if row.Kind != types.KindStruct {
		return f, fault.New("INCOMPATIBLE_AVRO_SCHEMA", "its rows are of the type %s, and not records", row)
	}
	f.columns = row.Fields
	f.findCalendar()
	return f, checkCodec(f.metadata[codecKey])
}

// findCalendar lets Spark's marks overrule the option.
func (f *reading) findCalendar() {
	version, isSparks := f.metadata["org.apache.spark.version"]
	if !isSparks {
		return
	}
	_, isLegacy := f.metadata["org.apache.spark.legacyDateTime"]
	f.options.Julian, f.options.DateDoubt = isLegacy || version < "3.0.0", nil // Spark too compares them as text
	f.options.Zone, f.options.TimeDoubt = calendar.RebaseZone(f.metadata["org.apache.spark.timeZone"])
}

// Schema implements [dataset.Describer].
func (r *Reader) Schema(file dataset.File, options map[string]string) (types.Schema, error) {
	f, err := r.open(file, &dataset.Request{Options: options})
	return f.columns, err
}

// Split implements [dataset.Format].
func (r *Reader) Split(file dataset.File, request *dataset.Request) (pieces []dataset.Piece, err error) {
	if file.Size == 0 {
		return nil, nil // Hive leaves such a file for an empty bucket
	}
	h, err := headerOf(file)
	if err != nil || h.end == file.Size {
		return nil, err
	}
	const usualRatio = 3
	rowsPerByte := min(float64(max(h.sampleRows, 1))/float64(h.sampleBytes+syncBytes), 1000)
	ratio, width, textShare := int64(usualRatio), 0, int64(0)
	if codec := h.metadata[codecKey]; codec == "" || codec == "null" {
		ratio = 1
	}
	for _, column := range request.Columns {
		layout := vector.LayoutOf(column.Type)
		width += layout.Width()
		textShare = min(textShare+int64(vector.Bit(!layout.IsFixed())), 4) // in quarters
	}
	step := max(request.PieceBytes, 1)
	if file.HasDeletions() {
		step = file.Size // rows can be counted only from the start
	}
	for first := h.end - syncBytes; first < file.Size-syncBytes; first += step {
		end := min(first+step, file.Size)
		rows := int64(float64(end-first)*rowsPerByte) + 1
		pieces = append(pieces, dataset.Piece{
			Offset: first, First: first, End: end, Rows: rows, Bytes: rows*int64(width) + (end-first)*ratio*textShare/4,
			Holds: h.sampleBytes * (1 + ratio),
		})
	}
	return pieces, nil
}

// NewReader implements [dataset.Format].
func (r *Reader) NewReader(w *exec.Worker, request *dataset.Request) (dataset.PieceReader, error) {
	p := &pieceReader{format: r, job: w.Job, stopped: w.Err, request: request, scope: w.Memory.Child("reading Avro")}
	p.inflater.scope = p.scope
	return p.read, nil
}

type pieceReader struct {
	format   *Reader
	job      *exec.Job
	stopped  func() error
	request  *dataset.Request
	scope    *memory.Scope
	inflater inflater

	decoder *avro.Decoder
	adapter *evolve.Adapter
	// order has the place among the decoded fields of each wanted column that the file has.
	order []int
	batch vector.Batch
}

func (p *pieceReader) prepare(f reading) (err error) {
	if p.adapter, err = p.request.Mapping.NewAdapter(plan.SchemaOf(p.request.Columns), f.columns); err != nil {
		return err
	}
	held := list.Filter(p.adapter.Positions, func(at int) bool { return at >= 0 })
	fields := append([]int{}, slices.Sorted(slices.Values(held))...)
	p.order = list.Map(held, func(at int) int { return slices.Index(fields, at) })
	p.decoder, err = avro.NewDecoder(f.writer, f.reader, fields, f.options, p.scope)
	return err
}

func (p *pieceReader) read(file dataset.File, piece dataset.Piece, out exec.Consumer) error {
	defer func() {
		p.inflater.buffer, p.decoder, p.adapter, p.batch = nil, nil, nil, vector.Batch{}
		p.scope.Reset()
	}()
	f, err := p.format.open(file, p.request)
	if err != nil {
		return err
	}
	if err := p.prepare(f); err != nil {
		return err
	}
	if file.HasDeletions() {
		file.MoveTo(0)
	}
	w := &window{
		file: file, scope: p.scope, ahead: p.readAhead(file), at: piece.First, start: piece.First,
		horizon: piece.End + f.sampleBytes + 4<<10,
	}
	if found, err := w.seekSync(f.sync, piece.End); !found {
		return err
	}
	for w.at < file.Size && w.at-syncBytes < piece.End {
		if err := p.stopped(); err != nil {
			return err
		}
		count, block, err := w.block(f.sync)
		if err != nil {
			return err
		}
		data, err := p.inflater.inflate(f.metadata[codecKey], block)
		if err != nil {
			return damaged(err)
		}
		if err := p.pushBlock(count, memory.View(data), out); err != nil {
			return err
		}
	}
	return nil
}

// readAhead keeps a local read within the processor's cache, and makes a remote one worth its round trip.
func (p *pieceReader) readAhead(file dataset.File) int64 {
	const local, remote, budgetShare = 256 << 10, 16 << 20, 16
	if file.IsLocal() {
		return local
	}
	return max(local, min(remote, p.job.Budget()/int64(budgetShare*p.job.Threads())))
}

func damaged(err error) error {
	if _, isKnown := errors.AsType[*fault.Error](err); isKnown {
		return err
	}
	return fmt.Errorf("a block is damaged, or does not suit the schema: %w", err)
}

func (p *pieceReader) pushBlock(count int64, data string, out exec.Consumer) (err error) {
	const batchBytes = 4 << 20
	for start := len(data); count > 0; count-- {
		if data, err = p.decoder.Decode(data); err != nil {
			return damaged(err)
		}
		size := int64(start-len(data)) + p.decoder.ListBytes()
		if count == 1 || p.decoder.Len() == p.job.Settings.BatchRows || size >= batchBytes {
			if err := p.push(out); err != nil {
				return err
			}
			start = len(data)
		}
	}
	if data != "" {
		return damaged(errors.New("it has bytes beyond its last row"))
	}
	return nil
}

func (p *pieceReader) push(out exec.Consumer) error {
	defer p.decoder.Reset()
	if err := p.stopped(); err != nil {
		return err
	}
	rows := p.decoder.Vector()
	p.batch.Columns, p.batch.Len = p.batch.Columns[:0], rows.Len
	for _, at := range p.order {
		p.batch.Columns = append(p.batch.Columns, rows.Children[at])
	}
	batch, err := p.adapter.Adapt(&p.batch)
	if err != nil {
		return err
	}
	return out.Push(batch)
}
