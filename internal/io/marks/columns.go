package marks

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/keel/keel/internal/io/hive"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/io/storage"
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
	if _, ok := parseColumn(name); !ok {
		return ""
	}
	return name
}

// parseColumn reads the name of a mark that [ForColumn] made.
func parseColumn(name string) (_ types.Field, ok bool) {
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

// TypesOf returns the types that some columns give to one name.
func TypesOf(name string, columns types.Schema) (found []types.Type) {
	for _, column := range columns {
		if strings.EqualFold(column.Name, name) {
			found = append(found, column.Type)
		}
	}
	return found
}

// PartitionType returns the type that writes have recorded for a column, or else the one that its texts suggest. Where
// those disagree, text alone keeps every value.
func PartitionType(texts []string, recorded []types.Type, zone *time.Location) types.Type {
	if len(recorded) == 0 {
		return hive.InferType(texts, zone)
	}
	t := recorded[0]
	differs := func(other types.Type) bool { return !other.Equal(t) }
	changes := func(text string) bool {
		value, ok := hive.ParseValue(text, t, zone)
		return !ok || t.Kind != types.KindBinary && textconv.Value(t, value, zone) != text
	}
	if slices.ContainsFunc(recorded, differs) || slices.ContainsFunc(texts, changes) {
		return types.String
	}
	return t
}

// Columns returns the columns that the marks among a folder's entries give types to.
func Columns(entries []storage.Entry) (columns types.Schema) {
	for _, entry := range entries {
		if column, ok := parseColumn(path.Base(entry.Name)); ok {
			columns = append(columns, column)
		}
	}
	return columns
}
