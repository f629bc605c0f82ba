package avro

import (
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
)

// mostListBytes is the most that the items of a decoder's lists take, unless it has a budget to ask.
const mostListBytes = 1 << 30

// Decoder collects datums as the rows of a vector, whose strings view them. It is for one goroutine.
type Decoder struct {
	root   *column
	step   step
	vector *vector.Vector
	in     input

	scope *memory.Scope
	// listBytes is what the items of lists take, which a few bytes of input can make large.
	listBytes, reserved int64
}

// NewDecoder reads what was written with one schema as another, by Avro's rules of resolution. If fields is not nil,
// it has the positions of the only fields of the reader's type that are wanted. The scope may be nil.
func NewDecoder(writer, reader *Schema, fields []int, o Options, scope *memory.Scope) (*Decoder, error) {
	root, err := newColumn(reader, o)
	if err != nil {
		return nil, err
	}
	if fields != nil {
		position := 0
		for i, child := range root.children {
			if child != nil && !slices.Contains(fields, position) {
				root.children[i] = nil
			}
			position += vector.Bit(child != nil)
		}
	}
	root.reset()
	d := &Decoder{root: root, vector: vector.New(root.dataType()), scope: scope}
	d.step, err = (&resolver{Options: o, decoder: d}).resolve(writer, reader, root)
	return d, err
}

// Decode adds the datum at the start of data, and returns what follows it. On an error it adds a row of arbitrary
// values.
func (d *Decoder) Decode(data string) (rest string, err error) {
	d.in = input{data: data}
	d.step(&d.in)
	rest, d.in.data = data[d.in.at:], ""
	return rest, d.in.err
}

// AddNull adds a null row.
func (d *Decoder) AddNull() { d.root.addNull() }

// VoidLast makes the last row null, or all of its fields if it is a struct.
func (d *Decoder) VoidLast() {
	if d.root.layout != vector.Struct {
		d.root.voidLast()
		return
	}
	d.root.nulls[d.Len()-1] = false
	for _, child := range d.root.children {
		if child != nil {
			child.voidLast()
		}
	}
}

// Len returns the number of rows.
func (d *Decoder) Len() int { return len(d.root.nulls) }

// ListBytes returns the memory that the items of the rows' arrays and maps take.
func (d *Decoder) ListBytes() int64 { return d.listBytes }

// Vector returns the rows, which are valid until the decoder is next used.
func (d *Decoder) Vector() *vector.Vector {
	d.root.lend(d.vector)
	return d.vector
}

// Reset forgets the rows.
func (d *Decoder) Reset() {
	d.root.reset()
	d.listBytes = 0
}

// charge accounts for items before they are added.
func (d *Decoder) charge(bytes int64) error {
	total := d.listBytes + bytes
	switch {
	case total > vector.MaxRows || d.scope == nil && total > mostListBytes:
		return fault.New("COLLECTION_SIZE_LIMIT_EXCEEDED", "the arrays and maps of an Avro value are too large")
	case d.scope != nil && total > d.reserved:
		// A slice that grows by appending is, for a while, held twice.
		if err := d.scope.Reserve(2 * (total - d.reserved)); err != nil {
			return err
		}
		d.reserved = total
	}
	d.listBytes = total
	return nil
}
