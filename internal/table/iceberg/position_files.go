package iceberg

import (
	"errors"
	"strings"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/physical/portable"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/types"
)

// The IDs of the columns in a file of positions.
const pathID, positionID = 2147483546, 2147483545

var _ = portable.Declare(deletedPositions{}, deletionVector{})

// deletedPositions is the rows of a data file that some files of positions name.
type deletedPositions struct {
	DataPath string
	Files    []positionFile
	// shared does not travel, since a cluster's task has few of the data files.
	shared *sharedPositions
}

type positionFile struct {
	Path, Format string
	Rows         int64
	// IsShared is set if it may name several data files.
	IsShared bool
}

// Load implements [dataset.Deletions].
func (d deletedPositions) Load(w *exec.Worker) (*roaring64.Bitmap, error) {
	deleted := roaring64.New()
	for _, file := range d.Files {
		byPath, err := d.shared.read(w, file)
		if byPath == nil && err == nil {
			byPath, err = file.read(w, d.DataPath)
		}
		if err != nil {
			return nil, err
		}
		if rows := byPath[d.DataPath]; rows != nil {
			deleted.Or(rows)
		}
	}
	return deleted, nil
}

type positionsByPath map[string]*roaring64.Bitmap

// read returns the positions in one data file, or in all if the path is empty.
func (f positionFile) read(w *exec.Worker, only string) (positionsByPath, error) {
	request := requestFor(structOf(0, "",
		required(optional(pathID, "file_path", types.String)), required(optional(positionID, "pos", types.Long))))
	if only != "" {
		request.Filters = []expr.Expr{request.Columns[0].Ref().Eq(plans.Literal(types.String, types.TextValue(only)))}
	}
	byPath := positionsByPath{}
	add := exec.PushFunc(func(batch *vector.Batch) error {
		paths, positions := batch.Columns[0].Flat(), batch.Columns[1].Flat()
		var rows *roaring64.Bitmap
		names, numbers := vector.Values[string](paths), vector.Values[int64](positions)
		for i, name := range names {
			switch {
			case paths.IsNull(i) || positions.IsNull(i) || numbers[i] < 0:
				return errors.New("a deleted position is null or negative")
			case only != "" && name != only:
				continue
			case rows == nil || name != names[i-1]:
				if rows = byPath[name]; rows == nil {
					rows = roaring64.New()
					byPath[strings.Clone(name)] = rows
				}
			}
			rows.Add(uint64(numbers[i]))
		}
		return nil
	})
	return byPath, dataset.LibraryOf(w.Job).ReadFile(w, f.Format, f.Path, request, add)
}

// sharedPositions keeps files that name several data files, so that a scan does not read one again for each.
type sharedPositions struct {
	mutex sync.Mutex
	// room is the bytes that may still be kept.
	room  int64
	files map[string]*keptPositions
}

type keptPositions struct {
	mutex  sync.Mutex
	byPath positionsByPath
}

func newSharedPositions(job *exec.Job) *sharedPositions {
	const budgetShare = 16
	return &sharedPositions{room: job.Budget() / budgetShare, files: map[string]*keptPositions{}}
}

// read returns nil for a file that is not kept.
func (s *sharedPositions) read(w *exec.Worker, file positionFile) (positionsByPath, error) {
	kept := s.admit(file)
	if kept == nil {
		return nil, nil
	}
	kept.mutex.Lock()
	defer kept.mutex.Unlock()
	if kept.byPath == nil {
		byPath, err := file.read(w, "")
		if err != nil {
			return nil, err
		}
		kept.byPath = byPath
	}
	return kept.byPath, nil
}

func (s *sharedPositions) admit(file positionFile) *keptPositions {
	if s == nil || !file.IsShared {
		return nil
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	const bytesPerRow = 4 // a bitmap takes two, and grows by doubling
	if s.files[file.Path] == nil && 0 <= file.Rows && file.Rows <= s.room/bytesPerRow {
		s.room -= file.Rows * bytesPerRow
		s.files[file.Path] = &keptPositions{}
	}
	return s.files[file.Path]
}
