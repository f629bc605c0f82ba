package parquetio

import (
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/parquetio/internal/encode"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/internal/kernel/variant"
	"github.com/keel/keel/types"
)

// int32Precision is the most digits of a decimal that is stored as an INT32.
const int32Precision = 9

// schemaTree is a schema as Parquet lays it out, with Spark's choice of types.
type schemaTree struct {
	elements []format.SchemaElement
	encoded  []byte
	leaves   []encode.Leaf
}

func (s *schemaTree) build(schema types.Schema, annotations annotation.Columns) (err error) {
	if err := checkWritable(types.Struct(schema...), "the result"); err != nil {
		return err
	}
	s.elements = []format.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(schema)))}}
	for _, field := range schema {
		s.add(field, annotations[field.Name], format.Optional, encode.Leaf{})
	}
	s.encoded, err = encodeElements(s.elements)
	return err
}

func encodeElements(elements []format.SchemaElement) ([]byte, error) {
	encoded, err := list.TryMap(elements, func(element format.SchemaElement) ([]byte, error) {
		return thrift.Marshal(new(thrift.CompactProtocol), &element)
	})
	return slices.Concat(encoded...), err
}

func checkWritable(t types.Type, name string) error {
	if t.Kind == types.KindStruct && len(t.Fields) == 0 {
		return fault.New("EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE", "%s has no columns, which Parquet cannot hold", name)
	}
	if t.Kind == types.KindCalendarInterval {
		return fault.New("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
			"%s is an interval of months, days and time, which Keel does not write to Parquet. Cast it to a string", name)
	}
	names := map[string]bool{}
	for _, field := range t.Fields {
		if names[strings.ToLower(field.Name)] {
			return fault.New("COLUMN_ALREADY_EXISTS", "%s has two columns named `%s`. Rename or drop one", name, field.Name)
		}
		names[strings.ToLower(field.Name)] = true
		if err := checkWritable(field.Type, "`"+field.Name+"`"); err != nil {
			return err
		}
	}
	return nil
}

// add appends a field that lies at the end of a path.
func (s *schemaTree) add(
	field types.Field, tree annotation.Tree, repetition format.FieldRepetitionType, at encode.Leaf,
) {
	at.Path = append(slices.Clip(at.Path), field.Name)
	at.MaxDefinition += int32(vector.Bit(repetition != format.Required))
	at.MaxRepetition += int32(vector.Bit(repetition == format.Repeated))
	at.Annotation = tree.Kind.Of(field.Type)
	element, children := elementOf(field.Type, at.Annotation), field.Type.Fields
	element.Name, element.RepetitionType = field.Name, thrift.New(repetition)
	s.elements = append(s.elements, element)
	switch field.Type.Kind {
	case types.KindArray:
		s.add(types.Field{Name: "list", Type: types.Struct(children...)}, tree, format.Repeated, at)
	case types.KindMap:
		s.add(types.Field{Name: "key_value", Type: types.Struct(children...)}, tree, format.Repeated, at)
	case types.KindVariant:
		for _, part := range variant.Stored.Fields {
			s.add(part, annotation.Tree{}, format.Required, at)
		}
	case types.KindStruct:
		for i, child := range children {
			if repetition == format.Repeated && len(children) == 2 && i == 0 {
				s.add(child, tree.Part(i), format.Required, at) // a map's key
			} else {
				s.add(child, tree.Part(i), format.Optional, at)
			}
		}
	default:
		at.Type = element.Type.V
		s.leaves = append(s.leaves, at)
	}
}

func elementOf(t types.Type, kind annotation.Kind) (e format.SchemaElement) {
	annotate := func(logical format.LogicalTypeValue, converted deprecated.ConvertedType) {
		e.LogicalType.Value, e.ConvertedType = logical, thrift.New(converted)
	}
	micros := format.TimeUnit{Value: &format.MicroSeconds{}}
	switch t.Kind {
	case types.KindVoid:
		e.LogicalType.Value = &format.NullType{}
	case types.KindByte:
		annotate(&format.IntType{BitWidth: 8, IsSigned: true}, deprecated.Int8)
	case types.KindShort:
		annotate(&format.IntType{BitWidth: 16, IsSigned: true}, deprecated.Int16)
	case types.KindDecimal:
		annotate(&format.DecimalType{Precision: int32(t.Precision), Scale: int32(t.Scale)}, deprecated.Decimal)
		e.Precision, e.Scale = thrift.New(int32(t.Precision)), thrift.New(int32(t.Scale))
	case types.KindString:
		annotate(&format.StringType{}, deprecated.UTF8)
	case types.KindDate:
		annotate(&format.DateType{}, deprecated.Date)
	case types.KindTimestamp:
		if kind == annotation.Int96 {
			e.Type = thrift.New(format.Int96)
			return e
		}
		annotate(&format.TimestampType{IsAdjustedToUTC: true, Unit: micros}, deprecated.TimestampMicros)
	case types.KindTimestampNTZ:
		annotate(&format.TimestampType{Unit: micros}, deprecated.TimestampMicros)
	case types.KindVariant:
		e.LogicalType.Value = &format.VariantType{SpecificationVersion: 1}
		t = variant.Stored
	case types.KindTime, types.KindDayTimeInterval:
		if kind.IsTime() || t.Kind == types.KindTime {
			annotate(&format.TimeType{IsAdjustedToUTC: kind == annotation.TimeUTC, Unit: micros}, deprecated.TimeMicros)
		}
	case types.KindBinary:
		if kind == annotation.UUID {
			e.LogicalType.Value = &format.UUIDType{}
			e.Type, e.TypeLength = thrift.New(format.FixedLenByteArray), thrift.New[int32](annotation.UUIDBytes)
			return e
		}
	case types.KindArray:
		annotate(&format.ListType{}, deprecated.List)
	case types.KindMap:
		annotate(&format.MapType{}, deprecated.Map)
	}
	switch vector.LayoutOf(t) {
	case vector.Struct:
		e.NumChildren = thrift.New(int32(len(t.Fields)))
	case vector.List:
		e.NumChildren = thrift.New[int32](1)
	case vector.Int128:
		e.Type, e.TypeLength = thrift.New(format.FixedLenByteArray), thrift.New[int32](encode.DecimalWidth)
	default:
		e.Type = thrift.New(storedType(t))
	}
	return e
}

func storedType(t types.Type) format.Type {
	switch layout := vector.LayoutOf(t); {
	case t.Kind == types.KindBoolean:
		return format.Boolean
	case layout == vector.Float32:
		return format.Float
	case layout == vector.Float64:
		return format.Double
	case layout == vector.String:
		return format.ByteArray
	case layout == vector.Int64 && (t.Kind != types.KindDecimal || t.Precision > int32Precision):
		return format.Int64
	}
	return format.Int32
}
