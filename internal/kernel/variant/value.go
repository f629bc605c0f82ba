// Package variant reads and builds values in Parquet's Variant encoding.
//
// A vector holds a variant as one string: its metadata, which says where it ends, and then its value. Bytes from
// outside are checked once, by [Join] or an [Assembler], and all else here trusts them.
package variant

import (
	"fmt"
	"math"

	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/types"
)

// The basic types, which are the two lowest bits of a value's first byte.
const (
	basicPrimitive = iota
	basicShortString
	basicObject
	basicArray
)

// primitive is the other six bits, for a value of that basic type.
type primitive byte

const (
	null primitive = iota
	boolTrue
	boolFalse
	int8Value
	int16Value
	int32Value
	int64Value
	double
	decimal4
	decimal8
	decimal16
	date
	timestamp
	timestampNTZ
	float
	binary
	longString
	timeOfDay
	timestampNanos
	timestampNTZNanos
	uuid
)

// primitives has the kind that each is read as, and its bytes after the first. Those of a text give its length.
var primitives = [...]struct {
	kind  types.Kind
	width int
}{
	null: {types.KindVoid, 0}, boolTrue: {types.KindBoolean, 0}, boolFalse: {types.KindBoolean, 0},
	int8Value: {types.KindLong, 1}, int16Value: {types.KindLong, 2}, int32Value: {types.KindLong, 4},
	int64Value: {types.KindLong, 8}, float: {types.KindFloat, 4}, double: {types.KindDouble, 8},
	decimal4: {types.KindDecimal, 5}, decimal8: {types.KindDecimal, 9}, decimal16: {types.KindDecimal, 17},
	date: {types.KindDate, 4}, timeOfDay: {types.KindTime, 8},
	timestamp: {types.KindTimestamp, 8}, timestampNanos: {types.KindTimestamp, 8},
	timestampNTZ: {types.KindTimestampNTZ, 8}, timestampNTZNanos: {types.KindTimestampNTZ, 8},
	binary: {types.KindBinary, 4}, longString: {types.KindString, 4}, uuid: {types.KindString, 16},
}

// unsigned reads a little-endian number of up to eight bytes.
func unsigned(bytes string) (n uint64) {
	for i := range len(bytes) {
		n |= uint64(bytes[i]) << (8 * i)
	}
	return n
}

func signed(bytes string) int64 {
	unused := 64 - 8*len(bytes)
	return int64(unsigned(bytes)) << unused >> unused
}

// numbers is a list of unsigned numbers of one width.
type numbers struct {
	bytes string
	width int
}

func (n numbers) at(i int) int { return int(unsigned(n.bytes[i*n.width:][:n.width])) }

// dictionary is a variant's metadata: the keys of all its objects.
type dictionary struct {
	count   int
	offsets numbers
	// text begins with the keys.
	text string
}

func dictionaryOf(metadata string) dictionary {
	width := int(metadata[0]>>6) + 1
	count, rest := int(unsigned(metadata[1:][:width])), metadata[1+width:]
	return dictionary{count, numbers{rest, width}, rest[(count+1)*width:]}
}

func (d dictionary) key(id int) string { return d.text[d.offsets.at(id):d.offsets.at(id+1)] }

// Split returns the two parts of what a vector holds.
func Split(held string) (metadata, value string) {
	d := dictionaryOf(held)
	value = d.text[d.offsets.at(d.count):]
	return held[:len(held)-len(value)], value
}

// Value is a variant, or a part of one.
type Value struct {
	metadata string
	// data begins with the value.
	data string
}

// Of returns the variant that a vector holds as a string.
func Of(held string) Value {
	metadata, value := Split(held)
	return Value{metadata, value}
}

func (v Value) basic() byte          { return v.data[0] & 3 }
func (v Value) primitive() primitive { return primitive(v.data[0] >> 2) }

