package deltalog

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/keel/keel/types"
)

func boundsOf(leaf Leaf, stats string) Bounds {
	var s Stats
	s.Parse(&File{Stats: stats})
	return s.Bounds(leaf)
}

func isAtMost(t types.Type, a, b types.Value) bool {
	switch {
	case !a.Valid || !b.Valid:
		return true
	case t.Kind == types.KindString:
		return a.Text <= b.Text
	case t.IsFloating():
		return a.Float() <= b.Float()
	}
	return digitsOf(a).Compare(digitsOf(b)) <= 0
}

// Each case has what some writer logs for a file of one value, and a value that the bounds must still rule out.
func TestBoundsHoldWhatWritersRounded(t *testing.T) {
	text, number, float := types.TextValue, types.IntValue, types.FloatValue
	for _, c := range []struct {
		leaf           Leaf
		low, high      string
		held, ruledOut types.Value
	}{
		{Leaf{Type: types.Long}, "9007199254740993", "9007199254740993", number(1<<53 + 1), number(1 << 53)},
		{Leaf{Type: types.String}, `"ab"`, `"ab"`, text("ab\U0010FFFF"), text("ac")},
		{Leaf{Type: types.String}, `"ab"`, `"ab\uFFFD"`, text("ab😀"), text("ad")},
		{Leaf{Type: types.String}, `"ab\uFFFD"`, `"ab\uFFFD"`, text("ab\x80"), text("aa")},
		{Leaf{Type: types.Timestamp}, `"1970-01-01T00:00:01.000Z"`, `"1970-01-01T00:00:01.000Z"`,
			number(1000999), number(1001000)},
		{Leaf{Type: types.Timestamp}, `"1970-01-01T00:00:00.000-00:44"`, `"1970-01-01T00:00:00.000-00:44"`,
			number(2670e6), number(3000e6)},
		{Leaf{Type: types.TimestampNTZ}, `"1970-01-02"`, `"1970-01-02"`, number(microsPerDay), number(microsPerDay - 1)},
		{Leaf{Type: types.Decimal(22, 2)}, "1e16", "1e16", number(1e18 + 60), number(2e18)},
		{Leaf{Type: types.Decimal(9, 2)}, "19.99", "19.990000000000002", number(1999), number(2000)},
		{Leaf{Type: types.Double, wasFloat: true}, "0.1", "0.1", float(float64(float32(0.1))), float(0.11)},
		{Leaf{Type: types.Float}, "0.1", "0.10000000149011612", float(float64(float32(0.1))), float(0.11)},
		{Leaf{Type: types.Double}, "1.5", `"NaN"`, float(math.Inf(1)), float(1)},
		{Leaf{Type: types.Int}, "1", `{"a":1}`, number(5), number(0)},
	} {
		c.leaf.path = []string{"s", "x"}
		b := boundsOf(c.leaf, fmt.Sprintf(`{"minValues":{"s":{"x":%s}},"maxValues":{"x":0,"s":{"x":%s}}}`, c.low, c.high))
		holds := func(v types.Value) bool { return isAtMost(c.leaf.Type, b.Min, v) && isAtMost(c.leaf.Type, v, b.Max) }
		if !holds(c.held) || holds(c.ruledOut) {
			t.Errorf("%s from %s to %s has the bounds %+v", c.leaf.Type, c.low, c.high, b)
		}
	}
}

func TestNullCounts(t *testing.T) {
	for stats, want := range map[string][2]bool{
		`{"numRecords":2,"nullCount":{"x":0}}`: {true, false}, `{"nullCount":{"x":2},"numRecords":2}`: {false, true},
		`{"numRecords":2,"nullCount":{"x":1}}`: {}, `{"nullCount":{"x":2}}`: {}, `{"nullCount":{"x":0}`: {}, ``: {},
	} {
		if b := boundsOf(Leaf{Type: types.Int, path: []string{"x"}}, stats); [2]bool{b.NoNulls, b.OnlyNulls} != want {
			t.Errorf("%s gives %+v", stats, b)
		}
	}
}

func TestEncodeStats(t *testing.T) {
	columns := types.Schema{
		field("p", types.Int), field("s", types.Struct(field("at", types.Timestamp), field("b", types.Binary))),
		field("v", types.String), field("f", types.Double), field("m", types.Decimal(5, 2)),
	}
	leaves := []LeafStats{
		{Path: []string{"s", "at"}, Min: types.IntValue(-1), Max: types.IntValue(1), Nulls: 1},
		{Path: []string{"s", "b"}, Min: types.TextValue("a"), Max: types.TextValue("b"), Nulls: 2},
		{Path: []string{"v"}, Min: types.TextValue("a\xffb"), Max: types.TextValue(strings.Repeat("é", 40)), Nulls: -1},
		{Path: []string{"f"}, Min: types.FloatValue(1), Max: types.FloatValue(math.Inf(1)), NoNaN: true},
		{Path: []string{"m"}, Min: types.IntValue(-5), Max: types.IntValue(100)},
	}
	const early, late = `"s":{"at":"1969-12-31T23:59:59.999Z"}`, `"s":{"at":"1970-01-01T00:00:00.001Z"}`
	for want, pairs := range map[string][]string{
		`{"numRecords":3,"minValues":{` + early + `,"v":"a","f":1.0,"m":-0.05},"maxValues":{` + late + `,"v":"` +
			strings.Repeat("é", 31) + `ê","f":"Infinity","m":1.00},"nullCount":{"s":{"at":1,"b":2},"f":0,"m":0}}`: nil,
		`{"numRecords":3,"minValues":{` + early + `},"maxValues":{` + late + `},"nullCount":{"s":{"at":1}}}`: {
			indexedColumnsKey, "1"},
		`{"numRecords":3,"nullCount":{"s":{"b":2}}}`: {indexedColumnsKey, "1", statsColumnsKey, "`s`.B"},
		`{"numRecords":3}`:                           {indexedColumnsKey, "0"},
	} {
		d := must(Define(Spec{Columns: columns, Partitions: []string{"p"}, Properties: properties(pairs...)}))(t)
		requireEqual(t, d.EncodeStats(3, leaves), want)
	}
	d := must(Define(Spec{Columns: columns[3:]}))(t)
	leaves[3].NoNaN = false
	requireEqual(t, d.EncodeStats(3, leaves), `{"numRecords":3,"nullCount":{"f":0,"m":0}}`)
	leaves[3].Nulls = 3
	requireEqual(t, d.EncodeStats(3, leaves),
		`{"numRecords":3,"minValues":{"m":-0.05},"maxValues":{"m":1.00},"nullCount":{"f":3,"m":0}}`)
}

func TestCutStringsStillBound(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"a", "\x7f", "\uD7FF", "\uFFFC", "\uFFFD", "\U0010FFFF", "\x80"}
	for range 2000 {
		parts := []string{strings.Repeat(pieces[random.IntN(len(pieces))], 28)}
		for range random.IntN(8) {
			parts = append(parts, pieces[random.IntN(len(pieces))])
		}
		text := strings.Join(parts, "")
		low, high := textPrefix(text), raisedPrefix(text)
		if low > text || high.Valid && high.Text < text || !utf8.ValidString(low+high.Text) {
			t.Fatalf("%q has the bounds %q and %q", text, low, high.Text)
		}
	}
}
