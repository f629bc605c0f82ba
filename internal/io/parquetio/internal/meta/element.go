package meta

import (
	"fmt"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/types"
)

// annotation is what a schema element means. The numbers are the field ids of the LogicalType union.
type annotation int

const (
	plain         annotation = 0
	text          annotation = 1
	mapGroup      annotation = 2
	listGroup     annotation = 3
	enum          annotation = 4
	decimal       annotation = 5
	date          annotation = 6
	timeOfDay     annotation = 7
	timestamp     annotation = 8
	monthsDaysMs  annotation = 9
	integer       annotation = 10
	alwaysNull    annotation = 11
	jsonText      annotation = 12
	float16       annotation = 15
	keyValueGroup annotation = -1
)

// element is an entry of the footer's flattened schema.
type element struct {
	name       string
	physical   format.Type // -1 for a group
	length     int
	repetition format.FieldRepetitionType
	children   int

	annotation       annotation
	precision, scale int
	bits             int
	unsigned, local  bool
	unit             time.Duration
}

func (c *cursor) element() element {
	e, named := element{physical: -1}, false
	for id := range c.fields {
		switch id {
		case 1:
			e.physical = format.Type(c.int32())
		case 2:
			e.length = c.int()
		case 3:
			e.repetition = format.FieldRepetitionType(c.int32())
		case 4:
			e.name, named = string(c.bytes()), true
		case 5:
			e.children = c.int()
		case 6:
			e.convert(deprecated.ConvertedType(c.int32()))
		case 7:
			e.scale = c.int()
		case 8:
			e.precision = c.int()
		case 10:
			c.logicalType(&e)
		}
	}
	if !named {
		c.fail(errMalformed)
	}
	return e
}

var convertedAnnotations = map[deprecated.ConvertedType]annotation{
	deprecated.UTF8: text, deprecated.Enum: enum, deprecated.Json: jsonText,
	deprecated.Map: mapGroup, deprecated.MapKeyValue: keyValueGroup, deprecated.List: listGroup,
	deprecated.Decimal: decimal, deprecated.Date: date, deprecated.Interval: monthsDaysMs,
	deprecated.TimeMillis: timeOfDay, deprecated.TimeMicros: timeOfDay,
	deprecated.TimestampMillis: timestamp, deprecated.TimestampMicros: timestamp,
}

// convert applies an annotation of the older kind. One of the newer kind comes later, and overrides it.
func (e *element) convert(converted deprecated.ConvertedType) {
	e.annotation, e.unit = convertedAnnotations[converted], time.Microsecond
	switch {
	case converted == deprecated.TimeMillis || converted == deprecated.TimestampMillis:
		e.unit = time.Millisecond
	case deprecated.Uint8 <= converted && converted <= deprecated.Uint64:
		e.annotation, e.bits, e.unsigned = integer, 8<<(converted-deprecated.Uint8), true
	case deprecated.Int8 <= converted && converted <= deprecated.Int64:
		e.annotation, e.bits = integer, 8<<(converted-deprecated.Int8)
	}
}

var units = map[int]time.Duration{1: time.Millisecond, 2: time.Microsecond, 3: time.Nanosecond}

func (c *cursor) logicalType(e *element) {
	for kind := range c.fields {
		e.annotation = annotation(kind)
		for id := range c.fields {
			switch timed := e.annotation == timeOfDay || e.annotation == timestamp; {
			case e.annotation == decimal && id == 1:
				e.scale = c.int()
			case e.annotation == decimal && id == 2:
				e.precision = c.int()
			case e.annotation == integer && id == 1:
				e.bits = c.int()
			case e.annotation == integer && id == 2:
				e.unsigned = !c.bool()
			case timed && id == 1:
				e.local = !c.bool()
			case timed && id == 2:
				e.unit = units[c.variant()]
			}
		}
	}
}

// maxWideDecimal bounds the digits of decimals that are too wide for Spark's type, and are read as text.
const maxWideDecimal = 1000

var physicalTypes = [...]struct {
	plain types.Type
	width int
}{
	format.Boolean: {types.Boolean, 1}, format.Int32: {types.Int, 4}, format.Int64: {types.Long, 8},
	format.Int96: {types.Timestamp, 12}, format.Float: {types.Float, 4}, format.Double: {types.Double, 8},
	format.ByteArray: {types.Binary, 0}, format.FixedLenByteArray: {types.Binary, 0},
}

// describeLeaf sets a leaf's type and storage. An annotation that is unknown, or does not suit the physical type, is
// ignored, as the format asks.
func (e *element) describeLeaf(n *Node) error {
	if int(e.physical) >= len(physicalTypes) || e.physical == format.FixedLenByteArray && e.length <= 0 {
		return fmt.Errorf("column `%s` has no valid type", n.Path)
	}
	n.Physical, n.Type, n.Width = e.physical, physicalTypes[e.physical].plain, physicalTypes[e.physical].width
	if e.physical == format.FixedLenByteArray {
		n.Width = e.length
	}
	isInteger, isBytes := e.physical == format.Int32 || e.physical == format.Int64, e.physical >= format.ByteArray
	switch a := e.annotation; {
	case a == alwaysNull:
		n.Type = types.Void
	case (a == text || a == enum || a == jsonText) && isBytes:
		n.Type = types.String
	case a == decimal && (isInteger || isBytes):
		tooWide := e.precision > types.MaxPrecision
		if e.precision < 1 || e.precision > maxWideDecimal || e.scale < 0 || e.scale > e.precision || tooWide && isInteger {
			return fmt.Errorf("column `%s` is a decimal(%d,%d), which is not valid", n.Path, e.precision, e.scale)
		}
		n.Type, n.IsDecimal, n.Scale = types.Decimal(e.precision, e.scale), true, e.scale
		if tooWide {
			n.Type, n.Unordered = types.String, true
		}
	case a == date && e.physical == format.Int32:
		n.Type = types.Date
	case a == timeOfDay && isInteger && e.unit != 0:
		n.Type, n.Unit = types.DayTimeInterval, e.unit
	case a == timestamp && e.physical == format.Int64 && e.unit != 0:
		if n.Type, n.Unit = types.Timestamp, e.unit; e.local {
			n.Type = types.TimestampNTZ
		}
	case a == integer && isInteger:
		n.Type, n.Unsigned = e.integerType(), e.unsigned
	case a == float16 && isBytes && n.Width == 2:
		n.Type = types.Float
	case a != plain && isBytes:
		n.Unordered = true
	}
	return nil
}

// integerType returns the narrowest signed type that holds all values.
func (e *element) integerType() types.Type {
	ladder := []types.Type{types.Byte, types.Short, types.Int, types.Long, types.Decimal(20, 0)}
	step := 2
	switch {
	case e.physical == format.Int64:
		step = 3
	case e.bits == 8:
		step = 0
	case e.bits == 16:
		step = 1
	}
	if e.unsigned {
		step++
	}
	return ladder[step]
}
