package goconv_test

import (
	"database/sql"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/kernel/goconv"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

func dec(text string) types.BigDecimal { return must(types.ParseBigDecimal(text)) }

// literal spells the type and the value that a Go value converts to, or the error.
func literal(value any) string {
	t, v, err := goconv.Value(value)
	if err != nil {
		return err.Error()
	}
	if !v.Valid {
		return t.String() + " null"
	}
	return t.String() + " " + textconv.Value(t, v, time.UTC)
}

// roundTrip checks the schema of the rows, and that they come back.
func roundTrip[T any](t *testing.T, want string, rows ...T) {
	t.Helper()
	schema, batches, err := goconv.Encode(rows)
	if err != nil || schema.String() != want {
		t.Fatalf("%T gave %s, %v; want %s", rows, schema, err, want)
	}
	if back, err := decode[T](schema, batches[0]); err != nil || !reflect.DeepEqual(back, rows) {
		t.Errorf("got %+v, %v; want %+v", back, err, rows)
	}
}

func TestDecimalsOfAnyTypeSurvive(t *testing.T) {
	column := must(goconv.ColumnOf(reflect.TypeFor[*types.BigDecimal]()))
	decoder := must(column.NewDecoder("c", time.UTC, true))
	for seed := range 200 {
		r := testkit.NewRandom(seed)
		precision := 1 + r.IntN(38)
		v := r.Vector(types.Decimal(precision, r.IntN(precision+1)), 20)
		values := make([]*types.BigDecimal, v.Len)
		if err := decoder.Decode(values, r.Encode(v)); err != nil || !column.Takes(v.Type) {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for row, value := range values {
			if value != nil && value.String() != testkit.GoValue(v.Type, v.Value(row)) {
				t.Fatalf("seed %d: row %d is %s", seed, row, value)
			}
		}
		back := must(must(column.As(v.Type)).NewEncoder().Encode(values))
		if !slices.EqualFunc(testkit.Values(back), testkit.Values(v), types.Value.Equal) {
			t.Fatalf("seed %d: %v did not come back", seed, values)
		}
	}
}

func TestTagsGiveTypes(t *testing.T) {
	type money types.BigDecimal
	type row struct {
		Amount types.BigDecimal           `keel:"amount,decimal(12,2)"`
		Rates  []money                    `keel:",decimal(3, 3)"`
		Fee    sql.Null[types.BigDecimal] `keel:"fee, net,decimal(4)"`
		Wide   types.BigDecimal
		Day    *time.Time `keel:",date"`
		Clock  time.Time  `keel:",timestamp_ntz"`
		Text   string     `keel:",decimal(5,1)"`
		Small  int        `keel:",smallint"`
		Comma  string     `keel:"last, first"`
		Place  string     `keel:"city,date,"`
	}
	day := time.Date(1960, 2, 29, 0, 0, 0, 0, time.UTC)
	roundTrip(t, "amount decimal(12,2), Rates array<decimal(3,3)>, fee, net decimal(4,0), Wide decimal(38,18), Day date, "+
		"Clock timestamp_ntz, Text decimal(5,1), Small smallint, last, first string, city,date string",
		row{Amount: dec("-9999999999.99"), Rates: []money{money(dec("0.125"))}, Wide: dec("1.000000000000000001"),
			Day: &day, Clock: day.Add(time.Microsecond), Text: "1.5", Small: -32768})

	type named struct {
		Day time.Time `keel:"start,date"`
	}
	schema := types.Schema{{Name: "start,date", Type: types.Timestamp}}
	if _, err := decode[named](schema, testkit.Batch(testkit.Vector(types.Timestamp, 0))); err != nil {
		t.Error(err)
	}
}

func TestDecimalLiteralsAndRefusals(t *testing.T) {
	type price struct {
		P types.BigDecimal `keel:",decimal(4,2)"`
	}
	type impossible struct {
		P types.BigDecimal `keel:",decimal(39,2)"`
	}
	type dated struct {
		P types.BigDecimal `keel:"p,date"`
	}
	type narrow struct {
		N int `keel:",tinyint"`
	}
	type wrapper struct{ types.BigDecimal }
	for _, c := range []struct {
		value any
		want  string
	}{
		{dec("12.50"), "decimal(4,2) 12.50"},
		{types.BigDecimal{}, "decimal(1,0) 0"},
		{new(dec("1e30")), "decimal(31,0) 1" + strings.Repeat("0", 30)},
		{wrapper{dec("-0.05")}, "decimal(2,2) -0.05"},
		{(*types.BigDecimal)(nil), "decimal(1,0) null"},
		{[]types.BigDecimal{dec("100"), dec("0.25")}, "array<decimal(5,2)> [100.00, 0.25]"},
		{[]types.BigDecimal{dec("1e37"), dec("0.5")}, "0.5 does not fit decimal(38,0) exactly"},
		{price{dec("1.2300")}, "{1.23}"},
		{price{dec("1.235")}, "1.235 does not fit decimal(4,2) exactly: round it"},
		{price{dec("-100")}, "-100 does not fit"},
		{struct{ P types.BigDecimal }{dec("1e20")}, "does not fit decimal(38,18)"},
		{impossible{}, "needs a precision from 1 to 38"},
		{dated{}, "cannot stand for the SQL type date"},
		{narrow{128}, "128 does not fit the SQL type tinyint"},
	} {
		if got := literal(c.value); !strings.Contains(got, c.want) {
			t.Errorf("%v gave %s, want %s", c.value, got, c.want)
		}
	}
}

func TestDecimalsAllocateNothing(t *testing.T) {
	rows := slices.Repeat([]types.BigDecimal{dec("1.5")}, vector.BatchRows)
	column := must(goconv.ColumnOf(reflect.TypeFor[types.BigDecimal]()))
	encoder, decoder := column.NewEncoder(), must(column.NewDecoder("c", time.UTC, true))
	var in, out any = rows, slices.Clone(rows)
	if got := testing.AllocsPerRun(10, func() { must(0, decoder.Decode(out, must(encoder.Encode(in)))) }); got > 0 {
		t.Errorf("it allocates %v times", got)
	}
}

func TestAnArgumentThatHoldsDecimalsIsNotCast(t *testing.T) {
	type priced struct{ UnitPrice types.BigDecimal }
	const text = "0.12345678901234567890123"
	fine := types.Decimal(23, 23)
	for goType, given := range map[reflect.Type]types.Type{
		reflect.TypeFor[types.BigDecimal]():         types.String,
		reflect.TypeFor[*types.BigDecimal]():        types.Double,
		reflect.TypeFor[map[types.BigDecimal]int](): types.Map(fine, types.Int),
		reflect.TypeFor[[]priced]():                 types.Array(types.Struct(types.Field{Name: "unit_price", Type: fine})),
	} {
		if !must(goconv.ColumnOf(goType)).Takes(given) {
			t.Errorf("%s is cast for a %s", given, goType)
		}
	}
	decoder, got := must(must(goconv.ColumnOf(reflect.TypeFor[priced]())).NewDecoder("c", time.UTC, true)), []priced{{}}
	err := decoder.Decode(got, testkit.Vector(types.Struct(types.Field{Name: "unit_price", Type: fine}), []any{text}))
	if err != nil || got[0].UnitPrice.String() != text {
		t.Errorf("got %v, %v", got, err)
	}
	swapped := types.Struct(types.Field{Name: "b", Type: fine}, types.Field{Name: "a", Type: fine})
	if must(goconv.ColumnOf(reflect.TypeFor[struct{ A, B types.BigDecimal }]())).Takes(swapped) {
		t.Error("fields go by name, where other structs' go by position")
	}
}
