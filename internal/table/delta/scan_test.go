package delta_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/internal/testing/exectest"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/types"
)

func logOf(t testing.TB, path string) deltalog.Log {
	config := settings.Default()
	config.Threads, config.MemoryLimit = 2, 1<<30
	return deltalog.Log{Dir: folderops.At(exectest.Start(t, config), storage.Local{}, path)}
}

func TestTheLogSkipsFiles(t *testing.T) {
	engine := start(t)
	for _, c := range [][3]string{
		{"deletion_vectors", "p = 1", "1 of 2"},
		{"deletion_vectors", "id = 15", "1 of 2"},
		{"deletion_vectors", "id IS NULL", "0 of 2"},
		{"mapped_by_id", "s.z = 10", "1 of 3"},
		{"mapped_by_name", "part = 0 OR id = 10", "2 of 3"},
		{"type_widening", "i = 1", "1 of 2"},
		{"v2_checkpoint", "id = 7", "1 of 5"},
		{"v2_checkpoint", "v >= 'v8' AND p + 1 = 1", "1 of 5"},
	} {
		query := engine.SQL(about(sparkTable(t, c[0]), "SELECT * FROM {t} WHERE "+c[1]))
		if plan := must(query.ExplainAnalyze(t.Context()))(t); !strings.Contains(plan, "the log leaves "+c[2]) {
			t.Errorf("%s in %s should leave %s files:\n%s", c[1], c[0], c[2], plan)
		}
	}
}

// Spark logs the float 0.1 as "0.1", which is less than its value as a double.
func TestAWidenedFloatIsNotSkipped(t *testing.T) {
	requireText(t, start(t), about(sparkTable(t, "type_widening"), "SELECT p FROM {t} WHERE f > 0.1D"), "{1}")
}

func TestFileNames(t *testing.T) {
	sql := "SELECT DISTINCT regexp_extract(input_file_name(), '^file:.*/(p=.)/part', 1) FROM {t}"
	requireText(t, start(t), about(sparkTable(t, "deletion_vectors"), sql), "{p=0}", "{p=1}")
}

func TestALostDeletionVectorFailsTheQuery(t *testing.T) {
	path := sparkTable(t, "deletion_vectors")
	for _, name := range must(filepath.Glob(path + "/deletion_vector_*"))(t) {
		must(0, os.Remove(name))(t)
	}
	_, err := textRows(t, start(t), about(path, "SELECT count(*) FROM {t}"))
	requireRefusal(t, err, "DELTA_DELETION_VECTOR_DAMAGED")
}

// BenchmarkPlanning plans a query that finds no row in a table of 100,000 files with ten columns.
func BenchmarkPlanning(b *testing.B) {
	const files, commits = 100_000, 10
	columns := types.Schema{{Name: "day", Type: types.Int}}
	for i := range 9 {
		columns = append(columns, types.Field{Name: fmt.Sprint("c", i), Type: []types.Type{types.Long, types.String}[i%2]})
	}
	path := filepath.ToSlash(b.TempDir())
	log := logOf(b, path)
	definition := must(deltalog.Define(deltalog.Spec{Columns: columns, Partitions: []string{"day"}}))(b)
	for commit := range commits {
		change := deltalog.Transaction{Base: must(log.Latest())(b), Definition: definition}
		for n := commit; n < files; n += commits {
			var leaves []deltalog.LeafStats
			bound := types.Value{Valid: true, Low: int64(2 * n), Text: fmt.Sprint("value ", n)}
			for _, column := range columns[1:] {
				leaves = append(leaves, deltalog.LeafStats{Path: []string{column.Name}, Min: bound, Max: bound})
			}
			day := fmt.Sprint(n / 100)
			change.Adds = append(change.Adds, &deltalog.File{
				Path: fmt.Sprintf("day=%s/part-%036d.snappy.parquet", day, n), Size: 1 << 20,
				PartitionValues: deltalog.PartitionValues{"day": day}, Stats: definition.EncodeStats(1000, leaves),
			})
		}
		must(change.Commit())(b)
	}
	engine := must(frame.NewEngine())(b)
	defer engine.Close()
	plan := func(b *testing.B) {
		for b.Loop() {
			requireText(b, engine, about(path, "SELECT * FROM {t} WHERE c0 = 77777"))
		}
	}
	b.Run("commits", plan)
	must(0, must(log.Latest())(b).WriteCheckpoint())(b)
	b.Run("checkpoint", plan)
}
