package feed_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/table"
)

const (
	load, first, second = "LOAD00000001", "20240501-100000000", "20240501-110000000"
	stamp               = "2024-05-01 10:00:00.000000"
	people              = `SELECT 1L id, 'Ann' name`
)

func TestDMS(t *testing.T) {
	one := func(name, content string) []files { return []files{{name: content}} }
	tell(t, table.DMS, map[string]story{
		"folders of dates in any order": {
			batches: []files{{
				"part1/LOAD0000000A.csv":                "1,10\n",
				"SEGMENT2_LOAD00000001.csv":             "3,30\n",
				"30/04/2024/20240430-235959999.csv":     "U,1,11\nU,3,31\n",
				"01/05/2024/20240501-000000000.csv":     "U,1,12\n",
				"2024_05_02/20240502-0000000000.csv.gz": "D,2,6\n",
			}},
			want: []string{"{1, 12}", "{3, 31}"},
		},
		"files come late and again": {
			batches: []files{
				{second + ".csv": "U,1,12\nD,2,\n"},
				{first + ".csv": "U,2,1\nU,2,2\nU,1,10\nU,1,11\n", load + ".csv": "1,0\n2,0\n3,0\n"},
				{second + ".csv": "U,1,12\nD,2,\n"},
			},
			want: []string{"{1, 12}", "{3, 0}"},
		},
		"the dialect": {
			table: people,
			batches: one(first+".csv",
				"I,2, spaced\nI,3,\"a \"\"b\"\",\nc\"\nI,4,NULL\nI,5,\nI,6,\"NULL\"\nI,7,\"back\\\"\nI,8,Total\n"),
			want: []string{"{1, Ann}", "{2,  spaced}", "{3, a \"b\",\nc}", "{4, null}", "{5, null}", "{6, NULL}", `{7, back\}`,
				"{8, Total}"},
		},
		"another null and separator": {
			table: people, options: map[string]string{"nullValue": `\N`},
			batches: one(first+".csv", "U|1|\\N\nI|2|NULL\n"),
			want:    []string{"{1, null}", "{2, NULL}"},
		},
		"an op in the full load, and times": {
			batches: []files{{
				load + ".csv":      "I," + stamp + ",3,30\n",
				"LOAD00000002.csv": stamp + ",4,40\n",
				first + ".csv":     "U," + stamp + ",3,31\n",
			}},
			want: []string{"{1, 5}", "{2, 6}", "{3, 31}", "{4, 40}"},
		},
		"inserts only": {batches: one(first+".csv", "3,30\n"), want: []string{"{1, 5}", "{2, 6}", "{3, 30}"}},
		"headers, with DMS's own columns": {
			batches: []files{{
				load + ".csv":   "at,units,id\n" + stamp + ",30,3\n",
				first + ".csv":  "Op,at,units,id,AR_H_CHANGE_SEQ\nU," + stamp + ",11,1,20240501100000000000000000000000001\n",
				second + ".csv": "Op,at,units,id\n",
			}},
			want: []string{"{1, 11}", "{2, 6}", "{3, 30}"},
		},
		"a time in Parquet, and a column op in CSV": {
			table: `SELECT 1L id, 'a' op`,
			batches: []files{{
				load + ".parquet": `SELECT '` + stamp + `' at, 2 id, 'b' op`,
				first + ".csv":    "Op,id,op\nU,1,c\n",
			}},
			want: []string{"{1, c}", "{2, b}"},
		},
		"the table keeps the time": {
			table:   `SELECT 1L id, '' at`,
			batches: one(first+".parquet", `SELECT 'U' Op, '`+stamp+`' at, 1 id`),
			want:    []string{"{1, " + stamp + "}"},
		},
		"a column is added": {
			feed: table.Feed{AddColumns: true},
			batches: []files{{
				load + ".csv":  "id,units\n3,30\n",
				first + ".csv": "Op,id,units,day\nU,1,11,2024-05-01\n",
			}},
			want:    []string{"{1, 11, 2024-05-01}", "{2, 6, null}", "{3, 30, null}"},
			columns: "id bigint, units int, day date",
		},
		"a file lacks a column that has values": {
			batches: one(first+".parquet", `SELECT 'U' Op, 1 id`), refusal: "OMITTED_COLUMN.*`units`",
		},
		"a file lacks a column that stays": {
			feed: table.Feed{Partial: true},
			batches: []files{{
				first + ".parquet":  `SELECT * FROM VALUES ('U', 1), ('I', 3) t(Op, id)`,
				second + ".parquet": `SELECT 'U' Op, 2 id, 7 units`,
			}},
			want: []string{"{1, 5}", "{2, 7}", "{3, null}"},
		},
		"the option schema gives the order": {
			table: `SELECT 1L id, 'a' shop, 'Ann' name`, partitionBy: []string{"shop"},
			options: map[string]string{"schema": "id bigint, shop string, name string"},
			batches: one(first+".csv", "U,1,b,Anna\n"),
			want:    []string{"{1, Anna, b}"},
		},
		"a column is renamed between two files": {
			feed:    table.Feed{RenameColumns: map[string]string{"units": "amount"}},
			batches: []files{{first + ".csv": "Op,id,units\nU,1,7\n", second + ".parquet": `SELECT 'U' Op, 2 id, 8 amount`}},
			want:    []string{"{1, 7}", "{2, 8}"}, columns: "id bigint, amount int",
		},
		"a column is widened": {
			feed: table.Feed{WidenColumns: true}, batches: one(first+".csv", "U,1,5000000000\n"),
			want: []string{"{1, 5000000000}", "{2, 6}"}, columns: "id bigint, units bigint",
		},
		"partition columns come last": {
			table: `SELECT 1L id, 'a' shop, 'Ann' name`, partitionBy: []string{"shop"},
			batches: one(first+".csv", "U,1,b,Anna\n"), refusal: `partition columns \(shop\).*option schema`,
		},
		"no files with rows": {batches: one(load+".csv", ""), want: []string{"{1, 5}", "{2, 6}"}},

		"too few values":       {batches: one(first+".csv", "U,1\n"), refusal: `1 value for the 2 columns.*option schema`},
		"too many values":      {batches: one(load+".csv", "1,2,3\n"), refusal: `LOAD00000001.csv.*3 values`},
		"a later row is wider": {batches: one(first+".csv", "U,1,2\nU,2,3,4\n"), refusal: first},
		"a value is rounded":   {batches: one(first+".csv", "U,1,2.5\n"), refusal: `2\.5`},
		"an unknown op":        {batches: one(first+".csv", "U,1,2\nX,2,3\n"), refusal: first + `.csv has the op 'X'`},
		"a delete in a load":   {batches: one(load+".csv", "Op,id,units\nD,1,2\n"), refusal: `only I`},
		"no op":                {batches: one(first+".parquet", stock), refusal: `not Op`},
		"no key":               {batches: one(first+".parquet", `SELECT 'U' Op, 1 units`), refusal: "no column `id`"},
		"another name":         {batches: one("changes.csv", "U,1,2\n"), refusal: `changes.csv is not named`},
		"transactions": {
			batches: one("CDC_TXN-20201117153046033.csv", "I,t,s,1,2\n"), refusal: `PreserveTransactions`,
		},
		"a first column of text that the table lacks": {
			batches: one(first+".csv", "Op,code,id,units\nU,x,1,2\n"), refusal: "no column `code`",
		},
		"a time that may be the source's": {
			table: `SELECT now() at, 1L id`, batches: one(load+".csv", stamp+",1,2\n"), refusal: `option schema`,
		},
		"one time twice": {
			batches: []files{{"01/" + first + ".csv": "U,1,2\n", "02/" + first + ".csv": "U,1,3\n"}}, refusal: `same time`,
		},
		"two tables": {
			batches: []files{{"a/" + first + ".csv": "U,1,2\n", "b/" + second + ".csv": "U,1,3\n"}}, refusal: `different tables`,
		},
		"the load of another table": {
			batches: []files{{"a/" + first + ".csv": "U,1,2\n", "a/" + load + ".csv": "1,1\n", "b/" + load + ".csv": "3,3\n"}},
			refusal: `different tables`,
		},
	})
}

