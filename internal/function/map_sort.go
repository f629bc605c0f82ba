package function

import (
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/types"
)

// bindSortedMaps is for the keys of groups, which are the same whatever the order of a map's entries.
func bindSortedMaps(c Call) (Bound, error) {
	t := c.Args[0].Type
	return Bound{Form: NullAware, Kernel: func(out vec, args []vec) error {
		sortMaps(out, args[0])
		return nil
	}}.typed(t, t)
}

// sortMaps makes out a view of v in which each map, at any depth, has its entries in the order of their keys.
func sortMaps(out, v vec) {
	if v.Type.Kind == types.KindMap {
		out.Reset(v.Len)
		out.AddNulls(v.Nulls)
		sortEntries(out, v)
	} else {
		out.View(v, 0, v.Len)
	}
	for i, child := range out.Children {
		if child.Type.Contains(types.KindMap) {
			out.Children[i] = vector.New(child.Type)
			sortMaps(out.Children[i], child)
		}
	}
}

func sortEntries(out, maps vec) {
	var entries []int32
	keys := maps.Children[0]
	for row, span := range spansOf(maps) {
		if maps.IsNull(row) {
			continue
		}
		first := len(entries)
		entries = appendSpan(entries, span)
		slices.SortFunc(entries[first:], func(i, j int32) int { return kernel.Compare(keys, int(i), keys, int(j)) })
		spansOf(out)[row] = spanFrom(first, len(entries))
	}
	for i, child := range maps.Children {
		out.Children[i].Gather(child, entries)
	}
}
