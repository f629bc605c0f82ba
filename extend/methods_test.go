package extend_test

import (
	"fmt"
	"testing"

	"github.com/keel/keel/extend"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/types"
)

// lineItem spells itself, which must not change how it is an argument, a state or a row.
type lineItem struct {
	Count int64
	Price types.BigDecimal
}

func (lineItem) MarshalText() ([]byte, error) { return []byte("an item"), nil }

type itemTotal struct{}

func (itemTotal) Add(total *lineItem, item lineItem) (err error) {
	total.Count += item.Count
	total.Price, err = total.Price.Add(item.Price)
	return err
}

func (a itemTotal) Merge(total *lineItem, other lineItem) error { return a.Add(total, other) }

func (itemTotal) Result(total lineItem) (string, error) {
	return fmt.Sprint(total.Count, " ", total.Price), nil
}

func TestMethodsLeaveArgumentsStatesAndRowsAlone(t *testing.T) {
	eng, err := frame.NewEngine(frame.WithExtensions(extend.Aggregate("total", itemTotal{}),
		extend.TableFunction("items", func(n int64) []lineItem { return []lineItem{{Count: n}} })))
	if err != nil {
		t.Fatal(err)
	}
	defer eng.Close()
	for query, want := range map[string]string{
		"SELECT total(id, 1000000000000000000000000.5) FROM range(0, 10, 1, 3)": "45 10000000000000000000000005.0",
		"SELECT total(id, 0.25) OVER () FROM range(3)":                          "3 0.75",
		"SELECT string(count) FROM items(7)":                                    "7",
	} {
		if got, err := frame.First[string](t.Context(), eng.SQL(query)); err != nil || got != want {
			t.Errorf("%s gives %q, %v; want %q", query, got, err, want)
		}
	}
}
