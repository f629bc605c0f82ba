package metastore

import (
	"path"
	"strings"

	"github.com/keel/keel/internal/io/hive"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/io/catalog"
)

// isName is false for a name that no table or database has, and that the server would take for a pattern, or for one
// in another catalog.
func isName(name string) bool { return name != "" && !strings.ContainsAny(name, "@#*|!. ") }

// toHadoop gives a local path its scheme. The server would otherwise look for it on its own default file system.
func toHadoop(location string) string {
	if mounts.Scheme(location) == "" {
		return "file:" + location
	}
	return location
}

// fromHadoop returns a location as Keel spells it. Hadoop's paths are not escaped, although they look like URLs.
func fromHadoop(location string) string { return mounts.Plain(strings.TrimSuffix(location, "/")) }

func partitionColumns(t *catalog.Table) []catalog.Column {
	return t.Columns[len(t.Columns)-t.PartitionColumns:]
}

// valuesIn returns the values in a partition's key or name. Null is Hive's word for it.
func valuesIn(key string) (values []string) {
	for folder := range strings.SplitSeq(key, "/") {
		_, value, _ := strings.Cut(folder, "=")
		values = append(values, hive.Unescape(value))
	}
	return values
}

// keyOf spells the columns as the table does, as Spark's folders do.
func keyOf(t *catalog.Table, values []string) string {
	var folders []string
	for i, column := range partitionColumns(t)[:min(len(values), t.PartitionColumns)] {
		folders = append(folders, hive.Escape(column.Name)+"="+hive.Escape(values[i]))
	}
	return strings.Join(folders, "/")
}

// nameOf returns what the server calls a partition. Its columns are in lower case, and it escapes less than Keel.
func nameOf(t *catalog.Table, key string) string {
	var folders []string
	for i, value := range valuesIn(key) {
		column := strings.ToLower(partitionColumns(t)[i].Name)
		folders = append(folders, hive.EscapeAsHive(column)+"="+hive.EscapeAsHive(value))
	}
	return strings.Join(folders, "/")
}

// folderOf returns a location without the server that holds it, which the metastore may spell in its own way.
func folderOf(location string) string {
	if _, rest, hasHost := strings.Cut(location, "://"); hasHost {
		_, location, _ = strings.Cut(rest, "/")
	} else if scheme := mounts.Scheme(location); scheme != "" {
		location = location[len(scheme)+1:]
	}
	return path.Clean("/" + location)
}
