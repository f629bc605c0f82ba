package cassandra

import (
	"strconv"

	gocql "github.com/apache/cassandra-gocql-driver/v2"

	"github.com/keel/keel/types"
)

// cqlType is one of Cassandra's types, as plain data.
type cqlType struct {
	Kind gocql.Type
	// Parts are a collection's element, a map's key and value, or the fields of a tuple or a user type.
	Parts []field
	// Length is set for a vector, which is a custom type.
	Length int
}

type field struct {
	Name string
	Type cqlType
}

func typeOf(info gocql.TypeInfo) cqlType {
	t := cqlType{Kind: info.Type()}
	switch info := info.(type) {
	case gocql.CollectionType:
		if info.Key != nil {
			t.Parts = []field{{Type: typeOf(info.Key)}}
		}
		t.Parts = append(t.Parts, field{Type: typeOf(info.Elem)})
	case gocql.VectorType:
		t.Parts, t.Length = []field{{Type: typeOf(info.SubType)}}, info.Dimensions
	case gocql.TupleTypeInfo:
		for i, element := range info.Elems {
			t.Parts = append(t.Parts, field{strconv.Itoa(i), typeOf(element)})
		}
	case gocql.UDTTypeInfo:
		for _, element := range info.Elements {
			t.Parts = append(t.Parts, field{element.Name, typeOf(element.Type)})
		}
	}
	return t
}

const decimalScale = 18

// sqlType is the type that Spark's connector gives. A custom type's values are their bytes.
func (t cqlType) sqlType(numbersAsText bool) types.Type {
	var parts []types.Field
	for _, part := range t.Parts {
		parts = append(parts, types.Field{Name: part.Name, Type: part.Type.sqlType(numbersAsText)})
	}
	switch t.Kind {
	case gocql.TypeBoolean:
		return types.Boolean
	case gocql.TypeTinyInt:
		return types.Byte
	case gocql.TypeSmallInt:
		return types.Short
	case gocql.TypeInt:
		return types.Int
	case gocql.TypeBigInt, gocql.TypeCounter, gocql.TypeTime:
		return types.Long
	case gocql.TypeFloat:
		return types.Float
	case gocql.TypeDouble:
		return types.Double
	case gocql.TypeDate:
		return types.Date
	case gocql.TypeTimestamp:
		return types.Timestamp
	case gocql.TypeAscii, gocql.TypeText, gocql.TypeVarchar, gocql.TypeUUID, gocql.TypeTimeUUID, gocql.TypeInet,
		gocql.TypeDuration:
		return types.String
	case gocql.TypeVarint, gocql.TypeDecimal:
		if numbersAsText {
			return types.String
		}
		return types.Decimal(types.MaxPrecision, t.scale())
	case gocql.TypeMap:
		return types.Map(parts[0].Type, parts[1].Type)
	case gocql.TypeTuple, gocql.TypeUDT:
		return types.Struct(parts...)
	}
	if len(parts) > 0 {
		return types.Array(parts[0].Type)
	}
	return types.Binary
}

func (t cqlType) scale() int {
	if t.Kind == gocql.TypeDecimal {
		return decimalScale
	}
	return 0
}

// width is the bytes of each value, or 0 if they vary.
func (t cqlType) width() int {
	switch t.Kind {
	case gocql.TypeBoolean, gocql.TypeTinyInt:
		return 1
	case gocql.TypeSmallInt:
		return 2
	case gocql.TypeInt, gocql.TypeFloat, gocql.TypeDate:
		return 4
	case gocql.TypeBigInt, gocql.TypeCounter, gocql.TypeDouble, gocql.TypeTime, gocql.TypeTimestamp:
		return 8
	case gocql.TypeUUID, gocql.TypeTimeUUID:
		return 16
	}
	return 0
}

// widthInVector is 0 for a type whose values follow their lengths in a vector, as some of a fixed width do too.
func (t cqlType) widthInVector() int {
	switch {
	case t.Length > 0:
		return t.Length * t.Parts[0].Type.widthInVector()
	case t.Kind == gocql.TypeTinyInt, t.Kind == gocql.TypeSmallInt, t.Kind == gocql.TypeDate, t.Kind == gocql.TypeTime:
		return 0
	}
	return t.width()
}
