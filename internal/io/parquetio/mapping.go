package parquetio

import (
	"slices"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/internal/io/parquetio/internal/meta"
	"github.com/keel/keel/internal/kernel/variant"
	"github.com/keel/keel/types"
)

// mappedRoot returns the part of a file's schema that a mapping finds for the wanted columns, under their names. All
// later steps can then go by name.
func mappedRoot(footer *meta.File, wanted types.Schema, mapping evolve.Mapping) (*meta.Node, error) {
	if mapping.IsZero() {
		return footer.Root, nil
	}
	return mapped(footer.Root, types.Struct(wanted...), mapping, footer.HasFieldIDs)
}

func mapped(node *meta.Node, wanted types.Type, mapping evolve.Mapping, hasIDs bool) (_ *meta.Node, err error) {
	if !node.Type.IsNested() || node.Type.Kind != wanted.Kind {
		return node, nil // a type that does not convert is reported by the adapter
	}
	positions := []int{0, 1}[:min(len(wanted.Fields), 2)]
	if wanted.Kind == types.KindStruct {
		held := list.Map(node.Children, func(child *meta.Node) evolve.Stored {
			return evolve.Stored{Name: child.Name, ID: child.FieldID, HasID: child.HasFieldID}
		})
		if positions, err = mapping.Match(wanted.Fields, held, hasIDs); err != nil {
			return nil, err
		}
	}
	view := *node
	view.Children, view.Type.Fields = nil, nil
	add := func(name string, child *meta.Node) {
		view.Children = append(view.Children, child)
		view.Type.Fields = append(view.Type.Fields, types.Field{Name: name, Type: child.Type})
	}
	for i, at := range positions {
		if at < 0 {
			continue
		}
		child, err := mapped(node.Children[at], wanted.Fields[i].Type, mapping.Part(i), hasIDs)
		if err != nil {
			return nil, err
		}
		add(wanted.Fields[i].Name, child)
	}
	if len(view.Children) == 0 && len(node.Children) > 0 {
		add(evolve.UnwantedName(wanted.Fields), node.Children[0])
	}
	return &view, nil
}

// WithMapping returns the file as one whose columns [RowGroups.Open] finds by a mapping. Its Parts follow the columns
// that Open is given.
func (g *RowGroups) WithMapping(mapping evolve.Mapping) *RowGroups {
	with := *g
	with.mapping = mapping
	return &with
}

// WithFieldIDs returns a copy of w whose files have the IDs of a mapping, at every depth. The mapping's Parts follow
// w's schema, which gives the names.
func (w *Writer) WithFieldIDs(mapping evolve.Mapping) (_ *Writer, err error) {
	with := *w
	with.tree.elements = slices.Clone(w.tree.elements)
	rest := with.tree.elements
	var number func(t types.Type, m evolve.Mapping)
	number = func(t types.Type, m evolve.Mapping) {
		rest[0].FieldID, rest = m.ID, rest[1:]
		switch t.Kind {
		case types.KindArray, types.KindMap:
			rest = rest[1:] // the group that repeats
		case types.KindVariant:
			rest = rest[len(variant.Stored.Fields):] // its parts go by name
		}
		for i, field := range t.Fields {
			number(field.Type, m.Part(i))
		}
	}
	number(types.Struct(w.schema...), evolve.Mapping{Parts: mapping.Parts})
	with.tree.encoded, err = encodeElements(with.tree.elements)
	return &with, err
}
