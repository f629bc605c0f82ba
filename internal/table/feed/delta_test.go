package feed_test

import (
	"testing"

	"github.com/keel/keel/table"
)

func TestDelta(t *testing.T) {
	csv := func(rows string) files { return files{"changes.csv": "id,units,_change_type,_commit_version\n" + rows} }
	tell(t, table.Delta, map[string]story{
		"versions are numbers": {
			batches: []files{csv("1,20,update_postimage,10\n1,10,update_preimage,10\n1,10,update_postimage,9\n2,6,delete,9\n")},
			want:    []string{"{1, 20}"},
		},
		"an update changes the key": {
			batches: []files{csv("1,5,update_preimage,3\n2,5,update_postimage,3\n" +
				"2,6,update_preimage,3\n3,6,update_postimage,3\n")},
			want: []string{"{2, 5}", "{3, 6}"},
		},
		"a version comes in parts": {
			batches: []files{
				csv("1,5,delete,3\n2,60,update_postimage,3\n"), csv("1,50,insert,3\n2,6,update_preimage,3\n"),
				csv("1,5,delete,3\n"),
			},
			want: []string{"{1, 50}", "{2, 60}"},
		},
		"Spark's JSON leaves nulls out": {
			batches: []files{{"part-0.json": `{"id":1,"_change_type":"update_postimage","_commit_version":1}
				{"id":2,"units":7,"_change_type":"update_postimage","_commit_version":1,"_commit_timestamp":"2024-05-01"}`}},
			want: []string{"{1, null}", "{2, 7}"},
		},
		"a column is null in all of Spark's JSON": {
			feed:    table.Feed{DropColumns: true},
			batches: []files{{"part-0.json": `{"id":1,"_change_type":"update_postimage","_commit_version":1}`}},
			want:    []string{"{1, null}", "{2, 6}"},
		},
		"the version is unsigned": {
			batches: []files{{"a.parquet": `SELECT 1 id, 7 units, 'insert' _change_type, decimal(3) _commit_version`}},
			want:    []string{"{1, 7}", "{2, 6}"},
		},
		"a column is renamed": {
			feed: table.Feed{RenameColumns: map[string]string{"units": "amount"}}, batches: []files{csv("1,7,insert,3\n")},
			want: []string{"{1, 7}", "{2, 6}"}, columns: "id bigint, amount int",
		},
		"text has the table's types": {
			table:   "SELECT 1L id, '' units",
			batches: []files{csv("1,2.000,update_postimage,1\n")},
			want:    []string{"{1, 2.000}"},
		},
		"folders give columns, and the table keeps one": {
			table:   `SELECT 1L id, 0L _commit_version`,
			batches: []files{{"_x/ignored": "", "id=2/a.parquet": `SELECT 'insert' _change_type, 4L _commit_version`}},
			want:    []string{"{1, 0}", "{2, 4}"},
		},
		"an unknown change": {batches: []files{csv("1,1,upsert,1\n")}, refusal: `_change_type holds 'upsert'`},
		"a null change":     {batches: []files{csv("1,1,,1\n2,1,insert,1\n")}, refusal: `_change_type holds null`},
		"a null version":    {batches: []files{csv("1,1,insert,\n")}, refusal: `_commit_version holds null`},
		"the files of _change_data": {
			batches: []files{{"cdc.parquet": `SELECT 1L id, 1 units, 'insert' _change_type`}},
			refusal: "no column `_commit_version`",
		},
	})
}

func TestDeltaInAFrame(t *testing.T) {
	engine := newEngine(t)
	target := organize(t, engine, stock)
	changes := engine.SQL(`SELECT 1 id, 5 units, 'delete' _change_type, 1 _commit_version, now() _commit_timestamp`)
	_, err := target.Apply(t.Context(), changes, table.Feed{Format: table.Delta})
	check(t, err)
	requireRows(t, target.Read(), "{2, 6}")
}
