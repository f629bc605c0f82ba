package aggregate_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"go.uber.org/goleak"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/testing/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type row struct {
	Number *int64
	Name   *string
	Value  *int32
}

// group is a row of the result. A null is spelled as text, so that groups can be compared with ==.
type group struct {
	Key                    string
	Rows, Values, Distinct int
	Sum, Least, Most, Last string
}

const aggregates = `count(*) AS rows, count(value) AS values, count(DISTINCT value) AS distinct,
	nvl(string(sum(value)), '-') AS sum, nvl(string(min(value)), '-') AS least, nvl(string(max(value)), '-') AS most,
	nvl(string(max_by(value, id) FILTER (WHERE value IS NOT NULL)), '-') AS last`

func spell[T any](value *T) string {
	if value == nil {
		return "-"
	}
	return fmt.Sprint(*value)
}

func reference(rows []row, key func(row) string) map[string]group {
	members := map[string][]row{}
	for _, r := range rows {
		members[key(r)] = append(members[key(r)], r)
	}
	groups := map[string]group{}
	for name, rows := range members {
		g := group{Key: name, Rows: len(rows), Sum: "-", Least: "-", Most: "-", Last: "-"}
		var values []int
		sum := 0
		for _, r := range rows {
			if r.Value != nil {
				values, sum = append(values, int(*r.Value)), sum+int(*r.Value)
				g.Sum, g.Last = strconv.Itoa(sum), spell(r.Value)
			}
		}
		slices.Sort(values)
		if len(values) > 0 {
			g.Values, g.Least, g.Most = len(values), strconv.Itoa(values[0]), strconv.Itoa(values[len(values)-1])
			g.Distinct = len(slices.Compact(values))
		}
		groups[name] = g
	}
	return groups
}

func orNull[T any](r *testkit.Random, value T) *T {
	if r.IntN(8) == 0 {
		return nil
	}
	return &value
}

func TestGroupsMatchAPlainReference(t *testing.T) {
	const number, name = "nvl(string(number), '-')", "nvl(name, '-')"
	groupings := []struct {
		by, spelled string
		key         func(row) string
	}{
		{"number", number, func(r row) string { return spell(r.Number) }},
		{"name", name, func(r row) string { return spell(r.Name) }},
		{"name, number", name + " || " + number, func(r row) string { return spell(r.Name) + spell(r.Number) }},
		{"ALL", "''", func(row) string { return "" }},
	}
	for seed := range 60 {
		r := testkit.NewRandom(seed)
		type numbered struct {
			row
			ID int
		}
		rows, keys := make([]row, 1+r.IntN(6000)), testkit.OneOf(r, 1, 10, 500, 100_000)
		input := make([]numbered, len(rows))
		for i := range rows {
			rows[i] = row{
				orNull(r, int64(r.IntN(keys))), orNull(r, fmt.Sprintf("name %d.", r.IntN(keys))),
				orNull(r, r.Int32()>>r.IntN(32)-5),
			}
			input[i] = numbered{rows[i], i}
		}
		engine, err := frame.NewEngine(frame.WithThreads(1+r.IntN(4)),
			frame.WithSetting("keel.test.batchRows", testkit.OneOf(r, "7", "100", "1024")),
			frame.WithSetting("keel.test.forceSpill", strconv.FormatBool(r.IntN(3) == 0)),
			frame.WithSetting("keel.test.collideHashes", strconv.FormatBool(keys <= 10 && r.IntN(2) == 0)),
			frame.WithSetting("spark.sql.adaptive.enabled", strconv.FormatBool(r.IntN(3) > 0)))
		if err == nil {
			err = frame.FromSlice(engine, input).CreateOrReplaceTempView("t")
		}
		if err != nil {
			t.Fatal(err)
		}
		g := groupings[seed%len(groupings)]
		query := "SELECT " + g.spelled + " AS key, " + aggregates + " FROM t GROUP BY " + g.by
		got, err := frame.Collect[group](t.Context(), engine.SQL(query))
		want := reference(rows, g.key)
		if closeErr := engine.Close(); err != nil || closeErr != nil || len(got) != len(want) {
			t.Fatalf("seed %d: got %d groups and the errors %v and %v, want %d groups", seed, len(got), err, closeErr, len(want))
		}
		for _, group := range got {
			if group != want[group.Key] {
				t.Fatalf("seed %d: got %+v, want %+v", seed, group, want[group.Key])
			}
			delete(want, group.Key)
		}
	}
}

// Tables this large are emptied early if keys come in runs, and given up if they do not repeat.
func TestManyGroups(t *testing.T) {
	const groups = 300_000
	engine, err := frame.NewEngine(frame.WithThreads(1))
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	type summary struct{ Groups, Least, Most int64 }
	for _, key := range []string{"id DIV 3", fmt.Sprint("id % ", groups)} {
		query := fmt.Sprintf(`SELECT count(*) groups, min(total - 3 * k) least, max(total - 3 * k) most
			FROM (SELECT k, sum(int(k) + 1) total FROM (SELECT %s k FROM range(%d)) GROUP BY k, string(k))`, key, 3*groups)
		got, err := frame.Collect[summary](t.Context(), engine.SQL(query))
		if want := []summary{{groups, 3, 3}}; err != nil || !slices.Equal(got, want) {
			t.Errorf("by %s: got %v and the error %v, want %v", key, got, err, want)
		}
	}
}
