package parquetio

import (
	"slices"

	"github.com/keel/keel/internal/io/parquetio/internal/meta"
	"github.com/keel/keel/internal/io/skip"
	"github.com/keel/keel/types"
)

// LeafBounds describes the values of a column, or of a field below structs, in a whole file.
type LeafBounds struct {
	Path []string
	Type types.Type
	// Min and Max are null if they are not known, and Nulls is then negative. Bounds are given only where no value is NaN.
	Min, Max types.Value
	Nulls    int64
}

// BoundsIn returns what the footer that a [Writer] gave says of its file, which has the size. It leaves out all that
// lies in arrays and maps.
func BoundsIn(footer []byte, size int64) ([]LeafBounds, error) {
	parsed, err := meta.Read(fileEnd{footer, size}, size)
	if err != nil {
		return nil, err
	}
	var all []LeafBounds
	var visit func(node *meta.Node, path []string)
	visit = func(node *meta.Node, path []string) {
		switch {
		case node.IsLeaf():
			all = append(all, boundsOf(parsed, node, path))
		case node.Type.Kind == types.KindVariant: // whose metadata is null just where it is
			all = append(all, LeafBounds{Path: path, Type: node.Type, Nulls: boundsOf(parsed, node.Children[0], path).Nulls})
		case node.Type.Kind == types.KindStruct:
			for i, child := range node.Children {
				visit(child, append(slices.Clip(path), node.Type.Fields[i].Name))
			}
		}
	}
	visit(parsed.Root, nil)
	return all, nil
}

func boundsOf(footer *meta.File, leaf *meta.Node, path []string) LeafBounds {
	bounds, s := LeafBounds{Path: path, Type: leaf.Type}, summary{selection: &selection{footer: footer}}
	var ends []types.Value
	isBounded := true
	for _, group := range footer.Groups {
		statistics := group.Chunks[leaf.Index].Statistics
		if bounds.Nulls >= 0 && statistics.Nulls >= 0 {
			bounds.Nulls += statistics.Nulls
		} else {
			bounds.Nulls = -1
		}
		if zone := s.zone(leaf, skip.Span{End: group.Rows}, statistics); !zone.OnlyNulls {
			isBounded = isBounded && zone.Min.Valid && zone.Max.Valid
			ends = append(ends, zone.Min, zone.Max)
		}
	}
	if isBounded && len(ends) > 0 {
		compare := func(a, b types.Value) int { return skip.Compare(leaf.Type, a, b) }
		bounds.Min, bounds.Max = slices.MinFunc(ends, compare), slices.MaxFunc(ends, compare)
	}
	return bounds
}

// fileEnd is a file of which only the last bytes are at hand. Those before read as zeros.
type fileEnd struct {
	last []byte
	size int64
}

func (f fileEnd) ReadAt(p []byte, offset int64) (int, error) {
	missing := f.size - int64(len(f.last)) - offset
	clear(p)
	copy(p[min(max(missing, 0), int64(len(p))):], f.last[max(-missing, 0):])
	return len(p), nil
}
