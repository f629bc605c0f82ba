package deltalog

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/keel/keel/types"
)

func spellProtocol(p Protocol) string {
	return fmt.Sprint(p.MinReaderVersion, p.MinWriterVersion, slices.Sorted(slices.Values(p.ReaderFeatures)),
		slices.Sorted(slices.Values(p.WriterFeatures)))
}

func TestProtocolsAreTheLeastThatServe(t *testing.T) {
	// Each step is a commit of its own.
	for steps, want := range map[string]string{
		"delta.appendOnly=true":            "1 2 [] []",
		"delta.constraints.c=id>0":         "1 3 [] []",
		"delta.ENABLEchangeDataFeed=TRUE":  "1 4 [] []",
		"delta.enableChangeDataFeed=false": "1 2 [] []",
		"delta.columnMapping.mode=name":    "2 5 [] []",
		"delta.minWriterVersion=7":         "1 7 [] [appendOnly invariants]",
		"delta.enableDeletionVectors=true": "3 7 [deletionVectors] [appendOnly deletionVectors invariants]",

		"delta.enableInCommitTimestamps=true delta.columnMapping.mode=name": "2 7 [] " +
			"[appendOnly columnMapping inCommitTimestamp invariants]",
		"delta.checkpointPolicy=v2 delta.constraints.c=id>0": "3 7 [v2Checkpoint] " +
			"[appendOnly checkConstraints invariants v2Checkpoint]",
		"delta.columnMapping.mode=name delta.enableTypeWidening=true": "3 7 [columnMapping typeWidening] " +
			"[appendOnly changeDataFeed checkConstraints columnMapping generatedColumns invariants typeWidening]",
	} {
		d := must(Define(Spec{Columns: plainColumns}))(t)
		for step := range strings.FieldsSeq(steps) {
			key, value, _ := strings.Cut(step, "=")
			d = must(d.SetProperties(properties(key, value), nil))(t)
		}
		if got := spellProtocol(d.Protocol); got != want {
			t.Errorf("%s gives %s, not %s", steps, got, want)
		}
	}
	d := must(must(Define(Spec{Columns: plainColumns}))(t).Evolve(with(field("at", types.Array(types.TimestampNTZ)))))(t)
	requireEqual(t, spellProtocol(d.Protocol), "3 7 [timestampNtz] [appendOnly invariants timestampNtz]")
}

func with(more ...types.Field) types.Schema { return slices.Concat(plainColumns, more) }

func TestTablesThatCannotBeMade(t *testing.T) {
	setting := func(pairs ...string) Spec {
		return Spec{Columns: with(field("_change_type", types.Int)), Properties: properties(pairs...)}
	}
	for class, spec := range map[string]Spec{
		"DELTA_EMPTY_DATA":                           {},
		"DELTA_UNSUPPORTED_DATA_TYPES":               {Columns: with(field("x", types.Array(types.DayTimeInterval)))},
		"DELTA_DUPLICATE_COLUMNS_FOUND":              {Columns: with(field("ID", types.Int))},
		"DELTA_INVALID_CHARACTERS_IN_COLUMN_NAMES":   {Columns: with(field("s", types.Struct(field("a b", types.Int))))},
		"DELTA_PARTITION_COLUMN_NOT_FOUND":           {Columns: plainColumns, Partitions: []string{"q"}},
		"DELTA_CANNOT_USE_ALL_COLUMNS_FOR_PARTITION": {Columns: plainColumns, Partitions: plainColumns.Names()},
		"DELTA_COLUMN_NOT_FOUND_IN_SCHEMA":           {Columns: plainColumns, NotNull: []string{"q"}},
		"DELTA_UNKNOWN_CONFIGURATION":                setting("delta.apendOnly", "true"),
		"DELTA_INVALID_PROPERTY_VALUE":               setting(logRetentionKey, "interval 1 month"),
		"DELTA_UNSUPPORTED_FEATURES_IN_CONFIG":       setting("delta.feature.rowTracking", "supported"),
		"DELTA_TABLE_ALREADY_CONTAINS_CDC_COLUMNS":   setting(changeDataFeedKey, "true"),
	} {
		_, err := Define(spec)
		requireClass(t, err, class)
	}
}

func TestIntervals(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"interval 1 week": 7 * day, "2 DAYS 3 hours": 51 * time.Hour, "interval 0 seconds": 0,
		"interval": -1, "7": -1, "-1 days": -1, "1 year": -1,
	} {
		if got, ok := parseInterval(text); ok != (want >= 0) || ok && got != want {
			t.Errorf("%q is %v, %t", text, got, ok)
		}
	}
	if got, _ := parseInterval("999999999 weeks 999999999 weeks"); got < 100*365*day {
		t.Errorf("a very long interval is %v", got)
	}
}

