package variant

import (
	"cmp"
	"errors"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

// Builder makes one variant after another. The keys that it is given must stay as they are until [Builder.Finish].
type Builder struct {
	data, header []byte
	keys         []string
	ids          map[string]int
	// items has those of all the objects and arrays that are open.
	items []item
	open  []opening
	err   error
}

type item struct{ id, start int }

type opening struct{ firstItem, start int }

func appendNumber(dst []byte, n uint64, width int) []byte {
	for i := range width {
		dst = append(dst, byte(n>>(8*i)))
	}
	return dst
}

// widthOf returns the bytes that an offset or an ID needs.
func widthOf(n int) int { return max(bits.Len(uint(n))+7, 8) / 8 }

func (b *Builder) fixed(p primitive, n int64) {
	b.data = appendNumber(append(b.data, byte(p)<<2), uint64(n), primitives[p].width)
}

// Null adds a variant's null.
func (b *Builder) Null() { b.fixed(null, 0) }

// HoldsScalar reports whether [Builder.Scalar] takes values of a type.
func HoldsScalar(t types.Type) bool {
	return !t.IsNested() && !t.IsInterval() && t.Kind <= types.KindTime
}

// Scalar adds a value that is not nested.
func (b *Builder) Scalar(t types.Type, value types.Value) {
	switch n := value.Low; {
	case !value.Valid:
		b.Null()
	case t.Kind == types.KindBoolean:
		b.fixed(boolFalse-primitive(vector.Bit(value.Bool())), 0)
	case t.IsIntegral():
		wider := vector.Bit(n != int64(int8(n))) + vector.Bit(n != int64(int16(n))) + vector.Bit(n != int64(int32(n)))
		b.fixed(int8Value+primitive(wider), n)
	case t.Kind == types.KindFloat:
		b.fixed(float, int64(math.Float32bits(float32(value.Float()))))
	case t.Kind == types.KindDecimal:
		b.Decimal(decimal.Int128{Low: uint64(n), High: value.High}, t.Scale)
	case t.Kind == types.KindString && len(value.Text) < 64:
		b.data = append(append(b.data, byte(len(value.Text))<<2|basicShortString), value.Text...)
	case t.Kind == types.KindString || t.Kind == types.KindBinary:
		b.fixed(plainPrimitives[t.Kind], int64(len(value.Text)))
		b.data = append(b.data, value.Text...)
	default:
		b.fixed(plainPrimitives[t.Kind], n)
	}
}

var plainPrimitives = [...]primitive{
	types.KindDouble: double, types.KindString: longString, types.KindBinary: binary, types.KindDate: date,
	types.KindTimestamp: timestamp, types.KindTimestampNTZ: timestampNTZ, types.KindTime: timeOfDay,
}

// Copy adds a value of another variant.
func (b *Builder) Copy(v Value) {
	if !v.IsNested() {
		b.data = append(b.data, v.data[:v.size()]...)
		return
	}
	b.Open()
	if v.basic() == basicObject {
		b.copyMembers(v.Items())
		b.CloseObject()
		return
	}
	items := v.Items()
	for i := range items.Len {
		b.Element()
		b.Copy(items.At(i))
	}
	b.CloseArray()
}

func (b *Builder) copyMembers(members Items) {
	for i := range members.Len {
		b.Member(members.Key(i))
		b.Copy(members.At(i))
	}
}

// Open begins an object or an array.
func (b *Builder) Open() {
	b.open = append(b.open, opening{len(b.items), len(b.data)})
	if len(b.open) > MaxDepth {
		b.err = cmp.Or(b.err, errTooDeep)
	}
}

// Element says that the value that is added next is the open array's.
func (b *Builder) Element() { b.items = append(b.items, item{start: len(b.data)}) }

// Member says that the value that is added next is the open object's, with the key.
func (b *Builder) Member(key string) {
	id, known := b.ids[key]
	if !known {
		if b.ids == nil {
			b.ids = map[string]int{}
		}
		id = len(b.keys)
		b.ids[key], b.keys = id, append(b.keys, key)
	}
	b.items = append(b.items, item{id, len(b.data)})
}

// CloseArray ends what was opened last.
func (b *Builder) CloseArray() { b.close(basicArray, 0) }

// CloseObject ends what was opened last. A key that it has twice is an error for [Builder.Finish].
func (b *Builder) CloseObject() {
	members, greatest := b.items[b.open[len(b.open)-1].firstItem:], 0
	slices.SortFunc(members, func(x, y item) int { return strings.Compare(b.keys[x.id], b.keys[y.id]) })
	for i, member := range members {
		greatest = max(greatest, member.id)
		if i > 0 && member.id == members[i-1].id && b.err == nil {
			b.err = fault.New(duplicateKey, "an object of a variant has the key %.200q twice", b.keys[member.id])
		}
	}
	b.close(basicObject, widthOf(greatest))
}

const duplicateKey = "VARIANT_DUPLICATE_KEY"

// IsDuplicateKey reports whether an error is that of an object with a key twice.
func IsDuplicateKey(err error) bool {
	cause, ok := errors.AsType[*fault.Error](err)
	return ok && cause.Class == duplicateKey
}

// close puts a header before the items' values.
func (b *Builder) close(basic, idWidth int) {
	o := b.open[len(b.open)-1]
	items, size := b.items[o.firstItem:], len(b.data)-o.start
	b.open, b.items = b.open[:len(b.open)-1], b.items[:o.firstItem]
	isLarge, offsetWidth := vector.Bit(len(items) > math.MaxUint8), widthOf(size)
	flags := isLarge << 2
	if basic == basicObject {
		flags = isLarge<<4 | (idWidth-1)<<2
	}
	header := appendNumber(b.header[:0], uint64((flags|(offsetWidth-1))<<2|basic), 1)
	header = appendNumber(header, uint64(len(items)), 1+3*isLarge)
	for _, it := range items {
		header = appendNumber(header, uint64(it.id), idWidth)
	}
	for _, it := range items {
		header = appendNumber(header, uint64(it.start-o.start), offsetWidth)
	}
	b.header = appendNumber(header, uint64(size), offsetWidth)
	b.data = slices.Insert(b.data, o.start, b.header...)
}

// Finish appends what a vector holds for the one value that was added, and starts anew.
func (b *Builder) Finish(dst []byte) ([]byte, error) {
	defer b.reset()
	size := 0
	for _, key := range b.keys {
		size += len(key)
	}
	if b.err != nil {
		return nil, b.err
	}
	if max(size, len(b.data)) > MaxBytes {
		return nil, errTooLarge
	}
	width, offset := widthOf(max(size, len(b.keys))), 0
	dst = appendNumber(append(dst, byte(width-1)<<6|version), uint64(len(b.keys)), width)
	for _, key := range b.keys {
		dst = appendNumber(dst, uint64(offset), width)
		offset += len(key)
	}
	dst = appendNumber(dst, uint64(size), width)
	for _, key := range b.keys {
		dst = append(dst, key...)
	}
	return append(dst, b.data...), nil
}

func (b *Builder) reset() {
	clear(b.ids)
	b.data, b.keys, b.items, b.open, b.err = b.data[:0], b.keys[:0], b.items[:0], b.open[:0], nil
}
