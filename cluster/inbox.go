package cluster

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/memory"
	"github.com/keel/keel/internal/scalar"
	"github.com/keel/keel/internal/vector"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// inbox holds blocks, which arrive in any order, within the memory budget.
type inbox struct {
	store  *shuffle.Store
	writer *shuffle.Writer
	// headers are the blocks without their data, which is a row of the store.
	headers []header
}

type header struct {
	block
	shuffle.Size
	row int64
}

func newInbox(job *exec.Job) *inbox {
	store := shuffle.New(job, []types.Type{types.Binary}, 1, shuffle.Options{Purpose: "blocks from the cluster", Unordered: true})
	return &inbox{store: store, writer: store.NewWriter(nil)}
}

func (in *inbox) add(b block) error {
	data := vector.New(types.Binary)
	vector.Wrap(data, []string{memory.View(b.data)}, nil)
	h := header{block: b, Size: sizeOfRows(b.data), row: int64(len(in.headers))}
	h.data = nil
	in.headers = append(in.headers, h)
	return in.writer.WriteTo(&vector.Batch{Columns: []*vector.Vector{data}, Len: 1}, 0)
}

// seal puts the blocks in an order that is the same each time that a task runs.
func (in *inbox) seal() error {
	if err := in.writer.Finish(); err != nil {
		return err
	}
	in.store.Seal()
	slices.SortFunc(in.headers, func(a, b header) int { return cmp.Or(a.partition-b.partition, a.producer-b.producer, a.turn-b.turn) })
	return nil
}

func (in *inbox) close() { in.store.Close() }

func (in *inbox) scan(f feed) plan.Node {
	r := &received{feed: f, store: in.store}
	// A morsel is a few blocks of one partition, so that tiny ones cost little.
	var rows int64
	for _, h := range in.headers {
		if h.port != f.Port {
			continue
		}
		partition := h.partition * vector.Bit(f.Partitions > 0)
		if last := len(r.morsels) - 1; last < 0 || r.partitions[last] != partition || rows > 4*blockRows {
			r.morsels, r.partitions, rows = append(r.morsels, nil), append(r.partitions, partition), 0
		}
		r.morsels[len(r.morsels)-1], r.size, rows = append(r.morsels[len(r.morsels)-1], h), r.size.Plus(h.Size), rows+h.Rows
	}
	return scanOf(r, f.Output())
}

func scanOf(dataset exec.Dataset, columns []expr.Column) plan.Node {
	return plan.Scan{Dataset: dataset, ScanRequest: plan.ScanRequest{Columns: columns, Fields: upTo(len(columns))}}
}

// received is the rows of one feed, as a dataset that is always scanned whole.
type received struct {
	feed
	store      *shuffle.Store
	morsels    [][]header
	partitions []int
	size       shuffle.Size
}

func (r *received) Schema() types.Schema { return plan.SchemaOf(r.Output()) }
func (r *received) Morsels() []int       { return r.partitions }

func (r *received) Scan(*exec.Job, plan.ScanRequest) (exec.Scan, error) {
	return exec.Scan{Source: r, Partitions: max(r.Partitions, 1), Rule: "as exchanged", Rows: r.size.Rows, Bytes: r.size.Bytes}, nil
}

func (r *received) Open(w *exec.Worker) (exec.Reader, error) {
	reader, blocks := r.store.NewReader(w.Memory), newDecoder(plan.SchemaOf(r.Columns))
	piece := vector.NewBatch(scalar.TypesOf(r.Output()))
	return exec.ReadFunc(func(morsel int, out exec.Consumer) error {
		defer reader.Release()
		for _, h := range r.morsels[morsel] {
			reader.Start(shuffle.Slice{From: h.row, To: h.row + 1})
			stored, err := reader.Next()
			if err != nil {
				return err
			}
			data := vector.Values[string](stored.Columns[0])[0]
			rows, err := blocks.decode(unsafe.Slice(unsafe.StringData(data), len(data)))
			if err != nil {
				return err
			}
			if r.ID != nil {
				rows.Columns = append(rows.Columns, idsOf(h))
			}
			for from := 0; from < rows.Len; from += piece.Len {
				piece.View(rows, from, min(from+w.Job.Settings.BatchRows, rows.Len))
				if err := out.Push(piece); err != nil {
					return err
				}
			}
		}
		return nil
	}), nil
}

// A row's ID is the same in every task that gets a copy of it: its bucket, its producer and its place there.
const (
	mostBuckets   = 1 << 13
	producerShift = 32
	bucketShift   = 50
	mostTasks     = 1 << (bucketShift - producerShift)
)

func idsOf(h header) *vector.Vector {
	ids := vector.New(types.Long)
	ids.Reset(int(h.Rows))
	first, values := int64(h.bucket)<<bucketShift+int64(h.producer)<<producerShift+h.first, vector.Values[int64](ids)
	for i := range values {
		values[i] = first + int64(i)
	}
	return ids
}

func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}
