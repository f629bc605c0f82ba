package avroio

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/kernel/avro"
	"github.com/keel/keel/types"
)

// blockBytes is about the size of a block's datums.
const blockBytes = 128 << 10

// codecs has the name in a file of each that the option compression takes.
var codecs = map[string]string{
	"snappy": "snappy", "deflate": "deflate", "zstandard": "zstandard", "zstd": "zstandard", "xz": "xz",
	"uncompressed": "null", "none": "null",
}

// writer is an [output.Format], each of whose blocks is a run of Avro's.
type writer struct {
	row    types.Type
	encode avro.Encoder
	schema string
	codec  string
	sync   [syncBytes]byte
}

// NewWriter returns the format of Avro files with the columns. The options have keys in lower case.
func NewWriter(job *exec.Job, columns types.Schema, options map[string]string) (output.Format, error) {
	set := option.NewSet(options)
	codec := set.Choice("compression", "snappy", "deflate", "zstandard", "zstd", "xz", "uncompressed", "none")
	name, namespace := set.Text("recordName", "topLevelRecord"), set.Text("recordNamespace", "")
	text, isGiven := set.Lookup(schemaOption)
	err := set.Finish(option.WritingAvro)
	if err == nil && !isGiven {
		text, err = avro.Describe(columns, name, namespace)
	}
	if err != nil {
		return nil, err
	}
	schema, err := avro.Parse(text)
	if err != nil {
		return nil, fault.New("INVALID_AVRO_SCHEMA", "%w", err)
	}
	w := &writer{row: types.Struct(columns...), schema: text, codec: codecs[cmp.Or(codec, job.Settings.AvroCompression)]}
	_, _ = rand.Read(w.sync[:]) // it never fails
	w.encode, err = avro.NewEncoder(w.row, schema)
	return w, err
}

func (*writer) Extension() string { return ".avro" }

func (w *writer) Header() []byte {
	metadata := []string{schemaKey, w.schema, codecKey, w.codec}
	header := binary.AppendVarint([]byte(fileMark), int64(len(metadata)/2))
	for _, text := range metadata {
		header = append(binary.AppendVarint(header, int64(len(text))), text...)
	}
	return append(append(header, 0), w.sync[:]...)
}

func (*writer) Footer([]any) []byte { return nil }

func (w *writer) NewEncoder(scope *memory.Scope) output.Encoder {
	return &encoder{writer: w, scope: scope, rows: vector.New(w.row)}
}

type encoder struct {
	*writer
	scope *memory.Scope
	rows  *vector.Vector
	// datums are those of the block under way, and data is the blocks that are done.
	datums, packed, data []byte
	count, total         int64
}

func (e *encoder) Append(batch *vector.Batch) (err error) {
	e.rows.WrapBytes(nil, batch.Len, nil)
	for i, column := range batch.Columns {
		e.rows.Children[i] = column.Flat()
	}
	for row := 0; row < batch.Len && err == nil; row++ {
		e.count++
		if e.datums, err = e.encode(e.datums, e.rows, row); err == nil && len(e.datums) >= blockBytes {
			err = e.endBlock()
		}
	}
	return err
}

func (e *encoder) endBlock() (err error) {
	if e.count == 0 {
		return nil
	}
	if e.packed, err = deflate(e.codec, e.packed, e.datums); err != nil {
		return err
	}
	held := len(e.data)
	if e.data, err = memory.Resize(e.scope, e.data, held+2*binary.MaxVarintLen64+len(e.packed)+syncBytes); err != nil {
		return err
	}
	e.data = binary.AppendVarint(binary.AppendVarint(e.data[:held], e.count), int64(len(e.packed)))
	e.data = append(append(e.data, e.packed...), e.sync[:]...)
	e.datums, e.count, e.total = e.datums[:0], 0, e.total+e.count
	return nil
}

func (e *encoder) Size() int { return len(e.data) + len(e.datums) }

func (e *encoder) Finish(scope *memory.Scope) (block output.Block, err error) {
	if err := e.endBlock(); err != nil {
		return block, err
	}
	block.Data, err = memory.Alloc[byte](scope, len(e.data))
	copy(block.Data, e.data)
	block.Rows, e.data, e.total = e.total, e.data[:0], 0
	return block, err
}
