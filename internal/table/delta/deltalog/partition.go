package deltalog

import (
	"encoding/json"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/hive"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/types"
)

// PartitionValues has the text of each partition column, by its physical name. The empty text is null.
type PartitionValues map[string]string

// MarshalJSON implements [json.Marshaler].
func (p PartitionValues) MarshalJSON() ([]byte, error) {
	values := make(map[string]*string, len(p))
	for name, text := range p {
		values[name] = nil
		if text != "" {
			values[name] = &text
		}
	}
	return json.Marshal(values)
}

func (p PartitionValues) text(name string) string {
	if text, ok := p[name]; ok {
		return text
	}
	for other, text := range p {
		if strings.EqualFold(other, name) {
			return text
		}
	}
	return ""
}

// ParsePartition returns a file's value of each partition column. A timestamp that names no zone is in the one given.
func (s *Schema) ParsePartition(file *File, zone *time.Location) ([]types.Value, error) {
	values := make([]types.Value, len(s.Partitions))
	for i, at := range s.Partitions {
		column := &s.Columns[at]
		text, ok := file.PartitionValues.text(column.Physical), true
		if text != "" {
			values[i], ok = hive.ParseValue(text, column.Type, zone)
		}
		if !ok {
			return nil, fault.New("DELTA_PARTITION_COLUMN_CAST_FAILED", "the log gives the %s column `%s` of %s the value %q",
				column.Type, column.Name, file.Path, text)
		}
	}
	return values, nil
}

// PartitionAsSpelled returns a file's text for each partition column, and for nothing else.
func (s *Schema) PartitionAsSpelled(file *File) PartitionValues {
	spelled := make(PartitionValues, len(s.Partitions))
	for _, at := range s.Partitions {
		spelled[s.Columns[at].Physical] = file.PartitionValues.text(s.Columns[at].Physical)
	}
	return spelled
}

// SpellPartition is the inverse of ParsePartition. An empty string becomes null, since the log cannot tell them apart.
func (s *Schema) SpellPartition(values []types.Value) (PartitionValues, error) {
	spelled := make(PartitionValues, len(values))
	for i, at := range s.Partitions {
		column, text := &s.Columns[at], ""
		switch {
		case !values[i].Valid:
		case column.Type.Kind == types.KindTimestamp:
			// With its zone it means the same to all readers, whatever their sessions' zones.
			text = time.UnixMicro(values[i].Low).UTC().Format("2006-01-02T15:04:05.000000Z")
		case column.Type.Kind == types.KindTimestampNTZ:
			text = time.UnixMicro(values[i].Low).UTC().Format("2006-01-02 15:04:05.000000")
		case column.Type.Kind == types.KindDecimal:
			text = string(appendJSON(nil, column.Type, values[i]))
		default:
			text = textconv.Value(column.Type, values[i], time.UTC)
		}
		if !utf8.ValidString(text) || values[i].Valid && !hasCommonYear(column.Type, values[i]) {
			return nil, fault.New("INVALID_PARTITION_VALUE", "the log of a Delta table cannot hold the value %q of "+
				"the partition column `%s`. Text must be UTF-8, and a year from 1 to 9999", text, column.Name)
		}
		spelled[column.Physical] = text
	}
	return spelled, nil
}
