package debezium

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/keel/keel/internal/base/lazy"
	"github.com/keel/keel/internal/function/jsontext"
	"github.com/keel/keel/types"
)

// errMisfit is for a value that its column would change, or that is of another sort.
var errMisfit = errors.New("does not fit")

// unstated is the error for a value that has several readings, of which only a schema could name one.
func unstated(what, example string) error {
	return fmt.Errorf("no schema states %s. Set schemas.enable=true in the connector's converter, "+
		"or name the column in the option %s, with a type such as %s", what, typesOption, example)
}

// decoder turns JSON into the values of columns. It changes none.
type decoder struct {
	zone           *time.Location
	truncatesNanos bool
}

// column is value with an error that names the column.
func (d *decoder) column(v jsontext.Value, f *form, column types.Field) (types.Value, error) {
	value, err := d.value(v, f, column.Type)
	if err == nil {
		return value, nil
	}
	given := shortened(string(v.Append(nil)))
	if f != nil {
		given = "the " + f.name + " " + given
	}
	if errors.Is(err, errMisfit) {
		return value, fmt.Errorf("%s %w the %s column `%s`", given, err, column.Type, column.Name)
	}
	return value, fmt.Errorf("the %s column `%s` is given %s, and %w", column.Type, column.Name, given, err)
}

func (d *decoder) value(v jsontext.Value, f *form, to types.Type) (types.Value, error) {
	switch {
	case v.Kind() == jsontext.Null:
		return types.Value{}, nil
	case to.IsNumeric():
		return number(v, f, to)
	case to.IsDatetime():
		return d.datetime(v, f, to)
	case to.Kind == types.KindTime:
		return d.clock(v, f, to)
	case to.IsInterval():
		return d.interval(v, f, to)
	case to.Kind == types.KindStruct:
		return d.structure(v, f, to)
	case to.IsNested():
		return d.collection(v, f, to)
	case to.Kind == types.KindBoolean:
		return boolean(v)
	case v.Kind() != jsontext.String:
		return types.Value{}, errMisfit
	case to.Kind == types.KindBinary:
		return binary(v.Text(), f)
	case to.Kind == types.KindString && (f == nil || !f.isDigits && f.natural.Kind != types.KindBinary):
		return types.TextValue(v.Text()), nil
	}
	return types.Value{}, errMisfit
}

// boolean also takes MySQL's, which is a small integer.
func boolean(v jsontext.Value) (types.Value, error) {
	switch text := v.Text(); {
	case v.Kind() == jsontext.Boolean:
		return types.BoolValue(text == "true"), nil
	case v.Kind() == jsontext.Integer && (text == "0" || text == "1"):
		return types.BoolValue(text == "1"), nil
	}
	return types.Value{}, errMisfit
}

var uuid = lazy.Regexp(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)

// binary reads bytes in any binary.handling.mode, or a UUID. A schema calls all but the first mode a string.
func binary(text string, f *form) (types.Value, error) {
	if !f.is(types.KindBinary, types.KindString) {
		return types.Value{}, errMisfit
	}
	encoding := base64.StdEncoding
	if strings.ContainsAny(text, "-_") {
		encoding = base64.URLEncoding
	}
	decoded, err := encoding.DecodeString(text)
	if f == nil || f.natural.Kind == types.KindString {
		isHex := text != "" && strings.Trim(text, "0123456789abcdef") == ""
		switch {
		case uuid().MatchString(text):
			decoded, err = hex.DecodeString(strings.ReplaceAll(text, "-", ""))
		case isHex && err == nil:
			return types.Value{}, fmt.Errorf("that may be base64 or hexadecimal. Use binary.handling.mode=bytes, "+
				"with schemas or with the type bytes in the option %s", typesOption)
		case isHex:
			decoded, err = hex.DecodeString(text)
		}
	}
	if err != nil {
		return types.Value{}, errMisfit
	}
	return types.TextValue(string(decoded)), nil
}

func (d *decoder) collection(v jsontext.Value, f *form, to types.Type) (types.Value, error) {
	isMap := to.Kind == types.KindMap
	if isMap && (v.Kind() != jsontext.Object || to.Fields[0].Type.Kind != types.KindString) ||
		!isMap && v.Kind() != jsontext.Array || f != nil && f.natural.Kind == types.KindStruct {
		return types.Value{}, errMisfit
	}
	var items []types.Value
	for key, item := range v.Items() {
		value, err := d.value(item, f.item(), to.Fields[len(to.Fields)-1].Type)
		if err != nil {
			return value, err
		}
		if isMap {
			items = append(items, types.TextValue(key))
		}
		items = append(items, value)
	}
	return types.NestedValue(items...), nil
}

func (d *decoder) structure(v jsontext.Value, f *form, to types.Type) (_ types.Value, err error) {
	if v.Kind() != jsontext.Object || !f.is(types.KindStruct) {
		return types.Value{}, errMisfit
	}
	items := make([]types.Value, len(to.Fields))
	for name, item := range v.Items() {
		at := slices.IndexFunc(to.Fields, func(field types.Field) bool { return strings.EqualFold(field.Name, name) })
		switch {
		case at >= 0:
			items[at], err = d.value(item, f.field(at, name), to.Fields[at].Type)
		case item.Kind() != jsontext.Null:
			err = errMisfit
		}
		if err != nil {
			return types.Value{}, err
		}
	}
	return types.NestedValue(items...), nil
}
