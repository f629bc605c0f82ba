// Package types describes Spark SQL's data types and single values of them.
//
// Use it to cast, to inspect a frame's schema, or to declare one. Every column, element and field may be null.
package types

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is a type without its parameters.
type Kind uint8

// The kinds. Their numbers are stored in files, so new ones go at the end.
const (
	KindVoid Kind = iota
	KindBoolean
	KindByte
	KindShort
	KindInt
	KindLong
	KindFloat
	KindDouble
	KindDecimal
	KindString
	KindBinary
	KindDate
	KindTimestamp
	KindTimestampNTZ
	KindYearMonthInterval
	KindDayTimeInterval
	KindArray
	KindMap
	KindStruct
	KindTime
	KindVariant
	KindCalendarInterval
)

var kindNames = [...]string{
	"void", "boolean", "tinyint", "smallint", "int", "bigint", "float", "double", "decimal", "string", "binary",
	"date", "timestamp", "timestamp_ntz", "interval year to month", "interval day to second", "array", "map", "struct",
	"time", "variant", "interval",
}

// String returns the kind's name in SQL.
func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return fmt.Sprintf("kind(%d)", uint8(k))
	}
	return kindNames[k]
}

// KindNamed returns the kind whose String is the name. If there is none, it returns a number beyond all kinds.
func KindNamed(name string) (_ Kind, ok bool) {
	if i := slices.Index(kindNames[:], name); i >= 0 {
		return Kind(i), true
	}
	return Kind(len(kindNames)), false
}

// MaxPrecision is the most digits that a decimal holds.
const MaxPrecision = 38

// MaxTimePrecision is the most digits that a time of day has after the second.
const MaxTimePrecision = 6

// Type is a data type. The zero Type is Void, the type of a bare NULL.
type Type struct {
	Kind Kind
	// Precision and Scale are a decimal's digits in all, and after the point. A time has only a Precision. For an
	// interval, see [Type.Units].
	Precision, Scale int
	// Fields are a struct's fields, an array's element, or a map's key and value.
	Fields []Field
}

// Field is a named column of a schema or a struct.
type Field struct {
	Name string
	Type Type
}

// Schema lists the columns of a frame.
type Schema []Field

// The types that have no parameters.
var (
	Void              = Type{Kind: KindVoid}
	Boolean           = Type{Kind: KindBoolean}
	Byte              = Type{Kind: KindByte}
	Short             = Type{Kind: KindShort}
	Int               = Type{Kind: KindInt}
	Long              = Type{Kind: KindLong}
	Float             = Type{Kind: KindFloat}
	Double            = Type{Kind: KindDouble}
	String            = Type{Kind: KindString}
	Binary            = Type{Kind: KindBinary}
	Date              = Type{Kind: KindDate}
	Timestamp         = Type{Kind: KindTimestamp}
	TimestampNTZ      = Type{Kind: KindTimestampNTZ}
	YearMonthInterval = Type{Kind: KindYearMonthInterval}
	DayTimeInterval   = Type{Kind: KindDayTimeInterval}
	// Variant holds any value of JSON, and dates, timestamps and bytes too.
	Variant = Type{Kind: KindVariant}
	// CalendarInterval holds months, days and time together. [Type.IsInterval] is false for it.
	CalendarInterval = Type{Kind: KindCalendarInterval}
)

// Decimal returns the type of numbers with precision digits, of which scale follow the point.
func Decimal(precision, scale int) Type {
	return Type{Kind: KindDecimal, Precision: precision, Scale: scale}
}

// Time returns the type of times of day with precision digits after the second.
func Time(precision int) Type { return Type{Kind: KindTime, Precision: precision} }

// Array returns the type of lists of element.
func Array(element Type) Type {
	return Type{Kind: KindArray, Fields: []Field{{"element", element}}}
}

// Map returns the type of maps from key to value.
func Map(key, value Type) Type {
	return Type{Kind: KindMap, Fields: []Field{{"key", key}, {"value", value}}}
}

// Struct returns the type of records with the fields.
func Struct(fields ...Field) Type {
	return Type{Kind: KindStruct, Fields: fields}
}

// Equal reports whether the types are the same, field names included.
func (t Type) Equal(other Type) bool {
	return t.Kind == other.Kind && t.Precision == other.Precision && t.Scale == other.Scale &&
		slices.EqualFunc(t.Fields, other.Fields, func(a, b Field) bool { return a.Name == b.Name && a.Type.Equal(b.Type) })
}

// IsIntegral reports whether t is one of the four integer types.
func (t Type) IsIntegral() bool { return KindByte <= t.Kind && t.Kind <= KindLong }

// IsFloating reports whether t is Float or Double.
func (t Type) IsFloating() bool { return t.Kind == KindFloat || t.Kind == KindDouble }

// IsNumeric reports whether t is an integer, floating-point or decimal type.
func (t Type) IsNumeric() bool { return KindByte <= t.Kind && t.Kind <= KindDecimal }

// IsDatetime reports whether t is a date, or a timestamp of either kind.
func (t Type) IsDatetime() bool { return KindDate <= t.Kind && t.Kind <= KindTimestampNTZ }

// IsNested reports whether t is an array, a map or a struct.
func (t Type) IsNested() bool {
	return t.Kind == KindArray || t.Kind == KindMap || t.Kind == KindStruct
}

// Contains reports whether t is of the kind, or holds it at any depth.
func (t Type) Contains(kind Kind) bool {
	return t.Kind == kind || slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Type.Contains(kind) })
}

// String spells the type as Spark does, such as "array<decimal(9,2)>".
func (t Type) String() string {
	if t.Kind == KindDecimal {
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	}
	if t.Kind == KindTime {
		return fmt.Sprintf("time(%d)", t.Precision)
	}
	if t.IsInterval() {
		return t.intervalName()
	}
	if !t.IsNested() {
		return t.Kind.String()
	}
	parts := make([]string, len(t.Fields))
	for i, field := range t.Fields {
		parts[i] = field.Type.String()
		if t.Kind == KindStruct {
			parts[i] = field.Name + ":" + parts[i]
		}
	}
	return t.Kind.String() + "<" + strings.Join(parts, ",") + ">"
}

// String lists the columns, such as "id bigint, name string".
func (s Schema) String() string {
	parts := make([]string, len(s))
	for i, field := range s {
		parts[i] = field.Name + " " + field.Type.String()
	}
	return strings.Join(parts, ", ")
}

// Types returns the type of each column.
func (s Schema) Types() []Type {
	all := make([]Type, len(s))
	for i, field := range s {
		all[i] = field.Type
	}
	return all
}

// Names returns the name of each column.
func (s Schema) Names() []string {
	all := make([]string, len(s))
	for i, field := range s {
		all[i] = field.Name
	}
	return all
}
