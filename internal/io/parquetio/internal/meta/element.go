package meta

import (
	"fmt"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/types"
)

// meaning is the logical type of a schema element. The numbers are the field ids of the LogicalType union.
type meaning int

const (
	plain         meaning = 0
	text          meaning = 1
	mapGroup      meaning = 2
	listGroup     meaning = 3
	enum          meaning = 4
	decimal       meaning = 5
	date          meaning = 6
	timeOfDay     meaning = 7
	timestamp     meaning = 8
	monthsDaysMs  meaning = 9
	integer       meaning = 10
	alwaysNull    meaning = 11
	jsonText      meaning = 12
	bson          meaning = 13
	uuid          meaning = 14
	float16       meaning = 15
	variantGroup  meaning = 16
	keyValueGroup meaning = -1
)

var meaningNames = [...]string{
	"", "STRING", "MAP", "LIST", "ENUM", "DECIMAL", "DATE", "TIME", "TIMESTAMP", "INTERVAL", "INTEGER", "UNKNOWN",
	"JSON", "BSON", "UUID", "FLOAT16", "VARIANT", "GEOMETRY", "GEOGRAPHY",
}

// unsupported is the [Node.Unsupported] of an element whose logical type is unknown to Keel, or does not suit it.
func (e *element) unsupported() string {
	name := fmt.Sprint("number ", int(e.meaning))
	if 0 < e.meaning && int(e.meaning) < len(meaningNames) {
		name = meaningNames[e.meaning]
	}
	if e.physical >= 0 {
		name += ", stored as " + e.physical.String()
	}
	return "of the logical type " + name
}

// element is an entry of the footer's flattened schema.
type element struct {
	name       string
	physical   format.Type // -1 for a group
	length     int
	repetition format.FieldRepetitionType
	children   int
	id         int32
	hasID      bool

	meaning          meaning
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
		case 9:
			e.id, e.hasID = c.int32(), true
		case 10:
			c.logicalType(&e)
		}
	}
	if !named {
		c.fail(errMalformed)
	}
	return e
}

var convertedMeanings = map[deprecated.ConvertedType]meaning{
	deprecated.UTF8: text, deprecated.Enum: enum, deprecated.Json: jsonText, deprecated.Bson: bson,
	deprecated.Map: mapGroup, deprecated.MapKeyValue: keyValueGroup, deprecated.List: listGroup,
	deprecated.Decimal: decimal, deprecated.Date: date, deprecated.Interval: monthsDaysMs,
	deprecated.TimeMillis: timeOfDay, deprecated.TimeMicros: timeOfDay,
	deprecated.TimestampMillis: timestamp, deprecated.TimestampMicros: timestamp,
}

// convert applies an annotation of the older kind. One of the newer kind comes later, and overrides it.
func (e *element) convert(converted deprecated.ConvertedType) {
	e.meaning, e.unit = convertedMeanings[converted], time.Microsecond
	switch {
	case converted == deprecated.TimeMillis || converted == deprecated.TimestampMillis:
		e.unit = time.Millisecond
	case deprecated.Uint8 <= converted && converted <= deprecated.Uint64:
		e.meaning, e.bits, e.unsigned = integer, 8<<(converted-deprecated.Uint8), true
	case deprecated.Int8 <= converted && converted <= deprecated.Int64:
		e.meaning, e.bits = integer, 8<<(converted-deprecated.Int8)
	}
}

var units = map[int]time.Duration{1: time.Millisecond, 2: time.Microsecond, 3: time.Nanosecond}

func (c *cursor) logicalType(e *element) {
	for kind := range c.fields {
		e.meaning = meaning(kind)
		for id := range c.fields {
			switch timed := e.meaning == timeOfDay || e.meaning == timestamp; {
			case e.meaning == decimal && id == 1:
				e.scale = c.int()
			case e.meaning == decimal && id == 2:
				e.precision = c.int()
			case e.meaning == integer && id == 1:
				e.bits = c.int()
			case e.meaning == integer && id == 2:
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

// describeLeaf sets a leaf's type and storage.
func (e *element) describeLeaf(n *Node) error {
	if int(e.physical) >= len(physicalTypes) || e.physical == format.FixedLenByteArray && e.length <= 0 {
		return fmt.Errorf("column `%s` has no valid type", n.Path)
	}
	n.Physical = e.physical
	n.Type, n.Width = physicalTypes[e.physical].plain, physicalTypes[e.physical].width
	if e.physical == format.FixedLenByteArray {
		n.Width = e.length
	}
	if e.physical == format.Int96 {
		n.Annotation = annotation.Int96
	}
	isInteger := e.physical == format.Int32 || e.physical == format.Int64
	isBytes := e.physical >= format.ByteArray
	switch a := e.meaning; {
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
			n.Unsupported = fmt.Sprintf("a decimal(%d,%d), of over %d digits", e.precision, e.scale, types.MaxPrecision)
		}
	case a == date && e.physical == format.Int32:
		n.Type = types.Date
	case a == timeOfDay && e.unit != 0 && (e.physical == format.Int64 || isInteger && e.unit != time.Nanosecond):
		n.Type, n.Unit, n.Annotation = types.Time(types.MaxTimePrecision), e.unit, annotation.TimeUTC
		if e.local {
			n.Annotation = annotation.Time
		}
	case a == timestamp && e.physical == format.Int64 && e.unit != 0:
		n.Type, n.Unit = types.Timestamp, e.unit
		if e.local {
			n.Type = types.TimestampNTZ
		}
	case a == integer && isInteger:
		n.Type, n.Unsigned = e.integerType(), e.unsigned
	case a == float16 && isBytes && n.Width == 2:
		n.Type = types.Float
	case a == uuid && isBytes && n.Width == annotation.UUIDBytes:
		n.Annotation = annotation.UUID
	case a == bson && isBytes: // as in Spark, a document is its bytes
	case a != plain:
		n.Unsupported, n.Unordered = e.unsupported(), true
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
