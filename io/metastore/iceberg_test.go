package metastore

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/io/metastore/internal/wire"
)

func TestIcebergTablesAreReadAndNeverChanged(t *testing.T) {
	address := os.Getenv("KEEL_TEST_HIVE4")
	if address == "" && os.Getenv("KEEL_REQUIRE_SERVERS") != "1" {
		t.Skip("KEEL_TEST_HIVE4 is not set: run the tests through .ci/with-servers")
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	m, database, folder := New(address), fmt.Sprint("i", time.Now().UnixNano()), t.TempDir()
	testkit.Unpack(t, "../../testdata/iceberg/tables.tar.xz", folder)
	e, err := frame.NewEngine(frame.WithCatalog(m))
	check(err)
	defer e.Close()
	check(e.Exec(t.Context(), "CREATE DATABASE "+database+"; USE "+database))
	requireRows := func(query, want string) {
		t.Helper()
		var got strings.Builder
		check(e.SQL(query+" ORDER BY id").Print(t.Context(), &got, frame.PrintCSV))
		if got.String() != want {
			t.Errorf("%s: got %q, want %q", query, got.String(), want)
		}
	}
	// Only the pointer counts, and neither the columns nor the location of the entry.
	entryFor := func(table string) wire.Struct {
		files, err := filepath.Glob(folder + "/" + table + "/metadata/*.json")
		check(err)
		parameters := map[string]string{externalKey: "TRUE", "table_type": "ICEBERG", "metadata_location": "file:" + files[0]}
		return byHive("t", folder, parameters, "stale int").With(wire.Struct{tableDatabase: database})
	}
	_, err = m.call(t.Context(), createTable, entryFor("orders"))
	check(err)
	requireRows("SELECT id, note FROM t WHERE amount > 10", "id,note\n2,\n3,late\n")
	requireRows("SELECT id FROM t VERSION AS OF 'audited'", "id\n1\n2\n")
	for _, statement := range []string{
		"INSERT INTO t SELECT * FROM t", "DELETE FROM t", "DROP TABLE t", "ALTER TABLE t RENAME TO other",
		"ALTER TABLE t SET LOCATION '/other'", "ALTER TABLE t SET TBLPROPERTIES ('metadata_location' = '/other')",
		"DROP DATABASE " + database + " CASCADE", "CREATE TABLE other USING iceberg LOCATION '" + folder + "/old'",
	} {
		text := strings.ToLower(fmt.Sprint(e.Exec(t.Context(), statement)))
		if !strings.Contains(text, "keel does not support") || !strings.Contains(text, "iceberg") {
			t.Errorf("%s: got %s", statement, text)
		}
	}
	name := catalog.Name{Database: database, Table: "t"}
	stored, err := m.fetch(t.Context(), name)
	check(err)
	stored[tableParameters] = entryFor("old")[tableParameters]
	check(m.store(t.Context(), alterTable, name, stored))
	requireRows("SELECT id FROM t WHERE kind = 'x'", "id\n1\n4\n6\n")
}
