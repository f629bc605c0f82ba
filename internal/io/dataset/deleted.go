package dataset

import (
	"fmt"
	"sync"
	"weak"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
)

// Deletions describes the rows that a table has deleted from one of its files. It is plain data. To reach a cluster,
// its type must be known to gob, as `var _ = portable.Declare(T{})` makes it.
type Deletions interface {
	// Load returns the numbers of the rows, which count from 0. The worker that reads the file calls it, and finds the
	// stores with [LibraryOf]. The bitmap is not changed, and may be nil if it is empty.
	Load(w *exec.Worker) (*roaring64.Bitmap, error)
}

// loadedDeletions shares a file's bitmap among the workers that read its pieces. Each holds the one that it last used,
// so that a scan keeps about one bitmap for each worker, however many files it has.
type loadedDeletions struct {
	mutex  sync.Mutex
	bitmap weak.Pointer[roaring64.Bitmap]
}

// deletedRows returns nil if the file has none.
func (f *file) deletedRows(w *exec.Worker) (*roaring64.Bitmap, error) {
	if f.deleted == nil {
		return nil, nil
	}
	f.loaded.mutex.Lock()
	defer f.loaded.mutex.Unlock()
	if bitmap := f.loaded.bitmap.Value(); bitmap != nil {
		return bitmap, nil
	}
	bitmap, err := f.deleted.Load(w)
	if err != nil {
		return nil, fmt.Errorf("finding its deleted rows: %w", err)
	}
	if bitmap == nil {
		bitmap = roaring64.New()
	}
	f.loaded.bitmap = weak.Make(bitmap)
	return bitmap, nil
}

// sieve drops the deleted rows from the batches of one piece.
type sieve struct {
	bitmap *roaring64.Bitmap
	// next is nil if the file has no deleted rows.
	next roaring64.IntPeekable64
	rows []int32
	live *vector.Batch
}

func (s *sieve) start(bitmap *roaring64.Bitmap) {
	s.bitmap, s.next = bitmap, nil
	if bitmap != nil {
		s.next = bitmap.Iterator()
	}
}

// apply returns the live rows of a batch that starts at a row of the file, which is after those of earlier batches.
func (s *sieve) apply(batch *vector.Batch, first int64) *vector.Batch {
	if s.next == nil {
		return batch
	}
	s.next.AdvanceIfNeeded(uint64(first))
	nextDeleted := func() int {
		if !s.next.HasNext() {
			return batch.Len
		}
		return int(min(s.next.PeekNext()-uint64(first), uint64(batch.Len)))
	}
	if nextDeleted() == batch.Len {
		return batch
	}
	s.rows = s.rows[:0]
	for row := 0; row < batch.Len; row++ {
		for end := nextDeleted(); row < end; row++ {
			s.rows = append(s.rows, int32(row))
		}
		if row < batch.Len {
			s.next.Next()
		}
	}
	if len(s.rows) == 0 {
		return &vector.Batch{}
	}
	if s.live == nil {
		s.live = vector.NewBatch(vector.TypesOf(batch.Columns))
	}
	s.live.Select(batch, s.rows)
	return s.live
}
