package cassandra

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"

	gocql "github.com/apache/cassandra-gocql-driver/v2"

	"github.com/keel/keel/types"
)

// decoder makes values of their bytes, which the protocol's specification describes. The driver's own decoding takes
// a null or an empty value for a zero, and has no Go map for keys that are collections.
type decoder struct{ numbersAsText bool }

var errMalformed = errors.New("its bytes are no value of its type")

// dateOrigin is the number of 1970-01-01.
const dateOrigin = 1 << 31

func (d decoder) value(t cqlType, data []byte) (types.Value, error) {
	switch t.Kind {
	case gocql.TypeList, gocql.TypeSet, gocql.TypeMap:
		return d.collection(t, data)
	case gocql.TypeAscii, gocql.TypeText, gocql.TypeVarchar, gocql.TypeBlob, gocql.TypeCustom:
		if t.Length == 0 {
			return types.Value{Valid: data != nil, Text: string(data)}, nil
		}
	}
	if len(data) == 0 { // any type may be given no bytes, which Spark reads as null
		return types.Value{}, nil
	} else if t.width() > 0 && len(data) != t.width() {
		return types.Value{}, errMalformed
	}
	switch t.Kind {
	case gocql.TypeBoolean:
		return types.BoolValue(data[0] != 0), nil
	case gocql.TypeFloat:
		return types.FloatValue(float64(math.Float32frombits(binary.BigEndian.Uint32(data)))), nil
	case gocql.TypeDouble:
		return types.FloatValue(math.Float64frombits(binary.BigEndian.Uint64(data))), nil
	case gocql.TypeDate:
		return types.IntValue(int64(binary.BigEndian.Uint32(data)) - dateOrigin), nil
	case gocql.TypeTimestamp:
		millis := signed(data)
		if millis > math.MaxInt64/1000 || millis < math.MinInt64/1000 {
			return types.Value{}, fmt.Errorf("%d milliseconds from 1970 is beyond any timestamp", millis)
		}
		return types.IntValue(millis * 1000), nil
	case gocql.TypeUUID, gocql.TypeTimeUUID:
		return types.TextValue(gocql.UUID(data).String()), nil
	case gocql.TypeInet:
		return addressText(data)
	case gocql.TypeDuration:
		return durationText(data)
	case gocql.TypeVarint, gocql.TypeDecimal:
		return d.number(t, data)
	case gocql.TypeTuple, gocql.TypeUDT:
		return d.structure(t, data)
	case gocql.TypeCustom:
		return d.vector(t, data)
	}
	return types.IntValue(signed(data)), nil
}

// signed reads a big-endian integer of one to eight bytes.
func signed(data []byte) int64 {
	n := int64(int8(data[0]))
	for _, b := range data[1:] {
		n = n<<8 | int64(b)
	}
	return n
}

// part reads a value that follows its length, which is negative for null.
func (d decoder) part(t cqlType, data []byte) (_ types.Value, rest []byte, _ error) {
	if len(data) < 4 || signed(data[:4]) > int64(len(data)-4) {
		return types.Value{}, nil, errMalformed
	}
	length, rest := signed(data[:4]), data[4:]
	var own []byte
	if length >= 0 {
		own, rest = rest[:length], rest[length:]
	}
	value, err := d.value(t, own)
	return value, rest, err
}

// collection reads null as empty, as Spark does: Cassandra stores an empty collection as none.
func (d decoder) collection(t cqlType, data []byte) (_ types.Value, err error) {
	collection := types.Value{Valid: true}
	if len(data) == 0 {
		return collection, nil
	} else if len(data) < 4 {
		return collection, errMalformed
	}
	count, data := int(signed(data[:4])), data[4:]
	for i := 0; i < count*len(t.Parts) && err == nil; i++ {
		var item types.Value
		item, data, err = d.part(t.Parts[i%len(t.Parts)].Type, data)
		if err == nil && t.Kind == gocql.TypeMap && i%2 == 0 && !item.Valid {
			err = errors.New("a map has a key of no bytes, which would be null")
		}
		collection.Items = append(collection.Items, item)
	}
	return collection, err
}

// structure also reads a value that ends early, as one does that is older than its type's last fields.
func (d decoder) structure(t cqlType, data []byte) (_ types.Value, err error) {
	items := make([]types.Value, len(t.Parts))
	for i := 0; i < len(items) && err == nil; i++ {
		if len(data) == 0 {
			items[i], err = d.value(t.Parts[i].Type, nil)
		} else {
			items[i], data, err = d.part(t.Parts[i].Type, data)
		}
	}
	return types.NestedValue(items...), err
}

func (d decoder) vector(t cqlType, data []byte) (_ types.Value, err error) {
	items, element := make([]types.Value, t.Length), t.Parts[0].Type
	for i := 0; i < len(items) && err == nil; i++ {
		length, ok := uint64(element.widthInVector()), true
		if length == 0 {
			length, data, ok = cutVariableInteger(data)
		}
		if !ok || length > uint64(len(data)) {
			return types.Value{}, errMalformed
		}
		items[i], err = d.value(element, data[:length])
		data = data[length:]
	}
	return types.NestedValue(items...), err
}

// cutVariableInteger reads a number whose first byte starts with a 1 for each byte that follows.
func cutVariableInteger(data []byte) (n uint64, rest []byte, ok bool) {
	if len(data) == 0 {
		return 0, nil, false
	}
	more := bits.LeadingZeros8(^data[0])
	if more >= len(data) {
		return 0, nil, false
	}
	n = uint64(data[0] & (0xff >> more))
	for _, b := range data[1 : 1+more] {
		n = n<<8 | uint64(b)
	}
	return n, data[1+more:], true
}
