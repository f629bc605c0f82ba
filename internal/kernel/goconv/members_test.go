package goconv_test

import (
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/keel/keel/internal/kernel/goconv"
	"github.com/keel/keel/types"
)

func TestATagIsHonouredOrRefused(t *testing.T) {
	for _, c := range []struct {
		field     any
		tag, want string
	}{
		{0.5, "amount,decimal(12,2)", "float64 cannot stand for the SQL type decimal(12,2)"},
		{0.5, "amount, decimal(12,2)", "cannot stand"},
		{dec("1"), "amount,decimla(12,2)", `gives the type "decimla(12,2)"`},
		{dec("1"), "amount,decimal(12,2", "gives the type"},
		{"", "name,omitempty", `gives the type "omitempty"`},
		{dec("1"), "amount, DECIMAL(12, 2)", "struct<amount:decimal(12,2)>"},
		{0.5, "round(x,2)", "struct<round(x,2):double>"},
		{0.5, "a,b,", "struct<a,b:double>"},
	} {
		tag := reflect.StructTag(`keel:"` + c.tag + `"`)
		row := reflect.StructOf([]reflect.StructField{{Name: "F", Type: reflect.TypeOf(c.field), Tag: tag}})
		if got := strings.ReplaceAll(literal(reflect.Zero(row).Interface()), "`", ""); !strings.Contains(got, c.want) {
			t.Errorf("%s on a %T gave %s, want %s", tag, c.field, got, c.want)
		}
	}
	type misspelt struct {
		N int `keel:"unit_price,itn"`
	}
	if _, err := decodeOne[misspelt](types.Int, 1); err == nil || !strings.Contains(err.Error(), "gives the type") {
		t.Errorf("reading gave %v", err)
	}
}

func TestAHiddenEmbeddedPointerGivesNoColumn(t *testing.T) {
	type (
		Inner  struct{ X int }
		middle struct{ *Inner }
		outer  struct {
			middle
			Inner int
		}
	)
	roundTrip(t, "Inner bigint", outer{middle{}, 2})
}

func TestReadsNamesWhatADecoderTakes(t *testing.T) {
	type row struct {
		netip.Addr
		Day time.Time `keel:"start,date"`
	}
	schema := types.Schema{{Name: "other", Type: types.String}, {Name: "start,date", Type: types.Date}}
	if got, err := goconv.Reads(schema, reflect.TypeFor[row]()); err != nil || !slices.Equal(got, []int{1}) {
		t.Errorf("a row reads %v, %v", got, err)
	}
	if got, err := goconv.Reads(schema[:1], reflect.TypeFor[netip.Addr]()); err != nil || !slices.Equal(got, []int{0}) {
		t.Errorf("an address reads %v, %v", got, err)
	}
}
