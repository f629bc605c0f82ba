package arrowio

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/internal/scratch"
)

// largeBatch is a record batch that is too large to hold, which Arrow's library would. Its wanted columns are read in
// slices of rows: from the file, or from a spill file if they are compressed.
type largeBatch struct {
	body   *io.SectionReader
	header table
	// nodes, buffers and views are the parts of the header's lists that no array has claimed.
	nodes, buffers, views []byte
	// bytes is the size of the wanted buffers.
	bytes int64

	worker  *exec.Worker
	spilled *scratch.File
	lz4     *lz4.Reader
	zstd    *zstd.Decoder
	copied  []byte
}

// canSlice reports whether the columns can be read from a [largeBatch].
func (x *index) canSlice(schema *arrow.Schema, columns []heldColumn) bool {
	var isPlain func(t arrow.DataType) bool
	isPlain = func(t arrow.DataType) bool {
		t = storageOf(t)
		if nested, ok := t.(arrow.NestedType); ok {
			return !slices.Contains([]arrow.Type{arrow.RUN_END_ENCODED, arrow.LIST_VIEW, arrow.LARGE_LIST_VIEW}, t.ID()) &&
				!slices.ContainsFunc(nested.Fields(), func(f arrow.Field) bool { return !isPlain(f.Type) })
		}
		return true
	}
	header := rootOf(x.schema).child(messageHeader)
	return header.GetInt16Slot(slot(schemaByteOrder), 0) == 0 &&
		!slices.ContainsFunc(columns, func(c heldColumn) bool { return !isPlain(schema.Field(c.position).Type) })
}

func storageOf(t arrow.DataType) arrow.DataType {
	if extension, ok := t.(arrow.ExtensionType); ok {
		return extension.StorageType()
	}
	return t
}

// read pushes the rows of the held columns. Empty is the batch as a record of no rows.
func (b *largeBatch) read(w *exec.Worker, scope *memory.Scope, empty arrow.Record, held []heldColumn,
	push func(columns []arrow.Array, rows int64) error,
) error {
	b.worker, b.spilled = w, scratch.New(w.Job)
	defer b.close()
	var columns []*node
	var rows int64
	err := contained(func() (err error) {
		columns, rows, err = b.open(empty, held)
		return err
	})
	s := &slicer{scope: scope.Child("reading Arrow")}
	defer s.scope.Close()
	step := int64(float64(rows) * min(vector.BatchBytes/2/float64(b.bytes+1), 1))
	for from := int64(0); from < rows && err == nil; {
		n := min(max(step, 1), rows-from)
		var arrays []arrow.Array
		err = contained(func() (err error) {
			arrays, err = s.slice(columns, from, n)
			return err
		})
		switch {
		case errors.Is(err, errTooWide):
			step, err = n/2, w.Err()
		case err == nil:
			from, step, err = from+n, n<<vector.Bit(s.taken < vector.BatchBytes/3), push(arrays, n)
		}
	}
	return err
}

func (b *largeBatch) close() {
	b.spilled.Close()
	if b.zstd != nil {
		b.zstd.Close()
	}
}

func (b *largeBatch) open(empty arrow.Record, held []heldColumn) (columns []*node, rows int64, _ error) {
	_, b.nodes = b.header.vector(batchNodes, pairBytes)
	_, b.buffers = b.header.vector(batchBuffers, pairBytes)
	_, b.views = b.header.vector(batchViews, 8)
	all := make([]*node, empty.NumCols())
	for i := range all {
		all[i] = b.claim(empty.Column(i).Data())
	}
	for _, column := range held {
		if err := b.locate(all[column.position]); err != nil {
			return nil, 0, err
		}
		columns = append(columns, all[column.position])
	}
	// A value takes a bit at least, unless its type is null, and no codec shrinks anything a millionfold.
	const mostRatio = 1 << 20
	rows = b.header.number(batchLength)
	isShort := func(n *node) bool { return n.rows < rows }
	if rows < 0 || rows/8/mostRatio > b.body.Size() || slices.ContainsFunc(all, isShort) {
		return nil, 0, errDamaged
	}
	return columns, rows, nil
}

// claim takes the entries of an array from the header's lists, which have them depth first.
func (b *largeBatch) claim(empty arrow.ArrayData) *node {
	n := &node{empty: empty, rows: int64At(b.nodes, 0), hasNulls: int64At(b.nodes, 8) != 0}
	b.nodes = b.nodes[pairBytes:]
	count := int64(2)
	switch storageOf(empty.DataType()).ID() {
	case arrow.NULL, arrow.RUN_END_ENCODED:
		count = 0
	case arrow.STRUCT, arrow.FIXED_SIZE_LIST:
		count = 1
	case arrow.STRING, arrow.BINARY, arrow.LARGE_STRING, arrow.LARGE_BINARY, arrow.LIST_VIEW, arrow.LARGE_LIST_VIEW:
		count = 3
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		count, b.views = count+int64At(b.views, 0), b.views[8:]
	}
	for range count {
		n.buffers = append(n.buffers, buffer{offset: int64At(b.buffers, 0), size: int64At(b.buffers, 8)})
		b.buffers = b.buffers[pairBytes:]
	}
	for _, child := range empty.Children() {
		n.children = append(n.children, b.claim(child))
	}
	return n
}

// locate makes the buffers of an array readable.
func (b *largeBatch) locate(n *node) error {
	for i := range n.buffers {
		if err := b.locateBuffer(&n.buffers[i]); err != nil {
			return err
		}
		b.bytes += n.buffers[i].size
	}
	for _, child := range n.children {
		if err := b.locate(child); err != nil {
			return err
		}
	}
	return nil
}

func (b *largeBatch) locateBuffer(stored *buffer) error {
	if stored.offset < 0 || stored.size < 0 || stored.size > b.body.Size()-stored.offset {
		return errDamaged
	}
	stored.from = b.body
	if stored.size == 0 || !b.header.has(batchCodec) {
		return nil
	}
	prefix, err := stored.read(0, 8)
	if err != nil {
		return err
	}
	size := int64At(prefix, 0)
	stored.offset, stored.size = stored.offset+8, stored.size-8
	switch {
	case size == -1: // it is not compressed
		return nil
	case size < 0 || size > mostBuffer:
		return errDamaged
	}
	part, err := b.spilled.Extend(int(size))
	if err == nil {
		err = b.decompress(part, io.NewSectionReader(b.body, stored.offset, stored.size))
	}
	if err == nil {
		*stored = buffer{from: part.Reader(), size: size}
	}
	return err
}

func (b *largeBatch) decompress(to scratch.Part, src io.Reader) (err error) {
	if b.copied == nil {
		b.copied, b.lz4 = make([]byte, 256<<10), lz4.NewReader(nil)
		if b.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true)); err != nil {
			return err
		}
	}
	if codec := b.header.child(batchCodec); codec.GetByteSlot(slot(codecKind), 0) == zstdKind {
		src, err = b.zstd, b.zstd.Reset(src)
	} else {
		b.lz4.Reset(src)
		src = b.lz4
	}
	for at := 0; at < to.Size && err == nil; at += len(b.copied) {
		some := b.copied[:min(len(b.copied), to.Size-at)]
		if _, err = io.ReadFull(src, some); err == nil {
			err = cmp.Or(b.worker.Err(), to.Write(some, at))
		}
	}
	return err
}
