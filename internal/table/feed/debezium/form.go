package debezium

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/keel/keel/types"
)

// form is what a schema says of a value. A nil form says nothing.
type form struct {
	// name is the semantic type, or else the literal one, for messages.
	name string
	// natural is the type that the value has at its source. It is void if only the value can tell.
	natural types.Type
	// nanos is the unit of a time that is given as a count.
	nanos int64
	// isDigits marks a decimal that is given as its digits in base64, at a scale.
	isDigits bool
	scale    int
	// parts go with the fields of natural.
	parts []*form
}

const (
	bits          = "Bits"
	variableScale = "VariableScaleDecimal"
)

// plainForms has the literal types of Kafka Connect, and Debezium's semantic types without their packages. Its other
// semantic types, such as Json, Enum and Year, are read as their literal types.
var plainForms = map[string]form{
	"boolean": {natural: types.Boolean},
	"int8":    {natural: types.Byte},
	"int16":   {natural: types.Short},
	"int32":   {natural: types.Int},
	"int64":   {natural: types.Long},
	"float":   {natural: types.Float},
	"float32": {natural: types.Float},
	"double":  {natural: types.Double},
	"float64": {natural: types.Double},
	"string":  {natural: types.String},
	"bytes":   {natural: types.Binary},

	"Date":           {natural: types.Date},
	"IsoDate":        {natural: types.Date},
	"Timestamp":      {natural: types.TimestampNTZ, nanos: 1e6},
	"MicroTimestamp": {natural: types.TimestampNTZ, nanos: 1e3},
	"NanoTimestamp":  {natural: types.TimestampNTZ, nanos: 1},
	"IsoTimestamp":   {natural: types.TimestampNTZ},
	"ZonedTimestamp": {natural: types.Timestamp},
	"Time":           {natural: types.DayTimeInterval, nanos: 1e6},
	"MicroTime":      {natural: types.DayTimeInterval, nanos: 1e3},
	"NanoTime":       {natural: types.DayTimeInterval, nanos: 1},
	"IsoTime":        {natural: types.DayTimeInterval},
	"MicroDuration":  {natural: types.DayTimeInterval, nanos: 1e3},
	"NanoDuration":   {natural: types.DayTimeInterval, nanos: 1},
	bits:             {natural: types.Binary},
	variableScale:    {},
}

func plainForm(name string) *form {
	f, ok := plainForms[name]
	if !ok {
		return nil
	}
	f.name = name
	return &f
}

// decimalForm takes a precision of 0 for one that is not stated.
func decimalForm(precision, scale int) *form {
	f := &form{name: "Decimal", isDigits: true, scale: scale}
	if 0 <= scale && scale <= precision && 0 < precision && precision <= types.MaxPrecision {
		f.natural = types.Decimal(precision, scale)
	}
	return f
}

// schema is one of Kafka Connect's, as its JSON converter writes it.
type schema struct {
	Type, Name, Field string         `json:",omitempty"`
	Parameters        map[string]any `json:",omitempty"`
	Fields            []schema       `json:",omitempty"`
	Items, Values     *schema        `json:",omitempty"`
}

// rowForm returns the form of the rows in an envelope's schema, or nil if it has none.
func rowForm(text string) (*form, error) {
	var envelope schema
	if err := json.Unmarshal([]byte(text), &envelope); err != nil {
		return nil, fmt.Errorf("its schema is not one of Kafka Connect's: %w", err)
	}
	for _, field := range envelope.Fields {
		if field.Field == "after" || field.Field == "before" {
			return field.form()
		}
	}
	return nil, nil
}

func (s *schema) form() (*form, error) {
	if s == nil {
		return nil, errors.New("its schema has an array or a map, and no type for the values")
	}
	for _, prefix := range []string{"io.debezium.time.", "io.debezium.data.", "org.apache.kafka.connect.data."} {
		name, ok := strings.CutPrefix(s.Name, prefix)
		if ok && name == "Decimal" {
			return s.decimalForm()
		} else if f := plainForm(name); ok && f != nil {
			return f, nil
		}
	}
	f := &form{name: s.Type}
	switch s.Type {
	case "array":
		item, err := s.Items.form()
		f.natural, f.parts = types.Array(item.naturalType()), []*form{item}
		return f, err
	case "map":
		value, err := s.Values.form()
		f.natural, f.parts = types.Map(types.String, value.naturalType()), []*form{nil, value}
		return f, err
	case "struct":
		f.natural = types.Struct()
		for _, field := range s.Fields {
			part, err := field.form()
			if err != nil {
				return nil, err
			}
			f.natural.Fields = append(f.natural.Fields, types.Field{Name: field.Field, Type: part.natural})
			f.parts = append(f.parts, part)
		}
		return f, nil
	}
	if f = plainForm(s.Type); f == nil {
		return nil, fmt.Errorf("its schema has the type %q, which is not one of Kafka Connect's", s.Type)
	}
	return f, nil
}

func (s *schema) decimalForm() (*form, error) {
	scale, err := strconv.Atoi(fmt.Sprint(s.Parameters["scale"]))
	if err != nil {
		return nil, fmt.Errorf("its schema gives no scale for the decimal `%s`", s.Field)
	}
	precision, _ := strconv.Atoi(fmt.Sprint(s.Parameters["connect.decimal.precision"])) // it is optional
	return decimalForm(precision, scale), nil
}

func (f *form) naturalType() types.Type {
	if f == nil {
		return types.Void
	}
	return f.natural
}

// is reports whether a value of the form may be of one of the kinds, as any may that has no form.
func (f *form) is(kinds ...types.Kind) bool {
	for _, kind := range kinds {
		if f == nil || f.natural.Kind == kind {
			return true
		}
	}
	return false
}

// field returns the form of a struct's member, which is usually at the same position as in the schema.
func (f *form) field(position int, name string) *form {
	if f == nil || f.natural.Kind != types.KindStruct {
		return nil
	}
	for i := range f.parts {
		if at := (position + i) % len(f.parts); f.natural.Fields[at].Name == name {
			return f.parts[at]
		}
	}
	return nil
}

// item returns the form of an array's elements or a map's values. What an option says of a column holds for those too.
func (f *form) item() *form {
	if f == nil || len(f.parts) == 0 {
		return f
	}
	return f.parts[len(f.parts)-1]
}
