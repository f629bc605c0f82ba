package formattest

import (
	"path/filepath"
	"testing"
)

func TestLines(t *testing.T) {
	checkReadings(t, "text", []reading{
		{name: "lines", content: "\uFEFFa,b\r\n\n c\rd", want: "SELECT * FROM VALUES 'a,b', '', ' c', 'd' t(value)"},
		{name: "UTF-16", content: "\xFF\xFEa\x00\n\x00\x0A\x4E", want: "SELECT * FROM VALUES 'a', '上' t(value)"},
		{name: "whole", content: "a\nb\n", options: options{"wholeText": "true"}, want: `SELECT 'a\nb\n' value`},
		{name: "two columns", content: "a", options: options{"schema": "a string, b string"}, fails: []string{"one column"}},
	})
	if got := must(written(t, newEngine(t).SQL("VALUES 'a', NULL, 'b'"), "text", nil)); got != "a\n\nb\n" {
		t.Errorf("wrote %q", got)
	}
}

func TestHiveText(t *testing.T) {
	checkReadings(t, "hivetext", []reading{
		{name: "nested", content: "1\x022\x01k\x03a\x04b\x02k\x03c\x02j\x01x\x01\n",
			options: options{"schema": "a array<int>, m map<string,array<string>>, s struct<x:string,y:int>, e array<int>"},
			want: "SELECT array(1, 2) a, map('k', array('a', 'b'), 'j', NULL) m, " +
				"named_struct('x', 'x', 'y', int(NULL)) s, CAST(array() AS array<int>) e"},
		{name: "loose rows", content: "x,\\N\n1\n2,,extra\n",
			options: options{"schema": "a int, b string", "serialization.format": "44"},
			want:    "SELECT * FROM VALUES (NULL, NULL), (1, NULL), (2, '') t(a, b)"},
		{name: "no schema", content: "a", fails: []string{"need a schema"}},
	})
}

func TestHiveTables(t *testing.T) {
	e := newEngine(t)
	folder := filepath.ToSlash(filepath.Dir(save(t, "000000_0", "id|tags\n1|a,b\\|c\n2|none\n")))
	for _, storage := range []string{
		`ROW FORMAT DELIMITED FIELDS TERMINATED BY '|' ESCAPED BY '\\' COLLECTION ITEMS TERMINATED BY ','
			LINES TERMINATED BY '\n' NULL DEFINED AS 'none' STORED AS TEXTFILE`,
		`ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe' WITH SERDEPROPERTIES ('field.delim' = '|',
			'colelction.delim' = ',', 'escape.delim' = '\\', 'serialization.null.format' = 'none')
			STORED AS INPUTFORMAT 'org.apache.hadoop.mapred.TextInputFormat'
			OUTPUTFORMAT 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat'`,
	} {
		storage += " TBLPROPERTIES ('skip.header.line.count' = '1')"
		err := run(t, e, "CREATE OR REPLACE TABLE t (id int, tags array<string>) "+storage+" LOCATION '"+folder+"';"+
			"CREATE OR REPLACE TABLE u "+storage+" AS SELECT * FROM t")
		if err != nil {
			t.Fatal(err)
		}
		requireSame(t, e, e.SQL("SELECT * FROM u"), "SELECT * FROM VALUES (1, array('a', 'b|c')), (2, NULL) t(id, tags)")
	}
	err := run(t, e, `CREATE TABLE plain (s string) STORED AS TEXTFILE; INSERT INTO plain VALUES ('a\001b')`)
	requireError(t, err, "ESCAPED BY")
	requireError(t, run(t, e, `INSERT INTO plain VALUES ('a\nb')`), "line end")
	requireError(t, run(t, e, `CREATE TABLE v (s string) ROW FORMAT DELIMITED STORED AS parquet`), "does not go with")
	requireError(t, run(t, e, `CREATE TABLE v (s string) ROW FORMAT SERDE 'a.RegexSerDe'`), "RegexSerDe")
}

func TestRefusalsNameWhatIsLacking(t *testing.T) {
	e := newEngine(t)
	for path, want := range map[string]string{
		"hdfs://127.0.0.1/data": "hdfs://", "s3://bucket/data": "s3store",
	} {
		_, err := rowsOf(t, e.Read("", nil, path))
		requireError(t, err, "does not support", want)
	}
	_, err := rowsOf(t, e.Read("xml", nil, save(t, "a.xml", "<a/>")))
	requireError(t, err, "does not support", "format xml")
}
