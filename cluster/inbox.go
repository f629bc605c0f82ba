package cluster

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/physical"
	"github.com/keel/keel/types"
)

// inbox holds blocks, which arrive in any order, within the memory budget.
type inbox struct {
	job    *exec.Job
	store  *shuffle.Store
	writer *shuffle.Writer
	// headers are the blocks without their data, which is a row of the store.
	headers []header
}

type header struct {
	block
	row int64
}

func newInbox(job *exec.Job) *inbox {
	store := shuffle.New(job, []types.Type{types.Binary}, 1, blockOptions)
	return &inbox{job: job, store: store, writer: store.NewWriter(nil)}
}

// blockOptions are those of a store that one writer fills, and that therefore keeps its order.
var blockOptions = shuffle.Options{Purpose: "blocks from the cluster", Unordered: true}

func (in *inbox) add(b block) error {
	data := vector.New(types.Binary)
	vector.Wrap(data, []string{memory.View(b.data)}, nil)
	b.data = nil
	in.headers = append(in.headers, header{b, int64(len(in.headers))})
	return in.writer.WriteTo(&vector.Batch{Columns: []*vector.Vector{data}, Len: 1}, 0)
}

// seal is called after the last block.
func (in *inbox) seal() error {
	if err := in.writer.Finish(); err != nil {
		return err
	}
	in.store.Seal()
	in.store.ReadOnce()
	return nil
}

func (in *inbox) close() { in.store.Close() }

// placed is a block, and the piece that it is in.
type placed struct {
	header
	piece shuffle.Piece
}

// blocksOf returns a port's blocks that are in the pieces, in an order that is the same each time that a task runs.
func (in *inbox) blocksOf(port int, pieces []shuffle.Piece) (blocks []placed) {
	wanted, counts := map[shuffle.Piece]bool{}, map[int]int{}
	for _, piece := range pieces {
		wanted[piece], counts[piece.Partition] = true, piece.Count
	}
	for _, h := range in.headers {
		count := max(counts[h.partition], 1)
		piece := shuffle.Piece{Partition: h.partition, Index: h.pieceOf(count), Count: count}
		if h.port == port && (wanted[piece] || wanted[physical.Everything]) {
			blocks = append(blocks, placed{h, piece})
		}
	}
	slices.SortFunc(blocks, func(a, b placed) int {
		return cmp.Or(a.partition-b.partition, a.piece.Index-b.piece.Index, a.producer-b.producer, a.turn-b.turn)
	})
	return blocks
}

// unpack is [physical.Executor.Receive].
func (in *inbox) unpack(port int, columnTypes []types.Type, partitions int, pieces []shuffle.Piece) (
	*shuffle.Store, map[shuffle.Piece]shuffle.Slice, error,
) {
	scope := in.job.Memory.Child(blockOptions.Purpose)
	defer scope.Close()
	store := shuffle.New(in.job, columnTypes, partitions, blockOptions)
	reader, writer := in.store.NewReader(scope), store.NewWriter(nil)
	decoder, batch := newDecoder(unnamed(columnTypes)), vector.NewBatch(columnTypes)
	places, written := map[shuffle.Piece]shuffle.Slice{}, map[int]int64{}
	for _, b := range in.blocksOf(port, pieces) {
		err := reader.Read(exec.PushFunc(func(stored *vector.Batch) error {
			data := vector.Values[string](stored.Columns[0])[0]
			rows, err := decoder.decode(unsafe.Slice(unsafe.StringData(data), len(data)))
			for from := 0; err == nil && from < rows.Len; from += batch.Len {
				batch.View(rows, from, min(from+in.job.Settings.BatchRows, rows.Len))
				err = writer.WriteTo(batch, b.partition)
			}
			if err != nil {
				return err
			}
			place, isKnown := places[b.piece]
			if !isKnown {
				place = shuffle.Slice{Partition: b.partition, From: written[b.partition]}
			}
			written[b.partition] += int64(rows.Len)
			place.To = written[b.partition]
			places[b.piece] = place
			return in.job.Context().Err()
		}), shuffle.Slice{From: b.row, To: b.row + 1})
		if err != nil {
			return nil, nil, err
		}
	}
	if err := writer.Finish(); err != nil {
		return nil, nil, err
	}
	store.Seal()
	return store, places, nil
}
