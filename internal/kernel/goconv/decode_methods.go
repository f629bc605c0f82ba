package goconv

import (
	"database/sql"
	"encoding"
	"fmt"
	"reflect"
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

// byMethods returns a decoder that calls the Go type's Scan or UnmarshalText, or nil if they do not apply.
// HasOther says that the column can also be read without them.
func (d decoders) byMethods(name string, from types.Type, to reflect.Type, hasOther bool) decoder {
	isString := from.Kind == types.KindString
	switch {
	case driverType(from) == nil || hasOther && isDecimal(core(to)):
	case implements(to, scannerType):
		if !hasOther || isString || prefersScan(from, to) {
			return d.calling(name, from, to, scan)
		}
	case !implements(to, unmarshalerType) || hasOther && !isString:
	case from.Kind == types.KindBinary:
		return d.calling(name, from, to, unmarshalBinary)
	case isString || from.IsIntegral() || from.Kind == types.KindDecimal:
		return d.calling(name, from, to, unmarshalText)
	}
	return nil
}

// prefersScan decides for a column that the Scanner's underlying type could hold too. One that was written as that
// type, such as a UUID's 16 bytes or the number of an enum that scans names, must be read as it.
func prefersScan(from types.Type, to reflect.Type) bool {
	given := driverType(from)
	if implements(to, valuerType) {
		if driverType(valuedType(to)) == given {
			return true
		}
		if underlyingType(to).Kind == from.Kind {
			return false
		}
	}
	sample := reflect.Zero(given).Interface()
	if from.Kind == types.KindDecimal {
		sample = "0"
	}
	return from.Kind != types.KindBinary && scanOnce(reflect.New(to), sample) == nil
}

// calling returns a decoder that passes each value, as database/sql would give it, to set.
func (d decoders) calling(name string, from types.Type, to reflect.Type, set func(reflect.Value, any) error) decoder {
	given := driverType(from)
	decode := decoders{zone: d.zone}.scalar(name, from, given) // with no borrowing, since a method may keep its argument
	allocate := allocator(given)
	return func(s *scratch, dst cells, v *vector.Vector, rows []int32) error {
		slab := allocate(len(rows))
		if err := decode(s, slab, v, rows); err != nil {
			return err
		}
		for i, row := range rows {
			if row == skipped {
				continue
			}
			if err := set(reflect.NewAt(to, dst.address(i)), valueAt(given, slab.address(i)).Interface()); err != nil {
				return fault.New("CAST_INVALID_INPUT", "column %s has a value that the Go type %s refuses: %w", name, to, err)
			}
		}
		return nil
	}
}

func scanOnce(pointer reflect.Value, value any) error {
	return guard(func() error { return pointer.Interface().(sql.Scanner).Scan(value) })
}

// scan offers a string that is refused again as bytes, since many Scanners know only the drivers that give those.
func scan(pointer reflect.Value, value any) error {
	err := scanOnce(pointer, value)
	text, isString := value.(string)
	if err == nil || !isString || wouldBeTakenRaw(text, pointer.Type().Elem()) {
		return err
	}
	pointer.Elem().SetZero()
	again := scanOnce(pointer, []byte(text))
	if again == nil || again.Error() == err.Error() {
		return again
	}
	return fmt.Errorf("%w; and as bytes: %w", err, again)
}

// wouldBeTakenRaw reports whether readable text is as long as the byte array that t is or begins with. A UUID would
// take any 16 letters as its bytes.
func wouldBeTakenRaw(text string, t reflect.Type) bool {
	for t.Kind() == reflect.Struct && t.NumField() > 0 {
		t = t.Field(0).Type
	}
	isUnreadable := func(r rune) bool { return r < ' ' || r > '~' }
	return t.Kind() == reflect.Array && isBytes(t) && t.Len() == len(text) && !strings.ContainsFunc(text, isUnreadable)
}

// scanNulls tells a Scanner of each row that only present skips.
func scanNulls(name string, to reflect.Type, dst cells, rows, present []int32) error {
	for i, row := range rows {
		if row != present[i] && scanOnce(reflect.NewAt(to, dst.address(i)), nil) != nil {
			return nullRefused(name, to)
		}
	}
	return nil
}

func unmarshalText(pointer reflect.Value, value any) error {
	text, isBytes := value.([]byte)
	if !isBytes {
		text = fmt.Append(nil, value)
	}
	return guard(func() error { return pointer.Interface().(encoding.TextUnmarshaler).UnmarshalText(text) })
}

func unmarshalBinary(pointer reflect.Value, value any) error {
	if to, ok := pointer.Interface().(encoding.BinaryUnmarshaler); ok {
		return guard(func() error { return to.UnmarshalBinary(value.([]byte)) })
	}
	return unmarshalText(pointer, value)
}

// wrapper decodes into the one field that a struct embeds.
func (d decoders) wrapper(name string, from types.Type, field reflect.StructField) (decoder, error) {
	decode, err := d.value(name, from, field.Type)
	return func(s *scratch, dst cells, v *vector.Vector, rows []int32) error {
		return decode(s, dst.field(field.Offset), v, rows)
	}, err
}
