package querytest

import (
	"os"
	"testing"

	"github.com/keel/keel/frame"
)

// runOnStored runs statements on a copy of a sample warehouse.
func runOnStored(t *testing.T, sample string, cases ...queryCase) {
	t.Helper()
	warehouse := t.TempDir()
	if err := os.CopyFS(warehouse, os.DirFS("../../../testdata/formats/"+sample)); err != nil {
		t.Fatal(err)
	}
	engine := newEngine(t, frame.WithSetting("spark.sql.warehouse.dir", warehouse))
	for _, c := range cases {
		if problem := check(t, engine, c); problem != "" {
			t.Errorf("%s: %s", c.sql, problem)
		}
	}
}

func TestCatalogOfVersion1Opens(t *testing.T) {
	runOnStored(t, "catalog-v1",
		queryCase{sql: "INSERT INTO shop.orders (id, code, region) VALUES (3, 'c', 'north')"},
		queryCase{sql: "SHOW PARTITIONS shop.orders",
			answer: []string{"partition string", "region=east", "region=north", "region=west"}},
		queryCase{sql: "SELECT id, double(total) FROM shop.doubled",
			answer: []string{"id int | ? double", "1 | 20.5", "2 | 8.0", "3 | 3.0"}},
		queryCase{sql: "SELECT DISTINCT length(code) FROM shop.orders", answer: []string{"? int", "3"}})
}

func TestATableOfVersion1IsOverwrittenOnlyAsTheSettingSays(t *testing.T) {
	const key = "spark.sql.sources.partitionOverwriteMode"
	overwrite := queryCase{sql: "INSERT OVERWRITE shop.orders (id, region) VALUES (9, 'east')"}
	refused := queryCase{sql: overwrite.sql, answer: []string{"! UNSUPPORTED_OVERWRITE.TABLE"}}
	for mode, ids := range map[string][]string{"dynamic": {"id int", "2", "9"}, "static": {"id int", "9"}} {
		runOnStored(t, "catalog-v1", refused,
			queryCase{sql: "CREATE TABLE upgrades (a int)"}, refused,
			queryCase{sql: "SET " + key + "=" + mode}, queryCase{sql: "RESET " + key}, refused,
			queryCase{sql: "SET " + key + "=" + mode}, overwrite,
			queryCase{sql: "SELECT id FROM shop.orders", answer: ids})
		runOnStored(t, "catalog-v1",
			queryCase{sql: "ALTER TABLE shop.orders SET SERDEPROPERTIES (partitionOverwriteMode '" + mode + "')"},
			overwrite, queryCase{sql: "SELECT id FROM shop.orders", answer: ids})
	}
}

func TestIgnoredOptionsOfVersion1DoNotCloseATable(t *testing.T) {
	runOnStored(t, "catalog-v1-options",
		queryCase{sql: "SELECT * FROM notes", answer: []string{"id int | note string", "1 | a"}},
		queryCase{sql: "INSERT OVERWRITE days VALUES (2, 'tue')"},
		queryCase{sql: "SELECT * FROM days", answer: []string{"v int | dt string", "1 | mon", "2 | tue"}})
}

func TestViewsOfVersion1KeepFormsThatNewOnesAreRefused(t *testing.T) {
	runOnStored(t, "catalog-v1-views",
		queryCase{sql: "SELECT * FROM days", answer: []string{"day date", "2024-01-01", "2024-01-02"}},
		queryCase{sql: "SELECT * FROM whole_rows", answer: []string{"n bigint", "2"}},
		queryCase{sql: "SELECT * FROM least_value", answer: []string{"v int", "1"}},
		queryCase{sql: "SELECT * FROM running", answer: []string{"id int | m double", "1 | 1.0", "2 | 2.0", "3 | 3.0"}},
		queryCase{sql: "SELECT total(v) AS s FROM numbers", answer: []string{"s bigint", "7"}},
		queryCase{sql: "CREATE VIEW other AS SELECT count(days.*) FROM days",
			answer: []string{"! INVALID_USAGE_OF_STAR_WITH_TABLE_IDENTIFIER_IN_COUNT"}},
		queryCase{sql: "SELECT mode(DISTINCT total(v)) FROM numbers", answer: []string{"! INVALID_WITHIN_GROUP_EXPRESSION"}})
}

func TestCatalogOfVersion2Opens(t *testing.T) {
	runOnStored(t, "catalog-v2",
		queryCase{sql: "INSERT INTO days VALUES (NULL, 'mon')", answer: []string{"! NOT_NULL_ASSERT_VIOLATION"}},
		queryCase{sql: "INSERT OVERWRITE days VALUES (2, 'tue')"},
		queryCase{sql: "SELECT * FROM days", answer: []string{"v int | dt string", "1 | mon", "2 | tue"}})
}
