package iceberg

import (
	"fmt"
	"slices"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/dataset"
)

// positionIndex finds the deletion vectors and the files of positions that apply to a data file.
type positionIndex struct {
	// byPath has those that are for one data file, and byPartition the others.
	byPath      map[string][]*entry
	byPartition map[partitionKey][]*entry
}

// add takes an entry whose statistics are those of the paths in it.
func (x *positionIndex) add(e *entry) {
	if x.byPath == nil {
		x.byPath, x.byPartition = map[string][]*entry{}, map[partitionKey][]*entry{}
	}
	if paths := e.statistics[0]; e.referenced == "" && paths.low.Equal(paths.high) {
		e.referenced = paths.low.Text
	}
	if e.referenced != "" {
		x.byPath[e.referenced] = append(x.byPath[e.referenced], e)
	} else {
		x.byPartition[e.partitionKey()] = append(x.byPartition[e.partitionKey()], e)
	}
}

// deletionsOf returns nil for a data file to which none applies.
func (x *positionIndex) deletionsOf(data *entry, at places, shared *sharedPositions) (dataset.Deletions, error) {
	if x.byPath == nil {
		return nil, nil
	}
	applying := list.Filter(slices.Concat(x.byPath[data.path], x.byPartition[data.partitionKey()]), func(e *entry) bool {
		low, high := e.statistics[0].low, e.statistics[0].high
		return data.sequence <= e.sequence && low.Text <= data.path && (!high.Valid || data.path <= high.Text)
	})
	// A vector holds the positions of all earlier files.
	switch vectors := list.Filter(applying, func(e *entry) bool { return e.format == puffin }); {
	case len(vectors) > 1:
		return nil, fmt.Errorf("%s has %d deletion vectors, and may have one", data.path, len(vectors))
	case len(vectors) == 1:
		v := vectors[0]
		return deletionVector{Path: at.of(v.path), Offset: v.offset, Length: v.length, Rows: v.rows}, nil
	case len(applying) == 0:
		return nil, nil
	}
	return deletedPositions{DataPath: data.path, shared: shared, Files: list.Map(applying, func(e *entry) positionFile {
		return positionFile{at.of(e.path), e.format, e.rows, e.referenced == ""}
	})}, nil
}
