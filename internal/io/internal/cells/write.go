package cells

import (
	"slices"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/types"
)

// Formatted returns a batch of flat columns, in which the dates and timestamps that the rules have a pattern for are
// strings.
func (r *Rules) Formatted(batch *vector.Batch) *vector.Batch {
	if r.Date == nil && r.Timestamp == nil && r.Local == nil {
		return batch
	}
	return &vector.Batch{Columns: list.Map(batch.Columns, r.formatted), Len: batch.Len}
}

func (r *Rules) formatted(v *vector.Vector) *vector.Vector {
	switch kind := v.Type.Kind; {
	case kind == types.KindDate && r.Date != nil:
		return format[int32](v, calendar.Day, r.Date, time.UTC)
	case kind == types.KindTimestamp && r.Timestamp != nil:
		return format[int64](v, 1, r.Timestamp, r.Zone)
	case kind == types.KindTimestampNTZ && r.Local != nil:
		return format[int64](v, 1, r.Local, time.UTC)
	case v.Type.IsNested():
		nested := *v
		nested.Children = list.Map(v.Children, r.formatted)
		return &nested
	}
	return v
}

func format[T int32 | int64](
	v *vector.Vector, unit int64, pattern *calendar.Pattern, zone *time.Location,
) *vector.Vector {
	out := vector.New(types.String)
	out.Reset(v.Len)
	out.Nulls = v.Nulls
	var text []byte
	for row, value := range vector.Values[T](v) {
		if !v.IsNull(row) {
			text = pattern.Append(text[:0], int64(value)*unit, zone)
			vector.Values[string](out)[row] = out.KeepText(text)
		}
	}
	return out
}

// CheckJSON refuses the names and the maps that JSON cannot hold.
func CheckJSON(fields []types.Field) error {
	for i, field := range fields {
		if slices.ContainsFunc(fields[:i], func(other types.Field) bool { return other.Name == field.Name }) {
			return fault.New("COLUMN_ALREADY_EXISTS",
				"`%s` is the name of two values, and a JSON object would keep only one", field.Name)
		}
		if field.Type.Kind == types.KindMap && field.Type.Fields[0].Type.IsNested() {
			return fault.New("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
				"the keys of %s cannot be the names of a JSON object", field.Type)
		}
		if err := CheckJSON(field.Type.Fields); err != nil {
			return err
		}
	}
	return nil
}
