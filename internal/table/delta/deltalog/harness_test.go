package deltalog

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/internal/testing/exectest"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/types"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func requireClass(t testing.TB, err error, class string, words ...string) {
	t.Helper()
	if !fault.HasClass(err, class) ||
		slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(err.Error(), word) }) {
		t.Fatalf("got the error %v, want %s with %q", err, class, words)
	}
}

func requireEqual[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got  %v\nwant %v", got, want)
	}
}

func newLog(t testing.TB) Log {
	config := settings.Default()
	config.Threads, config.MemoryLimit = 2, 256<<20
	return Log{folderops.At(exectest.Start(t, config), storage.Local{}, filepath.ToSlash(t.TempDir()))}
}

var plainColumns = types.Schema{field("id", types.Long), field("v", types.String), field("p", types.String)}

func properties(pairs ...string) map[string]string {
	all := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		all[pair[0]] = pair[1]
	}
	return all
}

// newTable makes version 0, partitioned by p, with the files a and b.
func newTable(t testing.TB, pairs ...string) Log {
	log := newLog(t)
	d := must(Define(Spec{Columns: plainColumns, Partitions: []string{"p"}, Properties: properties(pairs...)}))(t)
	commit(t, log, Transaction{Definition: d, Adds: files("a", "b")})
	return log
}

// files gives each file the first letter of its name as its partition.
func files(names ...string) []*File {
	return list.Map(names, func(name string) *File {
		return &File{Path: name, PartitionValues: PartitionValues{"p": name[:1]}, Size: 1, ModificationTime: 1}
	})
}

func commit(t testing.TB, log Log, change Transaction) int64 {
	t.Helper()
	change.Base = must(log.Latest())(t)
	return must(change.Commit())(t)
}

func spell(files []*File) string {
	return strings.Join(list.Map(files, func(f *File) string { return f.Path + f.Key().Vector }), " ")
}

func requireFiles(t testing.TB, log Log, want string) {
	t.Helper()
	requireEqual(t, spell(must(must(log.Latest())(t).Files())(t)), want)
}

func put(t testing.TB, log Log, name string, lines ...string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(log.Dir.Path(name)), 0o777))
	check(t, os.WriteFile(log.Dir.Path(name), []byte(strings.Join(lines, "\n")), 0o666))
}

func checkpointName(version int64, ending string) string {
	return fmt.Sprintf("%s/%020d.checkpoint.%s", LogFolder, version, ending)
}

const (
	protocolLine = `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}`
	metadataLine = `{"metaData":{"id":"x","format":{"provider":"parquet"},"schemaString":"{\"type\":\"struct\",` +
		`\"fields\":[{\"name\":\"id\",\"type\":\"long\",\"nullable\":true,\"metadata\":{}}]}"}}`
)

// line spells an add or a remove. A vector may follow the path after a space.
func line(kind, file string) string {
	path, vector, _ := strings.Cut(file, " ")
	if vector != "" {
		vector = fmt.Sprintf(`,"deletionVector":{"storageType":"i","pathOrInlineDv":%q}`, vector)
	}
	return fmt.Sprintf(`{%q:{"path":%q,"size":1,"dataChange":true,"deletionTimestamp":9000000000000%s}}`,
		kind, path, vector)
}
