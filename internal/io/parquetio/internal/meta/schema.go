package meta

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/internal/kernel/variant"
	"github.com/keel/keel/types"
)

// maxDepth is how deeply groups may nest. It keeps every level within a byte.
const maxDepth = 100

// Node is a column or a part of one, as Keel's types see it: the groups that only wrap a list are gone.
//
// Of the entries of any leaf below it, a node has a value for those whose repetition level is at most Repetition and
// whose definition level is at least Present. That value is null if the definition level is below Defined. A list's
// elements are one level deeper than Repetition and Defined.
type Node struct {
	Name, Path                   string
	Type                         types.Type
	Children                     []*Node
	Repetition, Present, Defined uint8
	// FieldID is set for a field of a struct if HasFieldID is.
	FieldID    int32
	HasFieldID bool
	// Unsupported says what the node is, if Keel lacks its logical type. Type is then only how its values are stored.
	Unsupported string
	// Stored is the struct of the Children of a variant.
	Stored types.Type

	// The rest describes a leaf. Index is the place of its chunk in a row group.
	Index    int
	Physical format.Type
	// Width is the bytes of a value, and 0 if that varies.
	Width     int
	Unsigned  bool
	IsDecimal bool
	Scale     int
	// Unit is that of a time or a timestamp that is stored as an integer.
	Unit time.Duration
	// Exact makes an error of a time that is not a whole number of microseconds.
	Exact      bool
	Annotation annotation.Kind
	// Julian is set for dates and timestamps in the calendar of Spark 2, and Zone is then the writer's. If either is in
	// doubt, Ambiguous is the error for a value that is old enough for that to matter.
	Julian    bool
	Zone      *time.Location
	Ambiguous error
	// TypeOrdered is set if the writer says that its bounds follow the type's order, and Unordered if that is not how
	// Keel orders the values.
	TypeOrdered, Unordered bool
}

// IsLeaf reports whether the node has a chunk of its own.
func (n *Node) IsLeaf() bool { return !n.Type.IsNested() && n.Type.Kind != types.KindVariant }

// NewAssembler returns what makes variants of a node's children, unless those cannot be the parts of one.
func (n *Node) NewAssembler() (_ *variant.Assembler, ok bool) {
	return variant.NewAssembler(n.Stored, annotation.Nested(list.Map(n.Children, (*Node).Annotations)...))
}

// markVariant makes a variant of a struct.
func (n *Node) markVariant() {
	if n.Type.Kind == types.KindVariant {
		return
	}
	n.Stored = n.Type
	if _, ok := n.NewAssembler(); ok && !n.hasUnsupported() {
		n.Type = types.Variant
	} else {
		n.Unsupported = "a VARIANT that is stored as " + n.Stored.String()
	}
}

func (n *Node) hasUnsupported() bool {
	return n.Unsupported != "" || slices.ContainsFunc(n.Children, (*Node).hasUnsupported)
}

// HasCalendar reports whether the node is of a type that Spark 2 had, and stored by its calendar.
func (n *Node) HasCalendar() bool {
	return n.Type.Kind == types.KindDate || n.Type.Kind == types.KindTimestamp
}

func (n *Node) hasFieldIDs() bool {
	return n.HasFieldID || slices.ContainsFunc(n.Children, (*Node).hasFieldIDs)
}

// Clone returns a copy whose nodes may be changed, except for their types.
func (n *Node) Clone() *Node {
	clone := *n
	clone.Children = list.Map(n.Children, (*Node).Clone)
	return &clone
}

// Annotations returns those of the node's leaves.
func (n *Node) Annotations() annotation.Tree {
	if !n.Type.IsNested() {
		return annotation.Tree{Kind: n.Annotation}
	}
	return annotation.Nested(list.Map(n.Children, (*Node).Annotations)...)
}

// Leaves yields the leaves at or below the node.
func (n *Node) Leaves(yield func(*Node) bool) { n.walk(yield) }

func (n *Node) walk(yield func(*Node) bool) bool {
	for _, child := range n.Children {
		if !child.walk(yield) {
			return false
		}
	}
	return !n.IsLeaf() || yield(n)
}

// group is an element with those below it.
type group struct {
	element
	fields []*group
}

