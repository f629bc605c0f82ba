package avro

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/types"
)

// column collects the values of one type of the reader's schema.
type column struct {
	// t has a field for each child, with only its name.
	t types.Type
	// children has nil for a part that is not read.
	children []*column

	layout   vector.Layout
	nulls    []bool
	hasNulls bool
	// One of these holds the values. A float is held as its bits.
	bools []bool
	ints  []int32
	longs []int64
	wides []vector.Digits
	texts []string
	spans []vector.Span
}

// dataType returns the type of the parts that are read.
func (c *column) dataType() types.Type {
	t := c.t
	t.Fields = nil
	for i, child := range c.children {
		if child != nil {
			t.Fields = append(t.Fields, types.Field{Name: c.t.Fields[i].Name, Type: child.dataType()})
		}
	}
	return t
}

// width returns the bytes of a row, without the items of its lists.
func (c *column) width() int64 {
	width := int64(1 + c.layout.Width())
	for _, child := range c.children {
		if child != nil && c.layout == vector.Struct {
			width += child.width()
		}
	}
	return width
}

// reset empties the column. It also readies a new one.
func (c *column) reset() {
	clear(c.texts) // they may point into memory that is then unmapped
	c.layout, c.nulls, c.hasNulls = vector.LayoutOf(c.t), c.nulls[:0], false
	c.bools, c.ints, c.longs = c.bools[:0], c.ints[:0], c.longs[:0]
	c.wides, c.texts, c.spans = c.wides[:0], c.texts[:0], c.spans[:0]
	for _, child := range c.children {
		if child != nil {
			child.reset()
		}
	}
}

func add[T any](c *column, values *[]T, value T) {
	*values, c.nulls = append(*values, value), append(c.nulls, false)
}

func (c *column) addNull() {
	c.nulls, c.hasNulls = append(c.nulls, true), true
	switch c.layout {
	case vector.Bool:
		c.bools = append(c.bools, false)
	case vector.Int32, vector.Float32:
		c.ints = append(c.ints, 0)
	case vector.Int128:
		c.wides = append(c.wides, vector.Digits{})
	case vector.String:
		c.texts = append(c.texts, "")
	case vector.List:
		c.spans = append(c.spans, vector.Span{})
	case vector.Struct:
		c.addNullsExcept(nil)
	default:
		c.longs = append(c.longs, 0)
	}
}

func (c *column) addNullsExcept(filled *column) {
	for _, child := range c.children {
		if child != nil && child != filled {
			child.addNull()
		}
	}
}

func (c *column) voidLast() { c.nulls[len(c.nulls)-1], c.hasNulls = true, true }

// lend makes v, which has the column's data type, a view of the rows.
func (c *column) lend(v *vector.Vector) {
	var nulls []bool
	if c.hasNulls {
		nulls = c.nulls
	}
	switch c.layout {
	case vector.Bool:
		vector.Wrap(v, c.bools, nulls)
	case vector.Int32, vector.Float32:
		vector.Wrap(v, c.ints, nulls)
	case vector.Int128:
		vector.Wrap(v, c.wides, nulls)
	case vector.String:
		vector.Wrap(v, c.texts, nulls)
	case vector.List:
		vector.Wrap(v, c.spans, nulls)
	case vector.Struct:
		v.WrapBytes(nil, len(c.nulls), nulls)
	default:
		vector.Wrap(v, c.longs, nulls)
	}
	parts := v.Children
	for _, child := range c.children {
		if child != nil {
			child.lend(parts[0])
			parts = parts[1:]
		}
	}
}
