package cells

import (
	"slices"
	"sort"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/io/internal/textfile"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/types"
)

// Column gathers the values of a batch as texts, and then converts them all at once. A nested one has Children.
type Column struct {
	Name     string
	Type     types.Type
	Children []*Column
	// Nulls has a mark for each row, and so has Texts in a column that is not nested.
	Nulls []bool
	Texts []string

	spans []vector.Span
	names Names
	style Style
	rules *Rules
	parse parser
	out   *vector.Vector
	// lastIsPartial says that a field of the last struct that was added got no value.
	lastIsPartial bool
	// keys is room for those of one map.
	keys []string
}

// NewColumn returns an empty column.
func NewColumn(field types.Field, style Style, rules *Rules) *Column {
	c := &Column{Name: field.Name, Type: field.Type, style: style, rules: rules, out: vector.New(field.Type)}
	for _, child := range field.Type.Fields {
		// The parts of a value are spelled as in JSON, whatever holds it.
		inner := *rules
		inner.Base64, inner.Marks, inner.Punctuated = true, Plain, false
		c.Children = append(c.Children, NewColumn(child, style, &inner))
	}
	if !c.Type.IsNested() && c.Type.Kind != types.KindString {
		c.parse = newParser(c.Type, style, rules)
	}
	return c
}

// Len returns the number of rows.
func (c *Column) Len() int { return len(c.Nulls) }

// Add adds a text, which must stay as it is until the batch has been pushed.
func (c *Column) Add(text string) { c.Texts, c.Nulls = append(c.Texts, text), append(c.Nulls, false) }

// AddNested adds the struct, array or map whose parts have just been added to the children.
func (c *Column) AddNested() {
	c.Nulls = append(c.Nulls, false)
	if c.Type.Kind == types.KindStruct {
		c.lastIsPartial = false
		for _, child := range c.Children {
			if child.Len() < c.Len() {
				c.lastIsPartial = true
				child.AddNull()
			}
		}
		return
	}
	start := c.elements()
	c.spans = append(c.spans, vector.Span{Start: start, Len: int32(c.Children[0].Len()) - start})
}

func (c *Column) elements() int32 {
	if len(c.spans) == 0 {
		return 0
	}
	last := c.spans[len(c.spans)-1]
	return last.Start + last.Len
}

// AddNull adds a null.
func (c *Column) AddNull() {
	if c.Type.IsNested() {
		c.AddNested()
	} else {
		c.Add("")
	}
	c.Nulls[c.Len()-1] = true
}

// Truncate keeps the first rows, and drops the parts of a value that was not finished.
func (c *Column) Truncate(rows int) {
	c.Nulls, c.Texts, c.spans = c.Nulls[:rows], c.Texts[:min(rows, len(c.Texts))], c.spans[:min(rows, len(c.spans))]
	if c.Type.Kind != types.KindStruct {
		rows = int(c.elements())
	}
	for _, child := range c.Children {
		child.Truncate(rows)
	}
}

// refusal is told of a value that its column cannot hold, and can ask why. If it returns no error, the value is null.
type refusal func(row int, path string, why func(path string) string) error

func (c *Column) build(refuse refusal) (*vector.Vector, error) {
	switch {
	case c.Type.IsNested():
		if err := c.buildNested(refuse); err != nil {
			return nil, err
		}
	case c.parse == nil:
		vector.Wrap(c.out, c.Texts, nil)
	default:
		c.out.Reset(c.Len())
		for bad := c.parse(c.out, c.Texts, c.Nulls, 0); bad >= 0; bad = c.parse(c.out, c.Texts, c.Nulls, bad+1) {
			if err := refuse(bad, c.Name, c.whyNot(c.Texts[bad])); err != nil {
				return nil, err
			}
			c.Nulls[bad] = true
		}
	}
	if slices.Contains(c.Nulls, true) {
		c.out.Nulls = c.Nulls
	}
	return c.out, nil
}

func (c *Column) buildNested(refuse refusal) (err error) {
	isStruct := c.Type.Kind == types.KindStruct
	if isStruct {
		c.out.WrapBytes(nil, c.Len(), nil)
	} else {
		vector.Wrap(c.out, c.spans, nil)
	}
	for i, child := range c.Children {
		c.out.Children[i], err = child.build(func(row int, path string, why func(string) string) error {
			if !isStruct {
				element := int32(row)
				row = sort.Search(len(c.spans), func(i int) bool { return c.spans[i].Start+c.spans[i].Len > element })
			}
			return refuse(row, c.Name+"."+path, why)
		})
		if err != nil {
			return err
		}
	}
	if c.Type.Kind == types.KindMap {
		return c.checkKeys(refuse)
	}
	return nil
}

// checkKeys makes null of a map with a null key, and refuses one that has a key twice.
func (c *Column) checkKeys(refuse refusal) error {
	for row, span := range c.spans {
		if slices.Contains(c.Children[0].Nulls[span.Start:][:span.Len], true) {
			c.Nulls[row] = true
		} else if key, ok := c.repeatedKey(span); ok {
			c.Nulls[row] = true
			why := func(path string) string { return c.misfit(path, "the key "+textfile.Quote(key)+" twice", c.advice("")) }
			if err := refuse(row, c.Name, why); err != nil {
				return err
			}
		}
	}
	return nil
}

// repeatedKey compares keys by their values, since 01 and 1 are one number.
func (c *Column) repeatedKey(span vector.Span) (key string, found bool) {
	keys := c.Children[0]
	if span.Len < 2 || c.rules.LooseKeys {
		return "", false
	}
	c.keys = c.keys[:0]
	for at := int(span.Start); at < int(span.Start+span.Len); at++ {
		if keys.Type.Kind == types.KindString {
			c.keys = append(c.keys, keys.Texts[at])
		} else {
			c.keys = append(c.keys, string(textconv.Append(nil, keys.out, at, time.UTC)))
		}
	}
	slices.Sort(c.keys)
	for i := 1; i < len(c.keys); i++ {
		if c.keys[i] == c.keys[i-1] {
			return c.keys[i], true
		}
	}
	return "", false
}