type schemaBuilder struct {
	rest   []element
	leaves []*Node
	err    error
}

func buildSchema(elements []element) (root *Node, leaves []*Node, err error) {
	b := &schemaBuilder{rest: elements}
	tree, err := b.unflatten(0)
	if err != nil {
		return nil, nil, err
	}
	root = &Node{}
	b.record(root, tree)
	return root, b.leaves, b.err
}

func (b *schemaBuilder) unflatten(depth int) (*group, error) {
	if len(b.rest) == 0 {
		return nil, errors.New("its schema is incomplete")
	}
	if depth > maxDepth {
		return nil, fmt.Errorf("its schema nests deeper than the limit of %d", maxDepth)
	}
	g := &group{element: b.rest[0]}
	b.rest = b.rest[1:]
	for range g.children {
		field, err := b.unflatten(depth + 1)
		if err != nil {
			return nil, err
		}
		g.fields = append(g.fields, field)
	}
	if depth > 0 && len(g.fields) == 0 && g.physical < 0 {
		return nil, fmt.Errorf("column `%s` has neither a type nor fields", g.name)
	}
	return g, nil
}

// below returns a node for a part of parent, at the same levels.
func below(parent *Node, name string) *Node {
	n := &Node{Name: name, Path: name, Repetition: parent.Repetition, Present: parent.Present, Defined: parent.Defined}
	if parent.Path != "" {
		n.Path = parent.Path + "." + name
	}
	return n
}

// entryOf returns a node for what a list repeats.
func entryOf(list *Node) *Node {
	return &Node{Path: list.Path, Repetition: list.Repetition + 1, Present: list.Defined + 1, Defined: list.Defined + 1}
}

func (b *schemaBuilder) field(parent *Node, g *group) *Node {
	n := below(parent, g.name)
	n.FieldID, n.HasFieldID = g.id, g.hasID
	switch g.repetition {
	case format.Repeated:
		n.setElement(b.value(entryOf(n), g))
		return n
	case format.Optional:
		n.Defined++
	}
	return b.value(n, g)
}

func (n *Node) setElement(element *Node) {
	n.Type, n.Children = types.Array(element.Type), []*Node{element}
}

// value describes g in n, whose levels already account for g's repetition.
func (b *schemaBuilder) value(n *Node, g *group) *Node {
	wraps := len(g.fields) == 1 && g.fields[0].repetition == format.Repeated
	switch {
	case len(g.fields) == 0:
		if err := g.describeLeaf(n); err != nil {
			b.err = err
		}
		n.Index = len(b.leaves)
		b.leaves = append(b.leaves, n)
	case wraps && (g.meaning == mapGroup || g.meaning == keyValueGroup) && len(g.fields[0].fields) == 2:
		entry := entryOf(n)
		b.record(entry, g.fields[0])
		n.Type, n.Children = types.Map(entry.Children[0].Type, entry.Children[1].Type), entry.Children
	case wraps && (g.meaning == listGroup || g.meaning == mapGroup): // a map without values is a list of keys
		if repeated := g.fields[0]; isElement(repeated, g.name) {
			n.setElement(b.value(entryOf(n), repeated))
		} else {
			n.setElement(b.field(entryOf(n), repeated.fields[0]))
		}
	case g.meaning == variantGroup:
		b.record(n, g)
		n.markVariant()
	default:
		b.record(n, g)
		// Old writers put a collection's annotation on the wrong one of its groups, and that changes no value.
		if !slices.Contains([]meaning{plain, listGroup, mapGroup, keyValueGroup}, g.meaning) {
			n.Unsupported = g.unsupported()
		}
	}
	return n
}

// isElement reports whether the repeated part of a list is itself the element, as it was before lists had three levels.
func isElement(repeated *group, list string) bool {
	return len(repeated.fields) != 1 || repeated.fields[0].repetition == format.Repeated ||
		repeated.name == "array" || repeated.name == list+"_tuple"
}

func (b *schemaBuilder) record(n *Node, g *group) {
	n.Type = types.Struct()
	for _, field := range g.fields {
		child := b.field(n, field)
		n.Children = append(n.Children, child)
		n.Type.Fields = append(n.Type.Fields, types.Field{Name: field.name, Type: child.Type})
	}
}
