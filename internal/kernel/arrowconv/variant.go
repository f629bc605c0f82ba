package arrowconv

import (
	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/internal/kernel/variant"
)

// VariantExtension names Arrow's extension type of variants.
const VariantExtension = "arrow.parquet.variant"

// sparkVariantKey is how Spark marks a variant, on the field of its metadata. That mark also lasts within a map, where
// Arrow's library loses an extension's.
const sparkVariantKey = "variant"

var variantStruct = arrow.StructOf(
	arrow.Field{
		Name: variant.Stored.Fields[0].Name, Type: arrow.BinaryTypes.Binary,
		Metadata: arrow.NewMetadata([]string{sparkVariantKey}, []string{"true"}),
	},
	arrow.Field{Name: variant.Stored.Fields[1].Name, Type: arrow.BinaryTypes.Binary},
)

func isMarkedVariant(field arrow.Field) bool {
	switch t := field.Type.(type) {
	case arrow.ExtensionType:
		return t.ExtensionName() == VariantExtension
	case *arrow.DictionaryType:
		field.Type = t.ValueType
		return isMarkedVariant(field)
	case *arrow.StructType:
		extension, _ := field.Metadata.GetValue(extensionKey)
		metadata, _ := t.FieldByName(variant.MetadataField)
		mark, _ := metadata.Metadata.GetValue(sparkVariantKey)
		return extension == VariantExtension || mark == "true"
	}
	return false
}

func (im Importer) importVariants(from *array.Struct, rows []int32) (*vector.Vector, error) {
	t, err := importType(from.DataType())
	if err != nil {
		return nil, err
	}
	assembler, ok := variant.NewAssembler(t, uuidsIn(arrow.Field{Type: from.DataType()}))
	if !ok {
		return nil, fault.New("UNSUPPORTED_ARROWTYPE", "a variant cannot be stored as %s", t)
	}
	stored, err := im.importRows(t, from, rows)
	if err != nil {
		return nil, err
	}
	return assembler.Assemble(stored)
}

// uuidsIn finds the parts of a shredded variant that are UUIDs.
func uuidsIn(field arrow.Field) annotation.Tree {
	switch t := field.Type.(type) {
	case *arrow.FixedSizeBinaryType:
		if t.ByteWidth == annotation.UUIDBytes {
			return annotation.Tree{Kind: annotation.UUID}
		}
	case arrow.NestedType:
		return annotation.Nested(list.Map(t.Fields(), uuidsIn)...)
	}
	return annotation.Tree{}
}
