package iceberg

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/table/delta/deltalog"
)

// puffin is the format of the files that hold deletion vectors.
const puffin = "puffin"

// deletionVector is a blob in a Puffin file. Its manifest places it, so the file's footer is not read.
type deletionVector struct {
	Path                 string
	Offset, Length, Rows int64
}

// Load implements [dataset.Deletions].
func (v deletionVector) Load(w *exec.Worker) (*roaring64.Bitmap, error) {
	store, name, err := dataset.LibraryOf(w.Job).Stores.Find(v.Path)
	if err != nil {
		return nil, err
	}
	// The specification takes the form of the blob from Delta, whose size leaves out a length and a checksum.
	const frameBytes = 8
	stored := deltalog.StoredVector{Name: name, Offset: v.Offset, Size: v.Length - frameBytes, Cardinality: v.Rows}
	deleted, err := stored.Read(w.Context(), store)
	if err != nil {
		cause := cmp.Or(errors.Unwrap(err), err) // without Delta's class
		return nil, fmt.Errorf("the deletion vector at byte %d of %s: %w", v.Offset, v.Path, cause)
	}
	return deleted, nil
}
