package goconv_test

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/big"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/kernel/goconv"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

// suit is an enum that is stored by its name.
type suit int

var suits = []string{"clubs", "hearts"}

func (s suit) Value() (driver.Value, error) { return suits[s], nil }

func (s *suit) Scan(src any) error {
	*s = suit(slices.Index(suits, fmt.Sprint(src)))
	if *s < 0 {
		return errors.New("no such suit")
	}
	return nil
}

// document is stored as JSON, and knows only drivers that give bytes.
type document struct{ Title string }

func (d *document) Value() (driver.Value, error) { return json.Marshal(d) }
func (d *document) Scan(src any) error           { return json.Unmarshal(src.([]byte), d) }

// foreignDecimal is as the decimal packages are: it has no exported field, and gives a string.
type foreignDecimal struct{ text string }

func (d foreignDecimal) Value() (driver.Value, error) { return d.text, nil }

func (d *foreignDecimal) Scan(src any) error {
	d.text = src.(string)
	return nil
}

// fickle gives whatever it holds.
type fickle struct{ value any }

func (f fickle) Value() (driver.Value, error) { return f.value, nil }

// doubled only scans.
type doubled int64

func (d *doubled) Scan(src any) error {
	*d = doubled(2 * src.(int64))
	return nil
}

// shouted only marshals.
type shouted int

func (s shouted) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%d!", int(s)), nil }

// grade is as small as a byte.
type grade uint8

func (g grade) MarshalText() ([]byte, error) { return []byte{'A' + byte(g)}, nil }

type stamp struct{ time.Time }

var someID = uuid.MustParse("30313233-3435-3637-3839-616263646566") // its bytes spell 0123456789abcdef

func TestMethodsConvert(t *testing.T) {
	type row struct {
		ID     uuid.UUID
		Raw    uuid.UUID `keel:",binary"`
		Parent uuid.NullUUID
		Maybe  sql.Null[uuid.UUID]
		Suits  map[suit][]*suit
		Number suit `keel:",bigint"`
		Doc    *document
		Level  slog.Level
		Addr   netip.Addr
		IP     net.IP
		Big    *big.Int       `keel:",decimal(38,0)"`
		Price  foreignDecimal `keel:",decimal(38,20)"`
		Count  pgtype.Int8
		Seen   stamp
	}
	price := foreignDecimal{"123456789012345678.00000000000000000001"}
	full := row{
		someID, someID, uuid.NullUUID{UUID: someID, Valid: true}, sql.Null[uuid.UUID]{V: someID, Valid: true},
		map[suit][]*suit{1: {new(suit(0)), nil}}, 1, &document{"t"}, slog.LevelWarn, netip.MustParseAddr("::1"),
		net.ParseIP("192.0.2.1"), new(big.Int).Lsh(big.NewInt(1), 100), price, pgtype.Int8{Int64: 7, Valid: true},
		stamp{time.Unix(5, 0).UTC()},
	}
	roundTrip(t, "ID string, Raw binary, Parent string, Maybe string, Suits map<string,array<string>>, Number bigint, "+
		"Doc binary, Level string, Addr string, IP string, Big decimal(38,0), Price decimal(38,20), Count bigint, "+
		"Seen timestamp", full, row{Price: price})
	if lost := goconv.LostField(reflect.TypeFor[row]()); lost != "" {
		t.Errorf("%s is lost", lost)
	}
}

func TestRowsKeepTheirColumns(t *testing.T) {
	type event struct {
		time.Time
		Name string
	}
	type entity struct {
		uuid.UUID
		Event event
	}
	roundTrip(t, "Time timestamp, Name string", event{Name: "a"})
	roundTrip(t, "UUID string, Event struct<Time:timestamp,Name:string>", entity{someID, event{Name: "a"}})
	roundTrip(t, "Time timestamp", stamp{})
	roundTrip(t, "Title string", &document{"t"})
	roundTrip(t, "value string", uuid.NullUUID{UUID: someID, Valid: true}, uuid.NullUUID{})
	roundTrip(t, "value string", new(netip.MustParseAddr("::1")), nil)
}

