package sort

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/kernel/sortkey"
)

const (
	// A piece of goodPiece bytes is sorted within the caches, and one of largestPiece still faster than it is divided.
	goodPiece    = 4 << 20
	largestPiece = 64 << 20
	forcedPiece  = 4 << 10
)

// divider cuts pieces, round after round, until each can be sorted in memory.
type divider struct {
	Sort
	job    *exec.Job
	pieces []piece
	// A piece that takes more than limit bytes to sort is cut into at most fanOut that take about target.
	limit, target, fanOut int64
	rowOverhead           int64
}

func newDivider(s Sort, job *exec.Job, store *shuffle.Store, pieces []piece) *divider {
	d := &divider{Sort: s, job: job, pieces: pieces, rowOverhead: sortkey.BytesPerRow}
	for _, t := range store.Types() {
		if layout := vector.LayoutOf(t); !layout.IsFixed() {
			d.rowOverhead += int64(vector.String.Width())
		}
	}
	var total int64
	for _, p := range pieces {
		total += d.cost(p)
	}
	threads := int64(job.Threads())
	// Growing buffers hold up to three times their content, and the store and the sink need room too.
	share := job.Budget() / (8 * threads)
	d.limit = min(share, largestPiece)
	if threads > 1 {
		d.limit = min(d.limit, max(total/(2*threads), 2*goodPiece))
	}
	if job.Settings.ForceSpill {
		d.limit = min(d.limit, max(total/32, forcedPiece))
	}
	// More ranges than a writer's buffer has room for would make blocks too small to be worth spilling.
	d.target = max(1, min(d.limit/2, goodPiece))
	d.fanOut = min(max(share/(16<<10), 16), 1024)
	return d
}

func (d *divider) cost(p piece) int64 {
	size := p.size()
	return size.Bytes + size.Rows*d.rowOverhead
}

// divide returns the final pieces. The large pieces of a round all lie in the store that the round before it wrote.
func (d *divider) divide() ([]piece, error) {
	if len(d.pieces) == 0 {
		return nil, nil
	}
	for store, own := d.pieces[0].store, d.Owns; ; own = true {
		scope := d.job.Memory.Child("the sort's sample")
		divisions, err := d.plan(scope)
		if err != nil {
			return nil, err
		}
		if len(divisions) == 0 {
			scope.Close()
			return d.pieces, nil
		}
		if own {
			store.ReadOnce()
		}
		next, err := d.distribute(store, divisions)
		store.ReadOften()
		scope.Close()
		if err != nil {
			return nil, err
		}
		d.replace(divisions, next)
		if own && !slices.ContainsFunc(d.pieces, func(p piece) bool { return p.store == store }) {
			store.Close()
		}
		store = next
	}
}

// plan samples the pieces that are too large, and chooses where to cut them.
func (d *divider) plan(scope *memory.Scope) (divisions []*division, err error) {
	for i, p := range d.pieces {
		if p.tied < len(d.Keys) && p.size().Rows > 1 && d.cost(p) > d.limit {
			end := len(d.Keys)
			if d.Grouped && p.tied < d.GroupKeys {
				end = d.GroupKeys
			}
			divisions = append(divisions, &division{piece: p, index: i, keys: d.Keys[p.tied:end]})
		}
	}
	return divisions, d.job.Compute(len(divisions), func(i int) error {
		// Each cut may bring a range for its own key.
		room := int64(shuffle.MaxPartitions / 2 / len(divisions))
		ranges := max(2, min(d.cost(divisions[i].piece)/d.target+1, d.fanOut, room))
		return divisions[i].chooseCuts(d.job, scope, ranges)
	})
}

// distribute writes the rows of the divisions to a new store, which has a partition for each of their ranges.
func (d *divider) distribute(store *shuffle.Store, divisions []*division) (*shuffle.Store, error) {
	var morsels []shuffle.Morsel
	partitions := 0
	for number, division := range divisions {
		division.first = partitions
		partitions += len(division.isolated)
		for _, morsel := range division.stream() {
			morsels = append(morsels, shuffle.Morsel{Partition: number, Slices: morsel.Slices})
		}
	}
	next := shuffle.New(d.job, store.Types(), partitions, shuffle.Options{Purpose: "the sort"})
	err := d.job.Run(exec.Stage{
		Name:      "divide the sort's large ranges",
		Pipelines: []exec.Pipeline{{Source: store.Source(morsels)}},
		Sink: next.Sink(func(w *exec.Worker) (shuffle.Router, error) {
			r := &router{}
			return func(batch *vector.Batch) ([]int32, error) { return r.route(divisions[w.Partition], batch) }, nil
		}),
	})
	if err == nil {
		next.Seal()
	}
	return next, err
}

// replace puts the ranges of each division in the place of its piece.
func (d *divider) replace(divisions []*division, store *shuffle.Store) {
	var pieces []piece
	kept := 0
	for _, division := range divisions {
		pieces = append(pieces, d.pieces[kept:division.index]...)
		kept = division.index + 1
		continues := division.continues
		for i, isolated := range division.isolated {
			slice := store.Whole(division.first + i)
			if slice.To == 0 {
				continue
			}
			pieces = append(pieces, piece{
				Morsel: shuffle.Morsel{Partition: division.Partition, Slices: []shuffle.Slice{slice}},
				store:  store, tied: division.tied + len(division.keys)*vector.Bit(isolated), continues: continues,
			})
			continues = d.Grouped && division.tied >= d.GroupKeys
		}
	}
	d.pieces = append(pieces, d.pieces[kept:]...)
}
