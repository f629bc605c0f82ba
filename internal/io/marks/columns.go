package marks

import (
	"fmt"
	"strings"

	"github.com/keel/keel/internal/hive"
	"github.com/keel/keel/types"
)

// ColumnPrefix starts the name of an empty file that gives the type of a column in the name=value folders below it, as
// in _keel-column-zip.string. It is left where readers would infer other values: 123 for the text 00123.
const ColumnPrefix = "_keel-column-"

var recordedTypes = []types.Type{types.String, types.Binary, types.Boolean, types.Float, types.TimestampNTZ}

// ForColumn returns the name of the mark of a column's type, or "" if there is none for that type.
func ForColumn(column string, t types.Type) string {
	spelling := t.String()
	if t.Kind == types.KindDecimal {
		spelling = fmt.Sprintf("decimal_%d_%d", t.Precision, t.Scale)
	}
	name := ColumnPrefix + hive.Escape(column) + "." + spelling
	if _, ok := Column(name); !ok {
		return ""
	}
	return name
}

// Column reads the name of a mark that [ForColumn] made.
func Column(name string) (_ types.Field, ok bool) {
	rest, isMark := strings.CutPrefix(name, ColumnPrefix)
	dot := strings.LastIndex(rest, ".")
	if !isMark || dot < 0 {
		return types.Field{}, false
	}
	column, spelling := hive.Unescape(rest[:dot]), rest[dot+1:]
	for _, t := range recordedTypes {
		if t.String() == spelling {
			return types.Field{Name: column, Type: t}, true
		}
	}
	var precision, scale int
	_, err := fmt.Sscanf(spelling, "decimal_%d_%d", &precision, &scale)
	if err != nil || precision < 1 || precision > types.MaxPrecision || scale < 0 || scale > precision {
		return types.Field{}, false
	}
	return types.Field{Name: column, Type: types.Decimal(precision, scale)}, true
}
