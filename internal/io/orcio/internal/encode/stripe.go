// Package encode turns rows into an ORC stripe.
//
// It writes one stream at a time, and ends each run with its group of rows. A position in the row index is then only a
// byte of the stream.
package encode

import (
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/orcio/internal/codec"
	"github.com/keel/keel/internal/io/orcio/internal/meta"
	"github.com/keel/keel/types"
)

// Stripe is encoded rows.
type Stripe struct {
	meta.Stripe
	// Statistics are those of each node.
	Statistics []meta.Statistics
}

// encoder makes one stripe. After an error it does nothing more, so that its steps need no checks of their own.
type encoder struct {
	file  *meta.File
	zone  *Zone
	scope *memory.Scope
	rows  Rows
	err   error

	footer     meta.StripeFooter
	statistics []meta.Statistics
	indexes    [][]byte
	// data has the streams that are done, and raw the one under way before it is compressed.
	data, raw []byte
	numbers   []int64
	// known has the codes of the dictionary under way.
	known map[string]int32
}

// Rows gives the rows of a stripe.
type Rows interface {
	Len() int
	// Column returns a flat vector, which is valid until the next call. Each is asked for once, in order.
	Column(position int) (*vector.Vector, error)
}

// Encode returns a stripe of the rows, in memory of the scope out. Its work takes memory of the other.
func Encode(file *meta.File, zone *Zone, rows Rows, work, out *memory.Scope) ([]byte, Stripe, error) {
	e := &encoder{
		file: file, zone: zone, scope: work, rows: rows, statistics: make([]meta.Statistics, len(file.Nodes)),
		footer:  meta.StripeFooter{Columns: make([]meta.Layout, len(file.Nodes)), Zone: zone.name},
		indexes: make([][]byte, len(file.Nodes)), known: map[string]int32{},
	}
	root := vector.New(types.Struct())
	root.WrapBytes(nil, rows.Len(), nil)
	all, err := memory.Alloc[int32](work, rows.Len())
	if err != nil {
		return nil, Stripe{}, err
	}
	groups := slices.Collect(slices.Chunk(vector.Sequence(all, 0, rows.Len()), int(file.GroupRows)))
	e.column(file.Nodes[0], root, groups, nil)
	if e.err != nil {
		return nil, Stripe{}, e.err
	}
	index, footer := slices.Concat(e.indexes...), file.AppendCompressed(nil, e.footer.Encode())
	stripe := Stripe{Statistics: e.statistics, Stripe: meta.Stripe{
		IndexBytes: int64(len(index)), DataBytes: int64(len(e.data)), FooterBytes: int64(len(footer)),
		Rows: int64(rows.Len()),
	}}
	data, err := memory.Alloc[byte](out, int(stripe.Size()))
	if err != nil {
		return nil, Stripe{}, err
	}
	return append(append(append(data[:0], index...), e.data...), footer...), stripe, nil
}

// reserve gives a buffer the capacity for n more items, and reports whether the encoder may go on.
func reserve[T any](e *encoder, buffer *[]T, n int) bool {
	held := len(*buffer)
	if e.err == nil {
		*buffer, e.err = memory.Resize(e.scope, *buffer, held+n)
		*buffer = (*buffer)[:held]
	}
	return e.err == nil
}

// stream writes a stream with a function that appends each group to raw. It returns where each group starts.
func (e *encoder) stream(node *meta.Node, kind meta.StreamKind, groups int, write func(group int)) [][]int64 {
	starts := make([]int, groups)
	e.raw = e.raw[:0]
	for group := 0; group < groups && e.err == nil; group++ {
		starts[group] = len(e.raw)
		write(group)
	}
	// Java cannot seek to the end of a stream, which is where groups that follow the last value would start. Two zeros
	// are a run in every encoding, and are never read.
	if len(e.raw) > 0 && starts[groups-1] == len(e.raw) && reserve(e, &e.raw, 2) {
		e.raw = append(e.raw, 0, 0)
	}
	first, block := len(e.data), e.file.BlockBytes
	var chunks []int64
	for chunk := range slices.Chunk(e.raw, block) {
		chunks = append(chunks, int64(len(e.data)-first))
		if reserve(e, &e.data, codec.Bound(len(chunk))) {
			e.data = e.file.Codec.AppendChunk(e.data, chunk)
		}
	}
	layout := &e.footer.Columns[node.ID]
	layout.Streams[kind].Size, layout.IsListed[kind] = int64(len(e.data)-first), true
	positions := make([][]int64, groups)
	for group, start := range starts {
		switch {
		case e.file.Codec == codec.None:
			positions[group] = []int64{int64(start)}
		case start == len(e.raw):
			positions[group] = []int64{layout.Streams[kind].Size, 0}
		default:
			positions[group] = []int64{chunks[start/block], int64(start % block)}
		}
	}
	return positions
}
