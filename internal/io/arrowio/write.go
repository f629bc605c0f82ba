package arrowio

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/internal/packed"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/types"
)

const (
	endOfStream = "\xFF\xFF\xFF\xFF\x00\x00\x00\x00"
	// recordBytes is about the size of a record batch, which a reader must hold whole.
	recordBytes = 1 << 20
)

// writer is an [output.Format] whose blocks are record batches.
type writer struct {
	columns  []types.Type
	schema   *arrow.Schema
	options  []ipc.Option
	isStream bool
	// opening is the message with the schema.
	opening []byte
}

// NewWriter returns the format of Arrow IPC files with the schema. The options have keys in lower case.
func NewWriter(job *exec.Job, schema types.Schema, options map[string]string) (output.Format, error) {
	set := option.NewSet(options)
	annotations, err := annotation.FromOption(set.Text(annotation.Option, ""))
	set.Fail(err)
	w := &writer{
		columns: schema.Types(),
		schema:  arrowconv.ExportAnnotated(schema, annotations, job.Settings.Zone), isStream: set.Bool("stream", false),
	}
	w.options = []ipc.Option{ipc.WithSchema(w.schema)}
	switch set.Choice("compression", "lz4", "zstd", "none") {
	case "lz4":
		w.options = append(w.options, ipc.WithLZ4())
	case "zstd":
		w.options = append(w.options, ipc.WithZstd())
	}
	var empty bytes.Buffer
	set.Fail(ipc.NewWriter(&empty, w.options...).Close())
	w.opening = bytes.TrimSuffix(empty.Bytes(), []byte(endOfStream))
	return w, set.Finish(option.WritingArrow)
}

func (w *writer) Extension() string {
	if w.isStream {
		return ".arrows"
	}
	return ".arrow"
}

func (w *writer) Header() []byte {
	if w.isStream {
		return w.opening
	}
	return append([]byte(fileMark+"\x00\x00"), w.opening...)
}

// Footer takes for each Index the lengths of the head and the body of each message, in turn.
func (w *writer) Footer(indexes []any) []byte {
	if w.isStream {
		return []byte(endOfStream)
	}
	var blocks []block
	offset := int64(len(w.Header()))
	for _, index := range indexes {
		for lengths := range slices.Chunk(index.([]int64), 2) {
			blocks = append(blocks, block{Offset: offset, Head: lengths[0], Body: lengths[1]})
			offset += lengths[0] + lengths[1]
		}
	}
	b := flatbuffers.NewBuilder(len(w.opening) + blockBytes*len(blocks) + 128)
	schema := embed(b, rootOf(w.opening[8:]).child(messageHeader))
	b.StartVector(blockBytes, len(blocks), 8)
	for _, record := range slices.Backward(blocks) {
		b.PrependInt64(record.Body)
		b.PrependInt64(record.Head) // an int32 and its padding
		b.PrependInt64(record.Offset)
	}
	records := b.EndVector(len(blocks))
	b.StartVector(blockBytes, 0, 8)
	dictionaries := b.EndVector(0)
	b.StartObject(footerRecords + 1)
	b.PrependInt16Slot(footerVersion, version5, 0)
	b.PrependUOffsetTSlot(footerSchema, schema, 0)
	b.PrependUOffsetTSlot(footerDictionaries, dictionaries, 0)
	b.PrependUOffsetTSlot(footerRecords, records, 0)
	b.Finish(b.EndObject())
	footer := b.FinishedBytes()
	end := append([]byte(endOfStream), footer...)
	end = binary.LittleEndian.AppendUint32(end, uint32(len(footer)))
	return append(end, fileMark...)
}

func (w *writer) NewEncoder(scope *memory.Scope) output.Encoder {
	e := &encoder{writer: w, scope: scope}
	if !packed.AreMany(scope, w.columns) {
		e.pending = vector.NewBatchBuilder(scope, w.columns)
	}
	return e
}

type encoder struct {
	*writer
	scope *memory.Scope
	// pending is nil if the columns are so many that each batch is a record.
	pending *vector.BatchBuilder
	message bytes.Buffer

	data    []byte
	lengths []int64
	rows    int64
}

func (e *encoder) Append(batch *vector.Batch) error {
	if e.pending == nil {
		return e.encode(batch)
	}
	if err := e.pending.Append(batch); err != nil || e.pending.Size() < recordBytes {
		return err
	}
	return e.encodePending()
}

func (e *encoder) encodePending() error {
	if e.pending == nil || e.pending.Len() == 0 {
		return nil
	}
	defer e.pending.Reset()
	return e.encode(e.pending.Batch())
}

func (e *encoder) encode(batch *vector.Batch) error {
	record, err := arrowconv.Export(e.schema, batch)
	if err != nil {
		return err
	}
	e.message.Reset()
	if err := ipc.NewWriter(&e.message, e.options...).Write(record); err != nil {
		return err
	}
	message, held := e.message.Bytes()[len(e.opening):], len(e.data)
	if e.data, err = memory.Resize(e.scope, e.data, held+len(message)); err != nil {
		return err
	}
	copy(e.data[held:], message)
	prefix, metadata := lengthOf(message)
	e.lengths = append(e.lengths, prefix+metadata, int64(len(message))-prefix-metadata)
	e.rows += record.NumRows()
	return nil
}

func (e *encoder) Size() int {
	if e.pending == nil {
		return len(e.data)
	}
	return len(e.data) + e.pending.Size()
}

func (e *encoder) Finish(scope *memory.Scope) (block output.Block, err error) {
	if err := e.encodePending(); err != nil {
		return block, err
	}
	block.Data, err = memory.Alloc[byte](scope, len(e.data))
	copy(block.Data, e.data)
	block.Rows, block.Index = e.rows, e.lengths
	e.data, e.lengths, e.rows = e.data[:0], nil, 0
	return block, err
}