// Kind returns the kind of SQL type that the value is read as: void for null, struct for an object, bigint for any
// integer, and string for a UUID.
func (v Value) Kind() types.Kind {
	if v.basic() == basicPrimitive {
		return primitives[v.primitive()].kind
	}
	return [...]types.Kind{types.KindString, types.KindStruct, types.KindArray}[v.basic()-basicShortString]
}

// IsUUID tells such a value from other strings.
func (v Value) IsUUID() bool { return v.basic() == basicPrimitive && v.primitive() == uuid }

// IsNested reports whether the value is an object or an array.
func (v Value) IsNested() bool { return v.basic() >= basicObject }

// Scalar returns a value that is not nested. A decimal has the narrowest type that holds it, and nanoseconds are
// rounded down.
func (v Value) Scalar() (types.Type, types.Value) {
	if v.basic() == basicShortString {
		return types.String, types.TextValue(v.data[1:v.size()])
	}
	p := v.primitive()
	t, bytes := types.Type{Kind: primitives[p].kind}, v.data[1:v.size()]
	switch p {
	case null:
		return t, types.Value{}
	case boolTrue, boolFalse:
		return t, types.BoolValue(p == boolTrue)
	case float:
		return t, types.FloatValue(float64(math.Float32frombits(uint32(unsigned(bytes)))))
	case double:
		return t, types.FloatValue(math.Float64frombits(unsigned(bytes)))
	case decimal4, decimal8, decimal16:
		return narrowestDecimal(digitsOf(bytes[1:]), int(bytes[0]))
	case binary, longString:
		return t, types.TextValue(bytes[4:])
	case uuid:
		return t, types.TextValue(fmt.Sprintf("%x-%x-%x-%x-%x", bytes[:4], bytes[4:6], bytes[6:8], bytes[8:10], bytes[10:]))
	case timestampNanos, timestampNTZNanos:
		return t, types.IntValue(calendar.FloorDiv(signed(bytes), 1000))
	case timeOfDay:
		t = types.Time(types.MaxTimePrecision)
	}
	return t, types.IntValue(signed(bytes))
}

// size returns the bytes that the value takes.
func (v Value) size() int {
	switch {
	case v.basic() == basicShortString:
		return 1 + int(v.data[0]>>2)
	case v.IsNested():
		items := v.Items()
		return len(v.data) - len(items.data) + items.offsets.at(items.Len)
	case v.primitive() == binary || v.primitive() == longString:
		return 5 + int(unsigned(v.data[1:5]))
	}
	return 1 + primitives[v.primitive()].width
}

// Items is the members of an object, or the elements of an array.
type Items struct {
	Len            int
	ids, offsets   numbers
	metadata, data string
}

// widths returns the bytes of the count, of each key's ID and of each offset in an object or an array.
func (v Value) widths() (count, id, offset int) {
	header := int(v.data[0] >> 2)
	if v.basic() == basicArray {
		return 1 + 3*(header>>2&1), 0, header&3 + 1
	}
	return 1 + 3*(header>>4&1), header>>2&3 + 1, header&3 + 1
}

// Items returns the parts of a nested value.
func (v Value) Items() Items {
	countWidth, idWidth, offsetWidth := v.widths()
	n, ids := int(unsigned(v.data[1:][:countWidth])), v.data[1+countWidth:]
	offsets := ids[n*idWidth:]
	return Items{n, numbers{ids, idWidth}, numbers{offsets, offsetWidth}, v.metadata, offsets[(n+1)*offsetWidth:]}
}

// At returns an element, or a member's value.
func (s Items) At(i int) Value { return Value{s.metadata, s.data[s.offsets.at(i):]} }

// Key returns the key of an object's member.
func (s Items) Key(i int) string { return dictionaryOf(s.metadata).key(s.ids.at(i)) }

// Member finds a key of an object. It counts on no order, since Spark sorts keys by UTF-16 and others by their bytes.
func (s Items) Member(key string) (_ Value, found bool) {
	keys := dictionaryOf(s.metadata)
	for i := range s.Len {
		if keys.key(s.ids.at(i)) == key {
			return s.At(i), true
		}
	}
	return Value{}, false
}
