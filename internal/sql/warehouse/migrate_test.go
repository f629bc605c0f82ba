package warehouse

import (
	"maps"
	"slices"
	"testing"

	"github.com/keel/keel/io/catalog"
)

func TestAManagedTableOfVersion1KeepsTheOptionsThatItsFormatRead(t *testing.T) {
	for format, want := range map[string][]string{
		"csv":      {"compression", "linesep", "sep"},
		"hivetext": {"compression", "field.delim"},
		"text":     {"compression"},
		"json":     {"compression"},
	} {
		options := map[string]string{"compression": "gzip", "field.delim": ";", "linesep": "\r\n", "sep": "|"}
		table := table{Table: catalog.Table{Format: format, Options: options}}
		table.upgrade()
		if got := slices.Sorted(maps.Keys(table.Options)); !slices.Equal(got, want) {
			t.Errorf("%s has the options %v, want %v", format, got, want)
		}
		if len(table.Options)+len(table.Properties) != 4 {
			t.Errorf("%s lost an option: %v and %v are left", format, table.Options, table.Properties)
		}
	}
}
