// Package annotation describes what a file says of a column beyond its SQL type: that its bytes are UUIDs, or that its
// times are in UTC. No query depends on that, so it is no part of a type. A copy of the column must keep it,
// since other readers do depend on it.
package annotation

import (
	"encoding/json"
	"slices"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/types"
)

// Kind is the annotation of a value that is not nested. The empty Kind is none. Tables store these names.
type Kind string

const (
	// UUID marks a binary of [UUIDBytes].
	UUID Kind = "uuid"
	// Time marks a time of day, which a table may declare as an interval since midnight.
	Time Kind = "time"
	// TimeUTC marks such a time in UTC.
	TimeUTC Kind = "time_utc"
	// Int96 marks a timestamp in Parquet's old form. Copies do not keep it. A table that has adopted such files does,
	// since some readers take the two forms for different types.
	Int96 Kind = "int96"
	// Any marks a value, nested or not, that is always null, and so agrees with every annotation.
	Any Kind = "any"
)

// UUIDBytes is the length of a UUID.
const UUIDBytes = 16

// Of returns k if it can annotate the type, and otherwise none.
func (k Kind) Of(t types.Type) Kind {
	if k == UUID && t.Kind == types.KindBinary || k.IsTime() && t.Kind == types.KindDayTimeInterval ||
		k == TimeUTC && t.Kind == types.KindTime || k == Int96 && t.Kind == types.KindTimestamp {
		return k
	}
	return ""
}

// IsTime reports whether k is a time of day, in UTC or not.
func (k Kind) IsTime() bool { return k == Time || k == TimeUTC }

// Possible reports whether any part of the type could have an annotation that a copy keeps.
func Possible(t types.Type) bool {
	return t.Contains(types.KindBinary) || t.Contains(types.KindDayTimeInterval) || t.Contains(types.KindTime)
}

// Tree is the annotations of a value. Its parts follow the Fields of the value's type. The zero Tree has none, at any
// depth.
type Tree struct {
	Kind  Kind   `json:"kind,omitempty"`
	Parts []Tree `json:"parts,omitempty"`
}

// Nested returns the tree of a value with the parts.
func Nested(parts ...Tree) Tree {
	if !slices.ContainsFunc(parts, func(part Tree) bool { return !part.IsZero() }) {
		return Tree{}
	}
	return Tree{Parts: parts}
}

// IsZero reports whether nothing is annotated.
func (t Tree) IsZero() bool { return t.Kind == "" && len(t.Parts) == 0 }

// Part returns the tree of the field at a position.
func (t Tree) Part(position int) Tree {
	if position < len(t.Parts) {
		return t.Parts[position]
	}
	if t.Kind == Any {
		return t
	}
	return Tree{}
}

// Common returns the annotations that two values of one type share.
func Common(a, b Tree) Tree {
	switch {
	case a.Kind == Any:
		return b
	case b.Kind == Any, a.Kind != "" && a.Kind == b.Kind:
		return a
	}
	parts := make([]Tree, len(a.Parts))
	for i, part := range a.Parts {
		parts[i] = Common(part, b.Part(i))
	}
	return Nested(parts...)
}

// ReadAs returns the annotations of a value that a file holds as one type, when it is read as another.
func (t Tree) ReadAs(held, wanted types.Type) Tree {
	switch {
	case !Possible(wanted) && !wanted.Contains(types.KindTimestamp):
		return Tree{}
	case held.Kind == types.KindVoid:
		return Tree{Kind: Any}
	case !wanted.IsNested():
		return Tree{Kind: t.Kind.Of(wanted)}
	}
	parts := make([]Tree, len(wanted.Fields))
	for i, at := range spelling.MatchFields(wanted.Fields, held.Fields) {
		part, partType := Tree{}, types.Void
		if at >= 0 {
			part, partType = t.Part(at), held.Fields[at].Type
		}
		parts[i] = part.ReadAs(partType, wanted.Fields[i].Type)
	}
	return Nested(parts...)
}

// Settled returns the tree without [Any], which no file can say.
func (t Tree) Settled() Tree { return t.Without(Any) }

// Without returns the tree with no annotation of a kind.
func (t Tree) Without(kind Kind) Tree {
	switch t.Kind {
	case kind:
		return Tree{}
	case "":
		return Nested(list.Map(t.Parts, func(part Tree) Tree { return part.Without(kind) })...)
	}
	return t
}

// Columns has the trees of the columns that have annotations, by name.
type Columns map[string]Tree

// Of returns the tree of a row with the schema.
func (c Columns) Of(schema types.Schema) Tree {
	return Nested(list.Map(schema, func(field types.Field) Tree { return c[field.Name] })...)
}

// Option is the key under which annotations travel among a writer's options, which reach a cluster's tasks too.
const Option = "keel.annotations"

// AsOption returns the value of [Option].
func (c Columns) AsOption() string {
	text, _ := json.Marshal(c) // it holds only strings
	return string(text)
}

// FromOption reads the value of [Option], which is empty if there is none.
func FromOption(text string) (c Columns, err error) {
	if text != "" {
		err = json.Unmarshal([]byte(text), &c)
	}
	return c, err
}
