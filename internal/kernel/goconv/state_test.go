package goconv_test

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"math/big"
	"net/netip"
	"reflect"
	"strconv"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/keel/keel/internal/kernel/goconv"
	"github.com/keel/keel/types"
)

// dollars loses its smaller digits as text.
type dollars float64

func (d dollars) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%.2f", float64(d)), nil }

func (d *dollars) UnmarshalText(text []byte) error {
	f, err := strconv.ParseFloat(string(text), 64)
	*d = dollars(f)
	return err
}

// corner only marshals.
type corner struct{ X, Y int }

func (p corner) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%d/%d", p.X, p.Y), nil }

// tree has no SQL type but by its methods.
type tree struct{ Children []tree }

func (t tree) Value() (driver.Value, error) { return json.Marshal(t) }
func (t *tree) Scan(src any) error          { return json.Unmarshal(src.([]byte), t) }

func TestAStateComesBackAsItWas(t *testing.T) {
	type (
		money   types.BigDecimal
		wrapper struct{ types.BigDecimal }
	)
	type state struct {
		Sum     dollars
		Corner  *corner
		Loud    []shouted
		Grades  []grade
		Twice   doubled
		Suit    suit
		Huge    types.BigDecimal
		Tiny    money `keel:",decimal(4,2)"`
		Wrapped wrapper
		Counts  map[types.BigDecimal]sql.Null[uuid.UUID]
		Parent  uuid.NullUUID
		Big     *big.Int
		Addr    netip.Addr
		Price   foreignDecimal
		Tree    tree
		Seen    stamp
	}
	states := []state{{}, {
		0.004, &corner{1, 2}, []shouted{3}, []grade{4}, 5, 9, dec("-1e37"), money(dec("1e-38")), wrapper{dec("1.50")},
		map[types.BigDecimal]sql.Null[uuid.UUID]{dec("1.5"): {}, dec("1.50"): {V: someID, Valid: true}},
		uuid.NullUUID{UUID: someID, Valid: true}, new(big.Int).Lsh(big.NewInt(1), 200), netip.IPv6Loopback(),
		foreignDecimal{"0.1"}, tree{[]tree{{}}}, stamp{time.Unix(5, 0).UTC()},
	}}
	column, back := must(goconv.StateOf(reflect.TypeFor[state]())), make([]state, len(states))
	err := must(column.NewDecoder("state", time.UTC, false)).Decode(back, must(column.NewEncoder().Encode(states)))
	if err != nil || !reflect.DeepEqual(back, states) {
		t.Errorf("got %+v, %v; want %+v", back, err, states)
	}
	if lost := goconv.LostField(reflect.TypeFor[state]()); lost != "" {
		t.Errorf("%s is lost", lost)
	}
	if lost := goconv.LostField(reflect.TypeFor[[]fickle]()); lost != "value" {
		t.Errorf("of a type that only writes itself, %q is lost", lost)
	}
}

func TestARowHasItsFieldsWhateverItsMethods(t *testing.T) {
	for goType, want := range map[reflect.Type]string{
		reflect.TypeFor[corner]():        "struct<X:bigint,Y:bigint>",
		reflect.TypeFor[uuid.NullUUID](): "string",
	} {
		if got := must(goconv.RowOf(goType)).Type.String(); got != want {
			t.Errorf("%s is %s, want %s", goType, got, want)
		}
	}
}
