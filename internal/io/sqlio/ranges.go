package sqlio

import (
	"strconv"
	"time"

	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/types"
)

const maxPartitions = 10_000

// ranges cuts a table by one column. Rows beyond the bounds, and nulls, are in the first or the last range.
type ranges struct {
	field int
	// cuts are the values at which a range starts, of a type to which the column can be compared.
	cuts []int64
	kind types.Type
}

func (r ranges) count() int { return len(r.cuts) + 1 }

func readRanges(set *option.Set, schema types.Schema, zone *time.Location) (r ranges) {
	column, lowerText, upperText := set.Text("partitionColumn", ""), set.Text("lowerBound", ""), set.Text("upperBound", "")
	count := set.Count("numPartitions", 0)
	if column+lowerText+upperText == "" {
		return r
	}
	if column == "" || lowerText == "" || upperText == "" || count < 1 || count > maxPartitions {
		set.Fail(fault.New("INVALID_OPTIONS",
			"the options partitionColumn, lowerBound, upperBound and numPartitions, from 1 to %d, go together",
			maxPartitions))
		return r
	}
	r.field = spelling.MatchFields(types.Schema{{Name: column}}, schema)[0]
	if r.field < 0 || !schema[r.field].Type.IsNumeric() && !schema[r.field].Type.IsDatetime() {
		set.Refuse("partitionColumn", "a number, a date or a timestamp among "+schema.String(), column)
		return r
	}
	if r.kind = schema[r.field].Type; r.kind.IsNumeric() {
		r.kind = types.Long
	}
	lower, lowerOK := parseBound(lowerText, r.kind, zone)
	upper, upperOK := parseBound(upperText, r.kind, zone)
	if !lowerOK || !upperOK || lower > upper {
		set.Fail(fault.New("INVALID_OPTIONS",
			"lowerBound and upperBound are of type %s and in order, unlike %q and %q", r.kind, lowerText, upperText))
		return r
	}
	// As in Spark, the strides are equal, and the two ends share what is left over.
	span := uint64(upper - lower)
	parts := max(min(uint64(count), span), 1)
	for i := uint64(1); i < parts; i++ {
		r.cuts = append(r.cuts, lower+int64((span%parts+1)/2+i*(span/parts)))
	}
	return r
}

func parseBound(text string, t types.Type, zone *time.Location) (int64, bool) {
	switch t.Kind {
	case types.KindDate:
		date, ok := calendar.ParseDate(text)
		return int64(date), ok
	case types.KindTimestamp:
		return calendar.ParseTimestamp(text, zone)
	case types.KindTimestampNTZ:
		return calendar.ParseLocal(text)
	}
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil
}
