// Package arrowconv moves rows between Keel's vectors and Arrow's arrays.
//
// [Export] and [Import] copy: a record that is made lies in Go's heap and stays valid for as long as it is held, and
// one that was read may be released or changed. A [Wrapper] and an [Exporter] that lends share memory instead.
package arrowconv

import (
	"cmp"
	"fmt"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/internal/kernel/variant"
	"github.com/keel/keel/types"
)

// ExportSchema returns the Arrow schema that Spark gives the columns. Timestamps are labelled with the zone.
func ExportSchema(schema types.Schema, zone *time.Location) *arrow.Schema {
	return ExportAnnotated(schema, nil, zone)
}

// UUIDExtension names Arrow's extension type of UUIDs.
const UUIDExtension = "arrow.uuid"

// ExportAnnotated is [ExportSchema] with Arrow's own types for times of day and UUIDs.
func ExportAnnotated(schema types.Schema, annotations annotation.Columns, zone *time.Location) *arrow.Schema {
	return arrow.NewSchema(exportFields(schema, annotations.Of(schema), zoneName(zone)), nil)
}

// zoneName spells a zone as Arrow's format asks: a name in the tz database, or an offset as ±HH:MM.
func zoneName(zone *time.Location) string {
	if _, err := time.LoadLocation(zone.String()); err == nil && zone != time.Local {
		return zone.String()
	}
	return time.Unix(0, 0).In(zone).Format("-07:00")
}

func exportFields(fields []types.Field, whole annotation.Tree, zone string) []arrow.Field {
	exported := make([]arrow.Field, len(fields))
	for i, field := range fields {
		exported[i] = arrow.Field{Name: field.Name, Nullable: true}
		switch kind := whole.Part(i).Kind.Of(field.Type); {
		case kind == annotation.UUID:
			exported[i].Type = &arrow.FixedSizeBinaryType{ByteWidth: annotation.UUIDBytes}
			exported[i].Metadata = extensionMetadata(UUIDExtension)
		case field.Type.Kind == types.KindVariant:
			exported[i].Type, exported[i].Metadata = variantStruct, extensionMetadata(VariantExtension)
		case kind.IsTime():
			exported[i].Type = arrow.FixedWidthTypes.Time64us
		default:
			exported[i].Type = exportType(field.Type, whole.Part(i), zone)
		}
	}
	return exported
}

const extensionKey = "ARROW:extension:name"

func extensionMetadata(name string) arrow.Metadata {
	return arrow.NewMetadata([]string{extensionKey, "ARROW:extension:metadata"}, []string{name, ""})
}

func exportType(t types.Type, tree annotation.Tree, zone string) arrow.DataType {
	fields := exportFields(t.Fields, tree, zone)
	switch t.Kind {
	case types.KindDecimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case types.KindTimestamp:
		return &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: zone}
	case types.KindArray:
		return arrow.ListOfField(fields[0])
	case types.KindMap:
		return arrow.MapOfWithMetadata(fields[0].Type, fields[0].Metadata, fields[1].Type, fields[1].Metadata)
	case types.KindStruct:
		return arrow.StructOf(fields...)
	}
	return exportedTypes[t.Kind]
}

var exportedTypes = [...]arrow.DataType{
	types.KindVoid:              arrow.Null,
	types.KindBoolean:           arrow.FixedWidthTypes.Boolean,
	types.KindByte:              arrow.PrimitiveTypes.Int8,
	types.KindShort:             arrow.PrimitiveTypes.Int16,
	types.KindInt:               arrow.PrimitiveTypes.Int32,
	types.KindLong:              arrow.PrimitiveTypes.Int64,
	types.KindFloat:             arrow.PrimitiveTypes.Float32,
	types.KindDouble:            arrow.PrimitiveTypes.Float64,
	types.KindString:            arrow.BinaryTypes.String,
	types.KindBinary:            arrow.BinaryTypes.Binary,
	types.KindDate:              arrow.FixedWidthTypes.Date32,
	types.KindTimestampNTZ:      &arrow.TimestampType{Unit: arrow.Microsecond},
	types.KindYearMonthInterval: arrow.FixedWidthTypes.MonthInterval,
	types.KindDayTimeInterval:   arrow.FixedWidthTypes.Duration_us,
	types.KindTime:              arrow.FixedWidthTypes.Time64us,
	types.KindCalendarInterval:  arrow.FixedWidthTypes.MonthDayNanoInterval,
}

