package meta

import (
	"encoding/binary"
	"errors"
	"io"
)

// The kinds of value in Thrift's compact protocol.
const (
	kindNone = iota
	kindTrue
	kindFalse
	kindByte
	kindInt16
	kindInt32
	kindInt64
	kindDouble
	kindBytes
	kindList
	kindSet
	kindMap
	kindStruct
)

const maxThriftDepth = 32

var errMalformed = errors.New("it is malformed")

// cursor reads Thrift's compact protocol. A value that is not asked for, or is of another kind than was asked for, is
// skipped. After an error all reads give zero.
//
// parquet-go's decoder will not do here: it allocates whatever length a list claims, and reads an absent null count
// as zero.
type cursor struct {
	data  []byte
	next  byte // the kind of the value at the front of data, until that is taken
	depth int
	err   error
	// rest is the bytes that follow data, in a footer that is read through a window.
	file io.ReaderAt
	rest Extent
}

// windowBytes is how much of a large footer is read at once.
const windowBytes = 512 << 10

// offset returns where in the file data starts.
func (c *cursor) offset() int64 { return c.rest.Offset - int64(len(c.data)) }

// refill reports whether it could make data at least n bytes long. What was read before stays valid.
func (c *cursor) refill(n uint64) bool {
	held := len(c.data)
	if c.err != nil || n > uint64(held)+uint64(c.rest.Size) {
		return false
	}
	more := min(max(int64(n)-int64(held), windowBytes), c.rest.Size)
	c.data = append(make([]byte, 0, int64(held)+more), c.data...)[:int64(held)+more]
	if err := ReadAt(c.file, c.data[held:], c.rest.Offset); err != nil {
		c.fail(err)
		return false
	}
	c.rest = Extent{c.rest.Offset + more, c.rest.Size - more}
	return true
}

func newCursor(data []byte) *cursor { return &cursor{data: data, next: kindStruct} }

func (c *cursor) fail(err error) {
	if c.err == nil {
		c.err = err
	}
	c.data, c.next = nil, kindNone
}

// take claims the next value if its kind is from first to last.
func (c *cursor) take(first, last byte) bool {
	if c.next < first || c.next > last {
		return false
	}
	c.next = kindNone
	return true
}

func (c *cursor) advance(n uint64) (passed []byte) {
	if n > uint64(len(c.data)) && !c.refill(n) {
		c.fail(io.ErrUnexpectedEOF)
		return nil
	}
	passed, c.data = c.data[:n:n], c.data[n:]
	return passed
}

func (c *cursor) octet() byte {
	if len(c.data) > 0 {
		b := c.data[0]
		c.data = c.data[1:]
		return b
	}
	if b := c.advance(1); b != nil {
		return b[0]
	}
	return 0
}

func (c *cursor) uvarint() uint64 {
	n, size := binary.Uvarint(c.data)
	switch {
	case size == 0 && c.refill(uint64(len(c.data))+1):
		return c.uvarint()
	case size == 0:
		c.fail(io.ErrUnexpectedEOF)
	case size < 0:
		c.fail(errMalformed)
	default:
		c.data = c.data[size:]
	}
	return n
}

func (c *cursor) varint() int64 {
	n := c.uvarint()
	return int64(n>>1) ^ -int64(n&1)
}

func (c *cursor) int64() int64 {
	switch {
	case c.take(kindInt16, kindInt64):
		return c.varint()
	case c.take(kindByte, kindByte):
		return int64(int8(c.octet()))
	}
	return 0
}

func (c *cursor) int32() int32 { return int32(c.int64()) }

func (c *cursor) int() int { return int(c.int32()) }

func (c *cursor) bool() bool { return c.take(kindTrue, kindTrue) || c.int64() == 1 }

func (c *cursor) bytes() []byte {
	if !c.take(kindBytes, kindBytes) {
		return nil
	}
	return c.advance(c.uvarint())
}

func (c *cursor) enter() {
	c.depth++
	if c.depth > maxThriftDepth {
		c.fail(errMalformed)
	}
}

// fields yields the id of each field of a struct. The loop must run to its end.
func (c *cursor) fields(yield func(id int) bool) {
	if !c.take(kindStruct, kindStruct) {
		return
	}
	c.enter()
	for id, head := 0, c.octet(); head != 0; head = c.octet() {
		id += int(head >> 4)
		if head>>4 == 0 {
			id = int(c.varint())
		}
		c.next = head & 15
		yield(id)
		c.skip()
	}
	c.depth--
}

// items yields once for each item of a list. The loop must run to its end.
func (c *cursor) items(yield func() bool) {
	if !c.take(kindList, kindSet) {
		return
	}
	head := c.octet()
	n := uint64(head >> 4)
	if n == 15 {
		n = c.uvarint()
	}
	c.enter()
	for ; n > 0 && c.err == nil; n-- {
		c.startItem(head & 15)
		yield()
		c.skip()
	}
	c.depth--
}

// startItem makes sure that every item takes at least a byte, so that no count outlasts the data.
func (c *cursor) startItem(kind byte) {
	c.next = max(kind, kindByte)
	if kind == kindNone {
		c.fail(errMalformed)
	}
}

func (c *cursor) skip() {
	switch c.next {
	case kindNone, kindTrue, kindFalse:
	case kindByte, kindInt16, kindInt32, kindInt64:
		c.int64()
	case kindDouble:
		c.advance(8)
	case kindBytes:
		c.bytes()
	case kindList, kindSet:
		c.items(func() bool { return true })
	case kindStruct:
		c.fields(func(int) bool { return true })
	case kindMap:
		c.skipMap()
	default:
		c.fail(errMalformed)
	}
	c.next = kindNone
}

func (c *cursor) skipMap() {
	n := c.uvarint()
	if n == 0 {
		return
	}
	c.enter()
	for kinds := c.octet(); n > 0 && c.err == nil; n-- {
		c.startItem(kinds >> 4)
		c.skip()
		c.startItem(kinds & 15)
		c.skip()
	}
	c.depth--
}

// variant returns the id of the field that a union holds.
func (c *cursor) variant() (id int) {
	for id = range c.fields {
		c.skip()
	}
	return id
}
