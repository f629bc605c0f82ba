package orcio

import (
	"cmp"
	"unsafe"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/internal/packed"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/internal/io/orcio/internal/codec"
	"github.com/keel/keel/internal/io/orcio/internal/encode"
	"github.com/keel/keel/internal/io/orcio/internal/meta"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/types"
)

const (
	// blockBytes is the size of a chunk: half of Java's, so that a reader's chunks of several columns stay in the cache.
	blockBytes = 128 << 10
	// fewestGroupRows is the least that Java's writer accepts.
	groupRows, fewestGroupRows = 10_000, 1000
)

var codecs = map[string]codec.Kind{
	"zstd": codec.Zstd, "snappy": codec.Snappy, "zlib": codec.Zlib, "lz4": codec.LZ4, "none": codec.None,
	"uncompressed": codec.None,
}

// writer is an [output.Format] whose blocks are stripes.
type writer struct {
	file      *meta.File
	zone      *encode.Zone
	extension string
}

// NewWriter returns the format of ORC files with the columns. The options have keys in lower case.
func NewWriter(job *exec.Job, columns types.Schema, options map[string]string) (output.Format, error) {
	set := option.NewSet(options)
	key := "compression"
	if _, ok := set.Lookup(key); !ok {
		key = "orc.compress"
	}
	name := cmp.Or(set.Choice(key, "zstd", "snappy", "zlib", "lz4", "none", "uncompressed"), job.Settings.ORCCompression)
	rows := max(set.Count("orc.row.index.stride", groupRows), fewestGroupRows)
	if err := set.Finish(option.WritingORC); err != nil {
		return nil, err
	}
	nodes, err := meta.AppendNodes(nil, types.Struct(columns...), "")
	w := &writer{
		file: &meta.File{Codec: codecs[name], BlockBytes: blockBytes, Nodes: nodes, GroupRows: int64(min(rows, 1<<30))},
		zone: encode.LocalZone(), extension: "." + name + ".orc",
	}
	if w.file.Codec == codec.None {
		w.extension = ".orc"
	}
	return w, err
}

func (w *writer) Extension() string { return w.extension }

func (*writer) Header() []byte { return []byte(meta.Mark) }

// Footer takes an [encode.Stripe] for each Index.
func (w *writer) Footer(indexes []any) []byte {
	statistics, state := w.Describe(nil, indexes)
	_, tail := w.Enclose(state, int64(len(statistics)))
	return append(statistics, tail...)
}

// Describe implements [output.LongFooter].
func (w *writer) Describe(state any, indexes []any) ([]byte, any) {
	listing, ok := state.(*meta.Listing)
	if !ok {
		listing = &meta.Listing{}
	}
	var stripes []meta.Stripe
	var statistics [][]meta.Statistics
	for _, index := range indexes {
		if stripe, ok := index.(encode.Stripe); ok {
			stripes, statistics = append(stripes, stripe.Stripe), append(statistics, stripe.Statistics)
		}
	}
	return w.file.List(listing, stripes, statistics), listing
}

// Enclose implements [output.LongFooter].
func (w *writer) Enclose(state any, size int64) (before, after []byte) {
	return nil, w.file.Tail(state.(*meta.Listing), size)
}

func (w *writer) NewEncoder(scope *memory.Scope) output.Encoder {
	columns := types.Schema(w.file.Nodes[0].Type.Fields).Types()
	e := &encoder{writer: w, work: scope.Child("writing ORC")}
	if packed.AreMany(scope, columns) {
		e.rows = &wideRows{Rows: packed.NewRows(scope), columns: columns, scope: scope.Child("writing ORC")}
	} else {
		e.rows = builtRows{vector.NewBatchBuilder(scope, columns)}
	}
	return e
}

// encoder keeps the rows of a stripe, since only all of them tell whether a column has nulls or needs a dictionary.
type encoder struct {
	*writer
	work *memory.Scope
	rows interface {
		encode.Rows
		Append(batch *vector.Batch) error
		Size() int
		Reset()
	}
}

func (e *encoder) Append(batch *vector.Batch) error { return e.rows.Append(batch) }

func (e *encoder) Size() int { return e.rows.Size() }

func (e *encoder) Finish(scope *memory.Scope) (output.Block, error) {
	if e.rows.Len() == 0 {
		return output.Block{}, nil
	}
	defer e.work.Reset()
	defer e.rows.Reset()
	data, stripe, err := encode.Encode(e.file, e.zone, e.rows, e.work, scope)
	size := len(stripe.Statistics) * int(unsafe.Sizeof(meta.Statistics{}))
	for i := range stripe.Statistics {
		size += len(stripe.Statistics[i].Min.Text) + len(stripe.Statistics[i].Max.Text)
	}
	return output.Block{Data: data, Rows: stripe.Rows, Index: stripe, IndexBytes: int64(size)}, err
}

type builtRows struct{ *vector.BatchBuilder }

func (r builtRows) Column(position int) (*vector.Vector, error) {
	return r.Batch().Columns[position], nil
}

// wideRows has too many columns to build more than one at a time.
type wideRows struct {
	*packed.Rows
	columns []types.Type
	scope   *memory.Scope
}

func (r *wideRows) Column(position int) (*vector.Vector, error) {
	r.scope.Reset()
	built := vector.NewBuilder(r.scope, r.columns[position])
	return built.Vector(), r.TakeColumn(r.columns[position], built.Append)
}
