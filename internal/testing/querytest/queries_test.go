package querytest

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/types"
)

func TestMain(m *testing.M) {
	cluster.Serve()
	goleak.VerifyTestMain(m)
}

// onCluster is the configuration whose stages are cut into tasks and shipped.
const onCluster = "cluster"

// configurations change how a query runs, and must never change its answer.
var configurations = map[string]map[string]string{
	"default":          {},
	"tiny_batches":     {"keel.test.batchRows": "2", "keel.threads": "3"},
	"one_worker":       {"keel.threads": "1"},
	"no_optimizer":     {"keel.test.optimize": "false"},
	"colliding_hashes": {"keel.test.collideHashes": "true"},
	onCluster:          {},
	"forced_spill":     {"keel.test.forceSpill": "true", "spark.sql.autoBroadcastJoinThreshold": "-1"},
}

func TestQueries(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(casesFolder, "*.txt"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no cases: %v", err)
	}
	for _, path := range paths {
		for name, settings := range configurations {
			t.Run(strings.TrimSuffix(filepath.Base(path), ".txt")+"/"+name, func(t *testing.T) {
				if testing.Short() && name != "default" {
					t.Skip("only the default configuration runs with -short")
				}
				t.Parallel()
				runFile(t, path, settings, name == onCluster)
			})
		}
	}
}

// startEngine returns an engine with the views, the warehouse and the folder that the cases expect.
func startEngine(t *testing.T, options ...frame.Option) *frame.Engine {
	scratch := filepath.ToSlash(t.TempDir())
	engine, err := frame.NewEngine(append([]frame.Option{frame.WithThreads(2), frame.WithSetting("scratch", scratch),
		frame.WithSetting("spark.sql.warehouse.dir", scratch+"/warehouse")}, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = engine.Close() })
	if err := engine.Exec(t.Context(), readFile(t, filepath.Join(casesFolder, "tables.sql"))); err != nil {
		t.Fatal(err)
	}
	return engine
}

func runCases(t *testing.T, engine *frame.Engine, path string) {
	for _, c := range readCases(t, path) {
		if problem := check(t, engine, c); problem != "" {
			t.Errorf("%s:%d: %s\n%s", filepath.Base(path), c.line, c.sql, problem)
		}
	}
}

// runFile runs the scripts of the setup first.
func runFile(t *testing.T, path string, settings map[string]string, isOnCluster bool, setup ...string) {
	var inUse atomic.Int64
	options := []frame.Option{frame.WithEventHandler(func(event eventlog.Event) {
		if event.TaskReport != nil {
			inUse.Store(event.MemoryBytes)
		}
	})}
	for key, value := range settings {
		options = append(options, frame.WithSetting(key, value))
	}
	if isOnCluster {
		options = append(options, frame.WithCluster(cluster.InProcess()))
	}
	engine := startEngine(t, options...)
	for _, script := range setup {
		if err := engine.Exec(t.Context(), script); err != nil {
			t.Fatal(err)
		}
	}
	memoryInUse := func() int64 {
		if err := engine.Exec(t.Context(), "CLEAR CACHE; SELECT id FROM range(0, 1, 1, 1)"); err != nil {
			t.Fatal(err)
		}
		return inUse.Load()
	}
	before := memoryInUse()
	runCases(t, engine, path)
	if after := memoryInUse(); after != before {
		t.Errorf("%d bytes of the budget were not given back", after-before)
	}
}

// changesRows matches the statements whose result, which has file sizes, a case may leave out.
var changesRows = regexp.MustCompile(`^(MERGE|UPDATE|DELETE|RESTORE|OPTIMIZE|VACUUM) `)

// check returns how the engine's answer differs from the recorded one.
func check(t *testing.T, engine *frame.Engine, c queryCase) string {
	var schema types.Schema
	var rows []string
	err := engine.Script(t.Context(), c.sql, func(result frame.Result) (err error) {
		if result.HasRows && (len(c.answer) > 0 || !changesRows.MatchString(c.sql)) {
			schema, rows, err = spell(t.Context(), result.Frame)
		}
		return err
	})
	if class, fails := c.wantedError(); fails {
		known, ok := errors.AsType[*frame.Error](err)
		if !ok || known.Class == "INTERNAL_ERROR" || class != "" && strings.Split(known.Class, ".")[0] != class {
			return fmt.Sprintf("got the error %v, want %s", err, c.answer[0])
		}
		return ""
	}
	if err != nil {
		return err.Error()
	}
	var header []string
	if len(c.answer) > 0 {
		header = strings.Split(c.answer[0], " | ")
	}
	if !slices.EqualFunc(header, schema, func(wanted string, field types.Field) bool {
		return wanted == field.Name+" "+field.Type.String() || wanted == "? "+field.Type.String()
	}) {
		return fmt.Sprintf("got the columns [%s], want %q", schema, header)
	}
	if got, want := c.inOrder(rows), c.wantedRows(t); !slices.Equal(got, want) {
		return fmt.Sprintf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
	return ""
}

// spell casts each column to a string, as the recorder has Spark do.
func spell(ctx context.Context, df frame.DataFrame) (types.Schema, []string, error) {
	schema, err := df.Schema(ctx)
	if err != nil {
		return nil, nil, err
	}
	names := make([]string, len(schema))
	for i := range names {
		names[i] = fmt.Sprint("c", i)
	}
	asText := list.Map(names, func(name string) expr.Expr { return expr.Col(name).Cast(types.String) })
	rows, err := frame.Collect[[]any](ctx, df.ToDF(names...).Select(asText))
	return schema, list.Map(rows, spellRow), err
}