func TestReadingByMethods(t *testing.T) {
	type embedding struct {
		netip.Addr
		UnitPrice int
	}
	type nested struct{ UnitPrice document }
	titled := types.Struct(types.Field{Name: "title", Type: types.String})
	for i, c := range []struct {
		decode      func(types.Type, any) (any, error)
		typ         types.Type
		value, want any
		class       string
	}{
		{decodeOne[uuid.UUID], types.String, someID.String(), someID, ""},
		{decodeOne[uuid.UUID], types.Binary, "0123456789abcdef", someID, ""},
		{decodeOne[uuid.NullUUID], types.Binary, "0123456789abcdef", uuid.NullUUID{UUID: someID, Valid: true}, ""},
		{decodeOne[uuid.UUID], types.String, strings.Repeat("\x00", 15) + "\x01", uuid.UUID{15: 1}, ""},
		{decodeOne[suit], types.Long, 1, suit(1), ""},
		{decodeOne[suit], types.Int, 1, suit(1), ""},
		{decodeOne[slog.Level], types.Long, 4, slog.LevelWarn, ""},
		{decodeOne[net.IP], types.Binary, "\x01\x02\x03\x04", net.IP{1, 2, 3, 4}, ""},
		{decodeOne[netip.Addr], types.Binary, "\x01\x02\x03\x04", netip.MustParseAddr("1.2.3.4"), ""},
		{decodeOne[nested], titled, []any{"t"}, nested{document{"t"}}, ""},
		{decodeOne[nested], types.String, `{"Title":"t"}`, nested{document{"t"}}, ""},
		{decodeOne[doubled], types.Int, 4, doubled(8), ""},
		{decodeOne[stamp], types.Date, 1, stamp{time.Date(1970, 1, 2, 0, 0, 0, 0, time.UTC)}, ""},
		{decodeOne[embedding], types.Int, 1, embedding{UnitPrice: 1}, ""},
		{decodeOne[types.BigDecimal], types.String, "1.50", dec("1.50"), ""},
		{decodeOne[types.BigDecimal], types.Short, -3, dec("-3"), ""},
		{decodeOne[any], types.Decimal(3, 2), "1.50", "1.50", ""},
		{decodeOne[types.BigDecimal], types.Decimal(3, 2), nil, nil, "NOT_NULL_ASSERT_VIOLATION"},
		{decodeOne[suit], types.String, nil, nil, "NOT_NULL_ASSERT_VIOLATION"},
		{decodeOne[doubled], types.Long, nil, nil, "NOT_NULL_ASSERT_VIOLATION"},
		{decodeOne[netip.Addr], types.String, nil, nil, "NOT_NULL_ASSERT_VIOLATION"},
		{decodeOne[suit], types.String, "cups", nil, "CAST_INVALID_INPUT"},
		{decodeOne[uuid.UUID], types.String, "not-a-valid-uuid", nil, "CAST_INVALID_INPUT"},
		{decodeOne[time.Time], types.String, "2024-01-01T00:00:00Z", nil, "CANNOT_UP_CAST_DATATYPE"},
	} {
		got, err := c.decode(c.typ, c.value)
		if c.class != "" && (!fault.HasClass(err, c.class) || !strings.Contains(err.Error(), "unit_price")) ||
			c.class == "" && (err != nil || !reflect.DeepEqual(got, c.want)) {
			t.Errorf("case %d: %s %v gave %#v, %v; want %#v %s", i, c.typ, c.value, got, err, c.want, c.class)
		}
	}
}

func TestWritingByMethods(t *testing.T) {
	type tagged struct {
		F fickle `keel:",double"`
	}
	type priced struct {
		P foreignDecimal `keel:",decimal(4,2)"`
	}
	for _, c := range []struct {
		value any
		want  string
	}{
		{someID, "string " + someID.String()},
		{(*uuid.UUID)(nil), "string null"},
		{pgtype.Int8{}, "bigint null"},
		{fickle{int32(3)}, "bigint 3"},
		{fickle{}, "void null"},
		{shouted(3), "string 3!"},
		{[]grade{0, 1}, "array<string> [A, B]"},
		{map[types.BigDecimal]int{dec("1.5"): 1, dec("1.50"): 2}, "DUPLICATED_MAP_KEY"},
		{suit(9), "panicked"},
		{struct{ F fickle }{}, "give it in a tag"},
		{tagged{fickle{3}}, "{3.0}"},
		{tagged{fickle{int64(1<<53 + 1)}}, "does not fit the SQL type double"},
		{tagged{fickle{"x"}}, "it gave a string, and its SQL type is double"},
		{priced{foreignDecimal{"1.005"}}, "1.005 does not fit decimal(4,2) exactly"},
		{priced{foreignDecimal{"one"}}, "is not a number"},
	} {
		if got := literal(c.value); !strings.Contains(got, c.want) {
			t.Errorf("%#v gave %s, want %s", c.value, got, c.want)
		}
	}
}

func TestArgumentsThatConvertThemselves(t *testing.T) {
	column := must(goconv.ColumnOf(reflect.TypeFor[uuid.UUID]()))
	decoder, got := must(column.NewDecoder("c", time.UTC, true)), make([]uuid.UUID, 1)
	for kind, text := range map[types.Kind]string{types.KindBinary: string(someID[:]), types.KindString: someID.String()} {
		typ := types.Type{Kind: kind}
		if err := decoder.Decode(got, testkit.Vector(typ, text)); err != nil || got[0] != someID || !column.Takes(typ) {
			t.Errorf("from %s it is %s, %v", typ, got[0], err)
		}
	}
	if column.Nullable || !must(goconv.ColumnOf(reflect.TypeFor[uuid.NullUUID]())).Nullable {
		t.Error("only a NullUUID stands for null")
	}
	if must(goconv.ColumnOf(reflect.TypeFor[doubled]())).IsPlain() {
		t.Error("a Scanner is plain")
	}
}

func TestTypesThatContainThemselvesAreRefused(t *testing.T) {
	type (
		loop     *loop
		nullLoop *sql.Null[nullLoop]
		list     []list
	)
	type tagged struct {
		L list `keel:"l,date"`
	}
	for _, value := range []any{loop(nil), nullLoop(nil), tagged{}} {
		if got := literal(value); !strings.Contains(got, "contains itself") {
			t.Errorf("%T gave %s", value, got)
		}
	}
	if _, err := decodeOne[nullLoop](types.Int, 1); err == nil {
		t.Error("a loop was decoded")
	}
}
