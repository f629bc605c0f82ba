package delta

import (
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/physical/portable"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/io/storage"
)

var _ = portable.Declare(deletions{}, allButNewlyDeleted{})

// deletions is the [dataset.Deletions] of a file's deletion vector. The zero value has no rows.
type deletions struct{ Vector *deltalog.StoredVector }

func deletionsOf(log deltalog.Log, file *deltalog.File) (deletions, error) {
	if file.DeletionVector == nil {
		return deletions{}, nil
	}
	stored, err := log.LocateVector(file.DeletionVector)
	return deletions{&stored}, err
}

func (d deletions) Load(w *exec.Worker) (_ *roaring64.Bitmap, err error) {
	if d.Vector == nil {
		return roaring64.New(), nil
	}
	var store storage.Store
	stored := *d.Vector
	if stored.Name != "" {
		if store, stored.Name, err = dataset.LibraryOf(w.Job).Stores.Find(stored.Name); err != nil {
			return nil, err
		}
	}
	return stored.Read(w.Context(), store)
}

// allButNewlyDeleted leaves of a file only the rows that one vector deletes and another does not.
type allButNewlyDeleted struct {
	From, To deletions
	Rows     int64
}

func (d allButNewlyDeleted) Load(w *exec.Worker) (*roaring64.Bitmap, error) {
	before, err := d.From.Load(w)
	if err != nil {
		return nil, err
	}
	after, err := d.To.Load(w)
	if err != nil {
		return nil, err
	}
	all := roaring64.New()
	all.AddRange(0, uint64(d.Rows))
	all.AndNot(roaring64.AndNot(after, before))
	return all, nil
}
