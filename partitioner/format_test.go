package partitioner_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/partitioner"
)

// Every later release must read this.
const version1 = `{"format":"keel-bounds","version":1,` +
	`"group_by":[{"name":"region","kind":"string","nulls_first":true}],` +
	`"order_by":[{"name":"price","kind":"decimal","precision":5,"scale":2,"descending":true}],` +
	`"groups":[{"values":[null]},{"values":["east"],"cuts":[["950"],["-125"]]}],"rest":true}`

func TestVersion1(t *testing.T) {
	var bounds partitioner.Bounds
	if err := json.Unmarshal([]byte(version1), &bounds); err != nil {
		t.Fatal(err)
	}
	want := `0: region = null, price of any value
1: region = east, price through 9.50
2: region = east, price after 9.50 through -1.25
3: region = east, price after -1.25
4: any other region`
	if bounds.String() != want || bounds.Count() != 5 {
		t.Errorf("got %d partitions:\n%s", bounds.Count(), bounds)
	}
	if saved, err := json.Marshal(bounds); string(saved) != version1 {
		t.Errorf("saved as %s: %v", saved, err)
	}
}

func TestDamagedBoundsAreRefused(t *testing.T) {
	for _, c := range []struct{ from, to, message string }{
		{`"keel-bounds"`, `"other"`, "not saved bounds"},
		{`"version":1`, `"version":2`, "version 2"},
		{`"kind":"string"`, `"kind":"text"`, "no valid type"},
		{`"precision":5`, `"precision":50`, "no valid type"},
		{`"950"`, `"-950"`, "must sort after"},
		{`"950"`, `950`, "where they need"},
		{`["950"]`, `["950","1"]`, "where they need"},
		{`[null]`, `["east"]`, "must sort after"},
		{`"rest":true`, `"rest":1`, "damaged"},
	} {
		var bounds partitioner.Bounds
		err := json.Unmarshal([]byte(strings.Replace(version1, c.from, c.to, 1)), &bounds)
		if !fault.HasClass(err, "INVALID_PARTITION_BOUNDS") || !strings.Contains(err.Error(), c.message) {
			t.Errorf("%s in place of %s gave the error %v", c.to, c.from, err)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(version1)
	f.Add(`{"format":"keel-bounds","version":1,"order_by":[{"kind":"array","fields":[{"kind":"double"}]}],` +
		`"groups":[{"cuts":[[["NaN",null]]]}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		var loaded, again partitioner.Bounds
		if loaded.UnmarshalJSON([]byte(text)) != nil {
			return
		}
		saved, err := json.Marshal(loaded)
		if err != nil || json.Unmarshal(saved, &again) != nil || again.String() != loaded.String() {
			t.Errorf("saved as %s: %v", saved, err)
		}
	})
}
