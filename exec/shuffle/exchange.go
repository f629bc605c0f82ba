package shuffle

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
)

// Router returns the partition of each row, or [Drop]. The numbers are valid until the next call.
type Router func(batch *vector.Batch) ([]int32, error)

// Sink returns the sink of a stage that fills the store. It asks newRouter for each worker's router. If that is nil,
// rows stay in the partitions that they are in. Seal the store when the stage has run.
func (s *Store) Sink(newRouter func(*exec.Worker) (Router, error)) exec.Sink {
	return sink{store: s, newRouter: newRouter}
}

type sink struct {
	store     *Store
	newRouter func(*exec.Worker) (Router, error)
}

func (s sink) Open(w *exec.Worker) (_ exec.Consumer, err error) {
	c := &routing{writer: s.store.NewWriter(w), worker: w}
	if s.newRouter != nil {
		c.route, err = s.newRouter(w)
	}
	return c, err
}

type routing struct {
	writer   *Writer
	worker   *exec.Worker
	route    Router
	reported int64
}

func (r *routing) Push(batch *vector.Batch) error {
	if r.route == nil {
		return r.writer.WriteTo(batch, r.worker.Partition)
	}
	partitions, err := r.route(batch)
	if err != nil {
		return err
	}
	return r.writer.Write(batch, partitions)
}

func (r *routing) Flush() error {
	defer r.report()
	return r.writer.Flush()
}

func (r *routing) Finish() error {
	defer r.report()
	return r.writer.Finish()
}

func (r *routing) report() {
	if r.route != nil && !r.writer.store.gathered {
		r.worker.Report.ShuffledBytes += r.writer.Written() - r.reported
		r.reported = r.writer.Written()
	}
}

// Morsel is what one task reads of a store, and the partition that users see it in.
type Morsel struct {
	Partition int
	Slices    []Slice
}

// Source returns the morsels of a sealed store as a source.
func (s *Store) Source(morsels []Morsel) exec.Source { return source{store: s, morsels: morsels} }

type source struct {
	store   *Store
	morsels []Morsel
}

func (s source) Morsels() []int { return PartitionsOf(s.morsels) }

func (s source) Open(w *exec.Worker) (exec.Reader, error) {
	reader := s.store.NewReader(w.Memory)
	return exec.ReadFunc(func(morsel int, out exec.Consumer) error {
		return reader.Read(out, s.morsels[morsel].Slices...)
	}), nil
}

// PartitionsOf returns the partition of each morsel.
func PartitionsOf(morsels []Morsel) []int {
	partitions := make([]int, len(morsels))
	for i, morsel := range morsels {
		partitions[i] = morsel.Partition
	}
	return partitions
}

// A morsel is a few milliseconds of work.
const (
	morselRows  = 128 << 10
	morselBytes = 8 << 20
)

// Morsels returns a sealed store's rows in morsels of a good size. Partition p of the store is seen as numbers[p],
// or as p if numbers is nil.
func (s *Store) Morsels(numbers []int) []Morsel {
	list := MorselList{Store: s}
	for partition := range s.sizes {
		number := partition
		if numbers != nil {
			number = numbers[partition]
		}
		list.Add(number, s.Whole(partition))
	}
	return list.Morsels
}

// MorselList joins small slices of a sealed store into morsels, and cuts large ones.
type MorselList struct {
	Store   *Store
	Morsels []Morsel
	// filled is the size of the last morsel.
	filled Size
}

// Add appends rows that users see in a partition.
func (l *MorselList) Add(partition int, rows Slice) {
	size := l.Store.SizeOf(rows)
	if size.Rows == 0 {
		return
	}
	l.filled = l.filled.Plus(size)
	if last := len(l.Morsels) - 1; last >= 0 && l.Morsels[last].Partition == partition && pieces(l.filled) == 1 {
		l.Morsels[last].Slices = append(l.Morsels[last].Slices, rows)
		return
	}
	for _, slice := range rows.Cut(pieces(size)) {
		l.Morsels = append(l.Morsels, Morsel{Partition: partition, Slices: []Slice{slice}})
	}
	l.filled = size
}

func pieces(size Size) int64 { return 1 + max(size.Rows/morselRows, size.Bytes/morselBytes) }
