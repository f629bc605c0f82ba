package querytest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/keel/keel/internal/testing/testkit"
)

func TestIcebergTablesGiveSparksAnswers(t *testing.T) {
	const recorded = "../../../testdata/iceberg/"
	folder, setup := filepath.ToSlash(t.TempDir()), ""
	testkit.Unpack(t, recorded+"tables.tar.xz", folder)
	tables, err := os.ReadDir(folder)
	if err != nil {
		t.Fatal(err)
	}
	for _, table := range tables {
		setup += fmt.Sprintf("CREATE TABLE %s USING iceberg LOCATION '%s/%[1]s';", table.Name(), folder)
	}
	for name, settings := range configurations {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runFile(t, recorded+"queries.txt", settings, name == onCluster, setup)
		})
	}
}
