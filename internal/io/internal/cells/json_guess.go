package cells

import (
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/internal/io/internal/textfile"
	"github.com/keel/keel/types"
)

// MaxFields is the most fields that are inferred for one object.
const MaxFields = 20480

// JSONGuess infers the type of the JSON values at one place. The zero value has seen none.
type JSONGuess struct {
	seen    jsonKinds
	shape   shape
	fields  map[string]*JSONGuess
	element *JSONGuess
}

type jsonKinds uint8

const (
	seenBoolean jsonKinds = 1 << iota
	seenNumber
	seenNotFinite // a string such as "NaN", which is a number only among numbers
	seenEmpty     // the empty string
	seenString
	seenObject
	seenArray
)

// Add takes in the value that comes next.
func (g *JSONGuess) Add(j *JSON) error {
	switch j.Peek() {
	case '"':
		text, err := j.String()
		switch {
		case isNotFinite(text):
			g.seen |= seenNotFinite
			g.shape = g.shape.with(shape{Point: true, Floating: true})
		case text == "":
			g.seen |= seenEmpty
		default:
			g.seen |= seenString
		}
		return err
	case '{':
		g.seen |= seenObject
		return j.Each(func(key string) error {
			if g.fields[key] == nil && len(g.fields) == MaxFields {
				return textfile.Malformed(j.At, "the objects have more than %d different names, which is the limit. "+
					"Give a schema in which they are a map", MaxFields)
			}
			return g.field(key).Add(j)
		})
	case '[':
		g.seen |= seenArray
		return j.Each(func(string) error { return g.elements().Add(j) })
	}
	word, err := j.Word()
	if word == "true" || word == "false" {
		g.seen |= seenBoolean
	} else if found, ok := shapeOf(word); ok {
		found.Point = found.Point || found.Floating // no quotes, so no code
		g.seen |= seenNumber
		g.shape = g.shape.with(found)
	} else if err == nil && word != "null" {
		g.seen |= seenString
	}
	return err
}

func (g *JSONGuess) field(name string) *JSONGuess {
	found := g.fields[name]
	if found == nil {
		if g.fields == nil {
			g.fields = map[string]*JSONGuess{}
		}
		found = &JSONGuess{}
		g.fields[strings.Clone(name)] = found
	}
	return found
}

func (g *JSONGuess) elements() *JSONGuess {
	if g.element == nil {
		g.element = &JSONGuess{}
	}
	return g.element
}

// Merge takes in the values of another file.
func (g *JSONGuess) Merge(other *JSONGuess) {
	g.seen |= other.seen
	g.shape = g.shape.with(other.shape)
	for name, field := range other.fields {
		g.field(name).Merge(field)
	}
	if other.element != nil {
		g.elements().Merge(other.element)
	}
}

// JSONChoices are Spark's options for inference, by their names.
type JSONChoices struct{ PrimitivesAsString, PrefersDecimal, DropFieldIfAllNull bool }

// Fields returns those of the objects, in order of name as in Spark.
func (g *JSONGuess) Fields(choices JSONChoices) (fields types.Schema) {
	for _, name := range slices.Sorted(maps.Keys(g.fields)) {
		if field := g.fields[name]; !choices.DropFieldIfAllNull || field.hasValue() {
			fields = append(fields, types.Field{Name: name, Type: field.decide(choices)})
		}
	}
	return fields
}

// hasValue reports whether anything was seen but nulls, and empty strings, arrays and objects.
func (g *JSONGuess) hasValue() bool {
	return g.seen&^(seenEmpty|seenObject|seenArray) != 0 || g.element != nil && g.element.hasValue() ||
		slices.ContainsFunc(slices.Collect(maps.Values(g.fields)), (*JSONGuess).hasValue)
}

// decide makes strings of values of several kinds, which then keep their JSON.
func (g *JSONGuess) decide(choices JSONChoices) types.Type {
	switch {
	case g.seen == seenArray:
		return types.Array(g.elements().decide(choices))
	case g.seen == seenObject && len(g.fields) > 0:
		return types.Struct(g.Fields(choices)...)
	case choices.PrimitivesAsString:
	case g.seen == seenBoolean:
		return types.Boolean
	case g.seen&^seenNotFinite == seenNumber:
		if exact, ok := g.shape.decimalType(); ok && choices.PrefersDecimal && g.shape.Point {
			return exact
		}
		return g.shape.numberType()
	}
	return types.String
}