func TestColumnsKeepTheirIdentityUnderMapping(t *testing.T) {
	inner := func(fields ...types.Field) types.Field { return field("l", types.Array(types.Struct(fields...))) }
	x, y := field("x", types.Int), field("y", types.Int)
	d := must(Define(Spec{
		Columns: with(inner(x)), Partitions: []string{"p"}, NotNull: []string{"id"}, Comments: properties("id", "the key"),
		Properties: properties(statsColumnsKey, "id, V"),
	}))(t)
	d = must(d.SetProperties(properties(mappingKey, "name"), nil))(t)
	requireEqual(t, d.Schema.Physical().String(), with(inner(x)).String())

	d = must(d.Evolve(slices.Delete(with(inner(y, x)), 1, 2)))(t)
	d = must(d.Evolve(append(d.Schema.Logical(), plainColumns[1])))(t)
	d = must(must(d.Rename([]string{"l", "element", "X"}, "x z"))(t).Rename([]string{"p"}, "q"))(t)
	d = must(d.Rename([]string{"id"}, "key"))(t)
	d = must(NewDefinition(d.Protocol, d.Metadata))(t)
	var got []string
	for path, c := range d.Schema.All() {
		physical, _, _ := strings.Cut(c.Physical, "-")
		got = append(got, fmt.Sprint(strings.Join(path, "."), ":", physical, c.ID))
	}
	requireEqual(t, strings.Join(got, ", "),
		"key:id1, q:p3, l:l4, l.element:element0, l.element.y:col6, l.element.x z:x5, v:col7")
	requireEqual(t, fmt.Sprint(d.Metadata.PartitionColumns, d.property(maxColumnIDKey), d.property(statsColumnsKey)),
		"[q]7`key`")
	requireEqual(t, fmt.Sprint(d.Schema.Columns[0].NotNull, d.Schema.Columns[0].Comment), "truethe key")

	replaced := must(d.Replace(Spec{Columns: plainColumns}))(t)
	requireEqual(t, replaced.Schema.Columns[0].ID, 8)
	requireEqual(t, replaced.Metadata.ID, d.Metadata.ID)
	requireEqual(t, must(replaced.RestoredTo(d))(t).property(maxColumnIDKey), "10")
}

func TestWideningIsRecorded(t *testing.T) {
	columns := func(key, value types.Type) types.Schema {
		return types.Schema{field("m", types.Array(types.Map(key, value)))}
	}
	d := must(Define(Spec{Columns: columns(types.Short, types.Float), Properties: properties(typeWideningKey, "true")}))(t)
	requireEqual(t, must(d.Evolve(d.Schema.Logical()))(t), d)
	d = must(must(d.Evolve(columns(types.Int, types.Float)))(t).Evolve(columns(types.Int, types.Double)))(t)
	requireEqual(t, fmt.Sprint(d.Schema.Columns[0].changes), "[{short integer element.key} {float double element.value}]")

	for _, c := range []struct {
		from, to types.Type
		want     bool
	}{
		{types.Int, types.Double, true}, {types.Long, types.Double, false}, {types.Int, types.Float, false},
		{types.Byte, types.Decimal(9, 0), false}, {types.Int, types.Decimal(12, 2), true},
		{types.Long, types.Decimal(21, 2), false}, {types.Decimal(5, 2), types.Decimal(6, 4), false},
		{types.Decimal(5, 2), types.Decimal(9, 1), false}, {types.Date, types.Timestamp, false},
		{types.Long, types.Int, false},
	} {
		if CanWiden(c.from, c.to) != c.want {
			t.Errorf("CanWiden(%s, %s) is not %t", c.from, c.to, c.want)
		}
	}
}

func TestChangesThatAreRefused(t *testing.T) {
	columns := with(field("n", types.Int))
	plain := must(Define(Spec{Columns: columns, Partitions: []string{"p"}}))(t)
	mapped := must(plain.SetProperties(properties(mappingKey, "name", ConstraintPrefix+"c", "ID > 0 AND 'v' = p"), nil))(t)
	errorOf := func(_ *Definition, err error) error { return err }
	for _, c := range []struct {
		err  error
		word string
	}{
		{errorOf(plain.Evolve(plainColumns)), mappingKey},
		{errorOf(plain.Rename([]string{"v"}, "w")), mappingKey},
		{errorOf(plain.Evolve(with(field("n", types.Long)))), typeWideningKey},
		{errorOf(plain.Evolve(with(field("n", types.String)))), "from int to string"},
		{errorOf(plain.Evolve(append(columns, field("x", types.Void)))), "void"},
		{errorOf(plain.SetProperties(properties(mappingKey, "id"), nil)), "from none to id"},
		{errorOf(mapped.SetProperties(nil, []string{mappingKey})), "from name to none"},
		{errorOf(mapped.SetProperties(properties(maxColumnIDKey, "1"), nil)), maxColumnIDKey},
		{errorOf(mapped.Evolve(slices.Delete(slices.Clone(columns), 2, 3))), "partition column"},
		{errorOf(mapped.Evolve(columns[1:])), "constraint c"},
		{errorOf(mapped.Rename([]string{"id"}, "key")), "constraint c"},
		{errorOf(mapped.Rename([]string{"v"}, "N")), "two columns"},
	} {
		if c.err == nil || !strings.Contains(c.err.Error(), c.word) {
			t.Errorf("got %v, want a refusal with %q", c.err, c.word)
		}
	}
	check(t, errorOf(mapped.Rename([]string{"v"}, "w")))
}