func TestNewFilesOfEachTool(t *testing.T) {
	const header = "units,_change_type,_commit_version\n"
	for format, arrivals := range map[table.FeedFormat][2][2]string{
		table.DMS:      {{"2024/05/01/" + second + ".csv", "U,1,12\n"}, {"2024/05/01/" + first + ".csv", "U,1,11\n"}},
		table.Debezium: {{"hour=2/a", set("u", lsn(2), 1, 12)}, {"hour=x/deep/a", set("u", lsn(1), 1, 11)}},
		table.Delta:    {{"id=1/b.csv", header + "12,insert,2\n"}, {"id=1/a.csv", header + "11,insert,1\n"}},
	} {
		engine, folder := newEngine(t), t.TempDir()
		target := organize(t, engine, stock)
		for skipped, file := range arrivals {
			check(t, os.CopyFS(folder, os.DirFS(files{file[0]: file[1]}.write(t, engine))))
			result, err := target.Apply(t.Context(), engine.Read("", nil, folder), table.Feed{Format: format, NewFiles: true})
			check(t, err)
			if result.FilesTaken != 1 || result.Skipped != int64(skipped) {
				t.Errorf("%s: %s gave %+v", format, file[0], result)
			}
			requireRows(t, target.Read(), "{1, 12}", "{2, 6}")
		}
	}
}

