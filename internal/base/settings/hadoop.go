package settings

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// HadoopPrefix starts a key that sets one of Hadoop's properties.
const HadoopPrefix = "spark.hadoop."

// DefaultFSKey names the file system on which bare paths lie.
const DefaultFSKey = HadoopPrefix + "fs.defaultFS"

// hadoopFamilies start the properties that Keel's clients read. Any other, such as fs.s3a.endpoint, stays unknown, so
// that its user is warned.
var hadoopFamilies = []string{"dfs.", "hadoop.", "ipc.", "fs.permissions.", "hive.", "metastore."}

// hadoopProperty returns the property that a key sets. Unlike other keys it keeps its case, as it does in Hadoop.
func hadoopProperty(key string) (name string, ok bool) {
	key = strings.TrimSpace(key)
	if !strings.HasPrefix(strings.ToLower(key), HadoopPrefix) {
		return "", false
	}
	name = key[len(HadoopPrefix):]
	return name, slices.ContainsFunc(hadoopFamilies, func(family string) bool { return strings.HasPrefix(name, family) })
}

// withProperty leaves the map as it is for the copies that share it. An empty value takes the property back.
func withProperty(properties map[string]string, name, value string) map[string]string {
	changed := map[string]string{}
	maps.Copy(changed, properties)
	changed[name] = value
	if value == "" {
		delete(changed, name)
	}
	return changed
}

type contextKey struct{}

// Within returns a context that carries a job's settings to its stores and catalogs.
func (s *Settings) Within(ctx context.Context) context.Context {
	return context.WithValue(ctx, contextKey{}, s)
}

// Of returns the settings of the job that a context belongs to, which must not be changed. Outside a job they are zero.
func Of(ctx context.Context) *Settings {
	if s, ok := ctx.Value(contextKey{}).(*Settings); ok {
		return s
	}
	return &Settings{}
}
