package vector

import (
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/types"
)

// Layout is how a type's values lie in memory. Kernels are written per layout, and operators know none.
type Layout uint8

// The layouts, with the Go type that [Values] gives for each.
const (
	Bool    Layout = iota // bool: boolean, and void, whose rows are all null
	Int8                  // int8
	Int16                 // int16
	Int32                 // int32: int, date, year-month interval
	Int64                 // int64: bigint, timestamps, time, day-time interval, decimals of up to 18 digits
	Float32               // float32
	Float64               // float64
	Int128                // Digits: wider decimals, and calendar intervals
	String                // string: string, binary, and a variant's metadata and then its value
	List                  // Span into the children: an array's elements, or a map's keys and values
	Struct                // no values of its own, and one child per field
)

// NarrowPrecision is the most digits of a decimal that is held as an int64.
const NarrowPrecision = 18

// Span is a list's range of rows in its children.
type Span struct{ Start, Len int32 }

// LayoutOf returns the layout of t.
func LayoutOf(t types.Type) Layout {
	if t.Kind == types.KindDecimal && t.Precision > NarrowPrecision {
		return Int128
	}
	return layouts[t.Kind]
}

var layouts = [...]Layout{
	types.KindVoid:              Bool,
	types.KindBoolean:           Bool,
	types.KindByte:              Int8,
	types.KindShort:             Int16,
	types.KindInt:               Int32,
	types.KindLong:              Int64,
	types.KindFloat:             Float32,
	types.KindDouble:            Float64,
	types.KindDecimal:           Int64,
	types.KindString:            String,
	types.KindBinary:            String,
	types.KindDate:              Int32,
	types.KindTimestamp:         Int64,
	types.KindTimestampNTZ:      Int64,
	types.KindYearMonthInterval: Int32,
	types.KindDayTimeInterval:   Int64,
	types.KindArray:             List,
	types.KindMap:               List,
	types.KindStruct:            Struct,
	types.KindTime:              Int64,
	types.KindVariant:           String,
	types.KindCalendarInterval:  Int128,
}

var widths = [...]int{
	Bool: 1, Int8: 1, Int16: 2, Int32: 4, Int64: 8, Float32: 4, Float64: 8, Int128: 16, String: 16, List: 8, Struct: 0,
}

// Width returns the bytes of one value, without what it points to.
func (l Layout) Width() int { return widths[l] }

// IsFixed reports whether a value is wholly held in its Width bytes.
func (l Layout) IsFixed() bool { return l < String }

// Digits is a decimal of the layout [Int128], without its point. Its fields are Low and High.
type Digits = decimal.Int128