func TestDMSLoadsItsSourceAgain(t *testing.T) {
	engine, ctx := newEngine(t), t.Context()
	path := filepath.ToSlash(t.TempDir())
	folder := filepath.ToSlash(files{load + ".csv": "1,5\n2,6\n", first + ".csv": "U,1,7\n"}.write(t, engine))
	_, err := engine.SQL(stock).Organize(ctx, path, table.Layout{Key: []string{"id"}})
	check(t, err)
	apply := fmt.Sprintf("APPLY CHANGES INTO '%s' FROM '%s' OPTIONS (feed 'dms', newFiles true)", path, folder)
	check(t, engine.Exec(ctx, apply))
	check(t, os.WriteFile(filepath.Join(folder, load+".csv"), []byte("1,80\n3,90\n"), 0o666))
	if err := engine.Exec(ctx, apply); err == nil || !strings.Contains(err.Error(), "TRUNCATE") {
		t.Fatalf("got the error %v", err)
	}
	check(t, os.Remove(filepath.Join(folder, first+".csv")))
	check(t, engine.Exec(ctx, "TRUNCATE TABLE parquet.`"+path+"`"))
	check(t, engine.Exec(ctx, apply))
	requireRows(t, engine.OrganizedTable(path).Read(), "{1, 80}", "{3, 90}")
}

// The files are large enough to be cut into pieces, or have many row groups.
func TestDMSCountsTheRowsOfLargeFiles(t *testing.T) {
	const rows, keys = 300_000, 3
	var text strings.Builder
	for row := range rows {
		fmt.Fprintf(&text, "U,%d,%d\n", row%keys, row)
	}
	for name, content := range map[string]string{
		first + ".csv":     text.String(),
		first + ".parquet": fmt.Sprintf(`SELECT 'U' Op, id %% %d id, int(id) units FROM range(0, %d, 1, 1)`, keys, rows),
	} {
		s := story{batches: []files{{name: content}}, feed: table.Feed{Format: table.DMS},
			want: []string{"{0, 299997}", "{1, 299998}", "{2, 299999}"}}
		s.run(t, frame.WithThreads(4))
	}
}
