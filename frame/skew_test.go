package frame_test

import (
	"math"
	"slices"
	"testing"

	"github.com/keel/keel/frame"
)

func TestSkewProfilesAKey(t *testing.T) {
	engine, err := frame.NewEngine(frame.WithSetting("keel.test.forceSpill", "true"))
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	// The key 1 has 600 rows, null 200, the key 2 has 100, and 100 more keys have one each.
	df := engine.SQL("SELECT int(CASE WHEN id < 600 THEN 1 WHEN id < 800 THEN NULL WHEN id < 900 THEN 2 ELSE id END) " +
		"AS k FROM range(1000)")
	p, err := df.Skew(t.Context(), "k")
	if err != nil {
		t.Fatal(err)
	}
	if p.Rows != 1000 || p.Nulls != 200 || p.Distinct != 102 || len(p.Top) != 10 {
		t.Fatalf("got %+v", p)
	}
	// In Spark, pmod(hash(1), 200) is 43 and pmod(hash(2), 200) is 174.
	for i, want := range []frame.KeyShare{
		{Key: []string{"1"}, Rows: 600, Share: 0.6, Partition: 43},
		{Key: []string{"2"}, Rows: 100, Share: 0.1, Partition: 174},
	} {
		got := p.Top[i]
		if !slices.Equal(got.Key, want.Key) || got.Rows != want.Rows || got.Share != want.Share ||
			got.Partition != want.Partition {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	if p.Straggler != 43 || p.StragglerRows < 600 || p.MedianRows > 1 {
		t.Errorf("got %+v", p)
	}
	sizes, gaps := append(slices.Repeat([]float64{1}, 100), 600, 100), 0.0
	for _, a := range sizes {
		for _, b := range sizes {
			gaps += math.Abs(a - b)
		}
	}
	if want := gaps / (2 * 102 * 800); math.Abs(p.Gini-want) > 1e-12 {
		t.Errorf("the Gini coefficient is %v, want %v", p.Gini, want)
	}
	if empty, err := df.Limit(0).Skew(t.Context(), "k"); err != nil || empty.Rows != 0 || empty.Gini != 0 {
		t.Errorf("no rows gave %+v and error %v", empty, err)
	}
}
