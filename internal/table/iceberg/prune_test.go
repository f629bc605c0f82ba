package iceberg_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"regexp"
	"testing"

	"github.com/keel/keel/frame"
)

var scanRule = regexp.MustCompile(`(\d+) of \d+ manifests? leave (\d+) file`)

// requirePruning takes the numbers of manifests and of files that a query reads, as in "1 2".
func requirePruning(t *testing.T, e *frame.Engine, query, want string) {
	t.Helper()
	text := must(e.SQL(query).ExplainAnalyze(t.Context()))
	if found := scanRule.FindStringSubmatch(text); found == nil || found[1]+" "+found[2] != want {
		t.Errorf("%s: want %s in\n%s", query, want, text)
	}
}

func TestEachTransformPrunes(t *testing.T) {
	// The table has no bounds, and a file for each row. One manifest has the rows 1 and 2, and another 3 to 6.
	e := sparksTables(t)
	const fourth = "TIMESTAMP '2023-12-31 23:59:59.999999'"
	for filter, id := range map[string]int{
		"y = DATE '1960-01-01'": 1, "y = DATE '2023-12-31'": 4, "y >= DATE '2024-01-01'": 5, "y IS NULL": 6,
		"m = " + fourth: 4, "m > " + fourth: 5, "m = TIMESTAMP '1969-12-31 23:59:59.999999'": 2,
		"md = DATE '2000-02-29'": 3, "md < DATE '1969-11-01'": 1,
		"d = TIMESTAMP_NTZ '2000-02-29'": 3, "dd = DATE '2023-12-31'": 4, "dd = DATE '1969-12-31'": 2,
		"h = " + fourth: 4, "h > " + fourth: 5, "h <= TIMESTAMP '1960-01-01'": 1,
		"ti = -1": 2, "ti = 19": 4, "tl > 19": 5, "tl < -10": 1, "td = -0.25": 2, "td = 4.75": 4,
		"ts = 'я語😀'": 4, "ts LIKE 'bc/%'": 2, "tb < x'62'": 1,
		"i = 'def'": 3, "id2 = -0.1": 2, "iday = DATE '2024-01-01'": 5, "it = " + fourth: 4, "iflag IS NULL": 6,
	} {
		query := "SELECT id FROM iceberg.transforms WHERE " + filter
		requireRows(t, e.SQL(query), fmt.Sprint(id))
		requirePruning(t, e, query, "1 1")
	}
	// Spark has put each row in its bucket, so a wrong hash loses it.
	for _, column := range []string{"bi", "bs", "bd", "bday", "bt", "bb"} {
		for id := 1; id <= 5; id++ {
			query := fmt.Sprintf("SELECT cast(%s AS string), typeof(%[1]s) FROM iceberg.transforms WHERE id = %d", column, id)
			value := must(frame.Collect[[]any](t.Context(), e.SQL(query)))[0]
			query = fmt.Sprintf("SELECT id FROM iceberg.transforms WHERE %s = cast('%s' AS %s)", column, value[0], value[1])
			requireRows(t, e.SQL(query), fmt.Sprint(id))
			if text := must(e.SQL(query).ExplainAnalyze(t.Context())); scanRule.FindStringSubmatch(text)[2] != "1" {
				t.Errorf("%s reads more than its file:\n%s", query, text)
			}
		}
	}
}

func TestBoundsPruneAlsoAfterAPromotion(t *testing.T) {
	// Parquet has a file for each of the ids 1, 2 and 5000000000, and ORC one for 3 and 4. Avro's has no bounds.
	e := sparksTables(t)
	for filter, want := range map[string]string{
		"id = 3": "4 2", "id > 6": "4 2", "f < 1": "4 2", "price > 200": "4 1", "c = 'a1'": "4 3", "s.y > 10": "4 2",
	} {
		requirePruning(t, e, "SELECT * FROM iceberg.evolved WHERE "+filter, want)
	}
}

func TestPruningKeepsTheRowsThatSparkLoses(t *testing.T) {
	e := sparksTables(t)
	requireRows(t, e.SQL("SELECT id FROM iceberg.transforms WHERE idouble > 3"), "1", "5") // NaN is the greatest
	requireRows(t, e.SQL("SELECT id FROM iceberg.evolved WHERE s.y IS NULL"), "2", "4", "6")
	requireRows(t, e.SQL("SELECT id FROM iceberg.uuids WHERE u = 'f79c3e09-677c-4bbd-a479-3f349cb785e7'"), "1", "4", "5")
	requireRows(t, e.SQL("SELECT id FROM iceberg.uuids WHERE u < '2'"), "2", "6")
}

func TestWhatIsPrunedIsNotOpened(t *testing.T) {
	b := newBuilder(t)
	rows := []row{{Key: new(int64(5)), Part: new("a")}}
	kept, other := withKeyBounds(fileOf(b, dataRows, new("a"), rows), rows), fileOf(b, dataRows, new("b"), rows)
	other["upper_bounds"] = []object{{"key": 1, "value": binary.LittleEndian.AppendUint32(nil, 4)}}
	b.addManifest(1, 1, added(kept), added(other))
	check(t, os.Remove(other["file_path"].(string)))
	e := newEngine(t)
	table := e.IcebergTable(b.finish(nil)).Read()
	for _, filter := range []string{"key = 5", "part = 'a'", "upper(part) = 'A'"} {
		requireRows(t, table.Filter(e.Expr(filter)).Select("key"), "5")
	}
	requireRefusal(t, table, "FILE_NOT_EXIST", other["file_path"].(string))

	// The values of a transform that Keel does not know rule nothing out.
	table = e.IcebergTable(b.finish(object{"partition-specs": []object{specOf(1, "zorder")}})).Read()
	requireRefusal(t, table.Filter(e.Expr("part = 'a'")), "FILE_NOT_EXIST")
}