// ImportSchema returns the columns that hold an Arrow schema's, or refuses one of them by name.
func ImportSchema(schema *arrow.Schema) (types.Schema, error) { return importFields(schema.Fields()) }

// Arrow's library makes the arrays of a map's entries twice, so each map within a map doubles its work.
const mostMaps = 10

func mapsIn(t types.Type) (depth int) {
	for _, field := range t.Fields {
		depth = max(depth, mapsIn(field.Type))
	}
	return depth + vector.Bit(t.Kind == types.KindMap)
}

func checkMaps(t types.Type) error {
	if mapsIn(t) > mostMaps {
		return fault.New("UNSUPPORTED_ARROWTYPE", "maps are nested more than %d deep, which is the limit in Arrow", mostMaps)
	}
	return nil
}

func importFields(fields []arrow.Field) ([]types.Field, error) {
	return list.TryMap(fields, func(field arrow.Field) (types.Field, error) {
		t, err := importField(field)
		if err = cmp.Or(err, checkMaps(t)); err != nil {
			err = fmt.Errorf("column %s: %w", field.Name, err)
		}
		return types.Field{Name: field.Name, Type: t}, err
	})
}

func importField(field arrow.Field) (types.Type, error) {
	t, err := importType(field.Type)
	if err != nil || !isMarkedVariant(field) {
		return t, err
	}
	if _, ok := variant.NewAssembler(t, annotation.Tree{}); !ok {
		return t, fault.New("UNSUPPORTED_ARROWTYPE", "a variant cannot be stored as %s", t)
	}
	return types.Variant, nil
}

func importType(from arrow.DataType) (types.Type, error) {
	switch from := from.(type) {
	case arrow.ExtensionType:
		return importType(from.StorageType())
	case *arrow.DictionaryType:
		return importType(from.ValueType)
	case *arrow.Decimal128Type:
		if 0 <= from.Scale && from.Scale <= from.Precision && 0 < from.Precision && from.Precision <= types.MaxPrecision {
			return types.Decimal(int(from.Precision), int(from.Scale)), nil
		}
	case *arrow.TimestampType:
		if from.TimeZone == "" {
			return types.TimestampNTZ, nil
		}
		return types.Timestamp, nil
	case *arrow.MapType:
		entry, err := importFields([]arrow.Field{from.KeyField(), from.ItemField()})
		if err != nil {
			return types.Void, err
		}
		return types.Map(entry[0].Type, entry[1].Type), nil
	case arrow.ListLikeType:
		element, err := importField(from.ElemField())
		return types.Array(element), err
	case *arrow.StructType:
		fields, err := importFields(from.Fields())
		return types.Struct(fields...), err
	}
	if t, ok := importedTypes[from.ID()]; ok {
		return t, nil
	}
	return types.Void, fault.New("UNSUPPORTED_ARROWTYPE", "the Arrow type %s has no SQL type", from)
}

var importedTypes = map[arrow.Type]types.Type{
	arrow.NULL:              types.Void,
	arrow.BOOL:              types.Boolean,
	arrow.INT8:              types.Byte,
	arrow.INT16:             types.Short,
	arrow.INT32:             types.Int,
	arrow.INT64:             types.Long,
	arrow.UINT8:             types.Short,
	arrow.UINT16:            types.Int,
	arrow.UINT32:            types.Long,
	arrow.UINT64:            types.Decimal(20, 0),
	arrow.FLOAT16:           types.Float,
	arrow.FLOAT32:           types.Float,
	arrow.FLOAT64:           types.Double,
	arrow.STRING:            types.String,
	arrow.LARGE_STRING:      types.String,
	arrow.STRING_VIEW:       types.String,
	arrow.BINARY:            types.Binary,
	arrow.LARGE_BINARY:      types.Binary,
	arrow.BINARY_VIEW:       types.Binary,
	arrow.FIXED_SIZE_BINARY: types.Binary,
	arrow.DATE32:            types.Date,
	arrow.DATE64:            types.Date,
	arrow.INTERVAL_MONTHS:   types.YearMonthInterval,

	arrow.INTERVAL_MONTH_DAY_NANO: types.CalendarInterval,

	arrow.TIME32:   types.Time(types.MaxTimePrecision),
	arrow.TIME64:   types.Time(types.MaxTimePrecision),
	arrow.DURATION: types.DayTimeInterval,
}
