package shuffle

import (
	"sort"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
)

// Reader reads slices of a sealed store, for one worker. Its batches are flat.
type Reader struct {
	store *Store
	scope *memory.Scope

	// What is left to read: rest, whose first row is in the block numbered next.
	rest Slice
	next int

	// The block at hand, of which the rows from row up to end are still to be given.
	decoders []*decoder
	block    *vector.Batch
	row, end int
	pinned   *page
	taken    int64

	view          *vector.Batch
	gathered      *vector.BatchBuilder
	stored, plain []byte
}

// NewReader returns a reader whose buffers belong to the scope.
func (s *Store) NewReader(scope *exec.Scope) *Reader {
	r := &Reader{store: s, scope: scope, block: vector.NewBatch(s.columnTypes), view: vector.NewBatch(s.columnTypes),
		gathered: vector.NewBatchBuilder(nil, s.columnTypes)}
	for _, column := range r.block.Columns {
		r.decoders = append(r.decoders, newDecoder(column))
	}
	return r
}

// Load copies the slices of a sealed store into one batch of flat columns, which belongs to the scope.
func (s *Store) Load(scope *exec.Scope, slices ...Slice) (*vector.Batch, error) {
	buffers := scope.Child("rows that are read")
	defer buffers.Close()
	rows := vector.NewBatchBuilder(scope, s.columnTypes)
	return rows.Batch(), s.NewReader(buffers).Read(exec.PushFunc(rows.Append), slices...)
}

// Read pushes the rows of the slices, and returns the first error that out does.
func (r *Reader) Read(out exec.Consumer, slices ...Slice) error {
	defer r.Release()
	r.gathered.Reset()
	for _, slice := range slices {
		r.Start(slice)
		for {
			batch, err := r.Next()
			if err == nil && batch != nil {
				err = r.push(batch, out)
			}
			if err != nil {
				return err
			}
			if batch == nil {
				break
			}
		}
	}
	return r.pushGathered(out)
}

// tinyRows is the size below which copying a batch costs less than passing it down the pipeline alone.
const tinyRows = 32

// push gathers tiny batches.
func (r *Reader) push(batch *vector.Batch, out exec.Consumer) error {
	small := batch.Len < tinyRows
	if !small || r.gathered.Len()+batch.Len > r.store.job.Settings.BatchRows || r.gathered.Size() > largestPage {
		if err := r.pushGathered(out); err != nil {
			return err
		}
	}
	if small {
		return r.gathered.Append(batch)
	}
	return out.Push(batch)
}

func (r *Reader) pushGathered(out exec.Consumer) error {
	if r.gathered.Len() == 0 {
		return nil
	}
	defer r.gathered.Reset()
	return out.Push(r.gathered.Batch())
}

// Start makes Next give the rows of the slice.
func (r *Reader) Start(slice Slice) {
	r.Release()
	first := r.store.first[slice.Partition]
	blocks := r.store.blocks[first:r.store.first[slice.Partition+1]]
	r.rest = slice
	r.next = first + sort.Search(len(blocks), func(i int) bool { return blocks[i].end > slice.From })
}

// Next returns the next rows, which are valid until the next call, or nil at the end of the slice.
func (r *Reader) Next() (*vector.Batch, error) {
	if r.row == r.end {
		r.Release()
		if r.rest.From >= r.rest.To {
			return nil, nil
		}
		if err := r.load(&r.store.blocks[r.next]); err != nil {
			return nil, err
		}
		r.next++
	}
	// Equal parts leave no small remainder.
	left, most := r.end-r.row, r.store.job.Settings.BatchRows
	parts := (left + most - 1) / most
	n := (left + parts - 1) / parts
	r.view.View(r.block, r.row, r.row+n)
	r.row += n
	return r.view, nil
}

// Release lets go of the block at hand. Only a caller of Next that stops before the end needs it.
func (r *Reader) Release() {
	if r.pinned != nil {
		r.store.pages.release(r.pinned, r.taken)
	}
	r.pinned, r.row, r.end = nil, 0, 0
}

func (r *Reader) load(b *block) error {
	data, err := r.fetch(b)
	if err != nil {
		return err
	}
	for _, d := range r.decoders {
		data = d.decode(data, int(b.rows))
	}
	first := b.end - int64(b.rows)
	r.row, r.end = int(r.rest.From-first), int(min(r.rest.To, b.end)-first)
	r.rest.From = b.end
	r.taken = int64(r.end - r.row)
	return nil
}

func (r *Reader) fetch(b *block) (_ []byte, err error) {
	p, inMemory := r.store.pages.pin(b.page)
	first, end := span(p.ends, b.index)
	if inMemory {
		r.pinned, r.taken = p, 0
		return p.bytes[first:end], nil
	}
	from, to := span(p.diskEnds, b.index)
	if r.stored, err = memory.Scratch(r.scope, r.stored, int(to-from)); err != nil {
		return nil, err
	}
	if r.plain, err = memory.Scratch(r.scope, r.plain, int(end-first)); err != nil {
		return nil, err
	}
	return r.store.pages.file.read(p.diskStart+int64(from), r.stored, r.plain)
}
