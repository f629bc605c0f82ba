package metastore

import (
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/io/catalog"
)

const icebergFormat = "iceberg"

// icebergMetadata returns the current metadata file of a table of Iceberg's Hive catalog, and "" for any other.
func icebergMetadata(parameters map[string]string) string {
	if !strings.EqualFold(parameters["table_type"], icebergFormat) {
		return ""
	}
	return fromHadoop(parameters["metadata_location"])
}

// checkAlterable refuses an Iceberg table, whose entry changes only with its metadata, and under its writers' lock.
func checkAlterable(t *catalog.Table) error {
	if t.Format == icebergFormat {
		return fault.Unsupported("changing %s, which is an Iceberg table", t.Name)
	}
	return nil
}
