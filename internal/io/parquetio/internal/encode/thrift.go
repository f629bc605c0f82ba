package encode

import "encoding/binary"

// Thrift appends a struct in Thrift's compact protocol. Unlike marshalling by reflection, it can leave out a field
// that is zero, and costs little enough to run for each page. Fields must come in order, at most 15 apart.
type Thrift struct {
	Bytes []byte

	last  [8]byte // the last field written at each depth
	depth int
}

// The compact protocol's types.
const (
	thriftTrue   = 1
	thriftFalse  = 2
	ThriftInt32  = 5
	thriftInt64  = 6
	ThriftBinary = 8
	thriftList   = 9
	ThriftStruct = 12
)

func (t *Thrift) field(id, kind byte) {
	t.Bytes = append(t.Bytes, (id-t.last[t.depth])<<4|kind)
	t.last[t.depth] = id
}

// Bool appends a bool field.
func (t *Thrift) Bool(id byte, value bool) {
	if value {
		t.field(id, thriftTrue)
	} else {
		t.field(id, thriftFalse)
	}
}

// Int32 appends an i32 or enum field.
func (t *Thrift) Int32(id byte, value int32) {
	t.field(id, ThriftInt32)
	t.IntItem(int64(value))
}

// Int64 appends an i64 field.
func (t *Thrift) Int64(id byte, value int64) {
	t.field(id, thriftInt64)
	t.IntItem(value)
}

// Binary appends a string or binary field.
func (t *Thrift) Binary(id byte, value string) {
	t.field(id, ThriftBinary)
	t.BinaryItem(value)
}

// Struct starts a struct field, which End ends.
func (t *Thrift) Struct(id byte) {
	t.field(id, ThriftStruct)
	t.StructItem()
}

// List starts a list field, whose n items follow.
func (t *Thrift) List(id, kind byte, n int) {
	t.field(id, thriftList)
	t.Bytes = append(t.Bytes, byte(min(n, 15))<<4|kind)
	if n >= 15 {
		t.Bytes = binary.AppendUvarint(t.Bytes, uint64(n))
	}
}

// IntItem appends an integer to a list.
func (t *Thrift) IntItem(value int64) { t.Bytes = binary.AppendVarint(t.Bytes, value) }

// BinaryItem appends a string to a list.
func (t *Thrift) BinaryItem(value string) {
	t.Bytes = append(binary.AppendUvarint(t.Bytes, uint64(len(value))), value...)
}

// StructItem starts a struct in a list, which End ends.
func (t *Thrift) StructItem() {
	t.depth++
	t.last[t.depth] = 0
}

// End ends the innermost struct, or the outermost one if no other is open.
func (t *Thrift) End() {
	t.Bytes = append(t.Bytes, 0)
	t.depth--
}
