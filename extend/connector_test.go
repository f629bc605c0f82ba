package extend_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/extend"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// counter is a stream of the numbers from 0 up to the option counter.end.
type counter struct{}

func (counter) Sources() []any        { return []any{counted{}} }
func (counter) SettingPrefix() string { return "counter." }

func (c counter) Open(ctx context.Context, location string, options map[string]string) (extend.Source, error) {
	source, _, err := c.Resume(ctx, location, options, nil)
	return source, err
}

func (counter) Resume(
	_ context.Context, location string, options map[string]string, from extend.Position,
) (extend.Source, extend.Position, error) {
	start, _ := strconv.ParseInt(from[location], 10, 64)
	end, err := strconv.ParseInt(options["counter.end"], 10, 64)
	if err != nil {
		return nil, nil, errors.New("it needs an end")
	}
	return counted{start, end}, extend.Position{location: options["counter.end"]}, nil
}

type counted struct{ Start, End int64 }

func (counted) Schema() types.Schema { return types.Schema{{Name: "id", Type: types.Long}} }

func (counted) Partitions(context.Context, extend.Request) (int, error) { return 1, nil }
func (c counted) Size(extend.Request) (rows, bytes int64)               { return c.End - c.Start, 0 }

func (c counted) Read(task *extend.Task, request extend.Request) error {
	out := extend.NewValueWriter(task)
	for n := c.Start; n < c.End; n++ {
		if err := out.Write([]types.Value{types.IntValue(n)}[:len(request.Columns)]); err != nil {
			return err
		}
	}
	return out.Flush()
}

func newCounterEngine(t *testing.T, more ...frame.Option) *frame.Engine {
	t.Helper()
	engine, err := frame.NewEngine(append(more, frame.WithConnector("Counter", counter{}),
		frame.WithSetting("counter.end", "3000"), frame.WithWarningHandler(func(message string) { t.Error(message) }))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = engine.Close() })
	return engine
}

func TestAConnectorIsAFormatAndAScheme(t *testing.T) {
	engine := newCounterEngine(t, frame.WithCluster(cluster.InProcess()))
	if err := engine.Exec(t.Context(), "CREATE TEMPORARY VIEW t USING counter OPTIONS (counter.end 5)"); err != nil {
		t.Fatal(err)
	}
	for want, df := range map[int64]frame.DataFrame{
		3000: engine.Read("counter", nil), 4: engine.Read("", map[string]string{"Counter.End": "4"}, "COUNTER://a"),
		2: engine.SQL("SELECT * FROM t WHERE id > 2"),
	} {
		if got, err := df.Count(t.Context()); got != want || err != nil {
			t.Errorf("got %d rows and %v, want %d", got, err, want)
		}
	}
	for want, df := range map[string]frame.DataFrame{
		"the connector counter failed: it needs an end": engine.Read("counter", map[string]string{"counter.end": ""}),
		"cannot be read as csv":                         engine.ReadCSV("counter://a"),
		"one location at a time":                        engine.Read("", nil, "counter://a", "counter://b"),
		"the package io/kafka":                          engine.Read("", nil, "kafka://"),
		"the package io/cassandra":                      engine.Read("org.apache.spark.sql.cassandra", nil),
	} {
		if _, err := df.Count(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want one with %q", err, want)
		}
	}
}

func TestAMergeResumesEachStream(t *testing.T) {
	engine, ctx, path := newCounterEngine(t), t.Context(), t.TempDir()
	numbers := engine.OrganizedTable(path)
	check := func(_ table.Result, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	merges := func(stream, end string, restarts bool, want int64) {
		t.Helper()
		rows := engine.Read("", map[string]string{"counter.end": end}, "counter://"+stream)
		r, err := numbers.Apply(ctx, rows, table.Feed{Upsert: true, RestartOffsets: restarts})
		if got := r.Inserted + r.Updated; got != want || err != nil {
			t.Fatalf("%s up to %s: took %d rows and %v, want %d", stream, end, got, err, want)
		}
	}
	check(engine.Range(0, 0).Organize(ctx, path, table.Layout{Key: []string{"id"}}))
	merges("a", "3", false, 3)
	merges("b", "4", false, 4)
	merges("a", "5", false, 2)
	merges("a", "5", true, 5)
	merges("b", "6", false, 2)
	check(numbers.Restore(ctx, 2))
	check(numbers.Optimize(ctx, table.Optimization{}))
	merges("a", "5", false, 2)
	merges("b", "6", false, 6)

	// A release that knows no offsets would drop them, and must be kept out from the first version that has any.
	roots, _ := filepath.Glob(filepath.Join(path, "_keel", "map", "*-root"))
	var formats []string
	for _, root := range roots[:3] {
		content, _ := os.ReadFile(root)
		formats = append(formats, strings.Fields(string(content))[1])
	}
	if want := []string{"2", "3", "3"}; !slices.Equal(formats, want) {
		t.Errorf("the roots have the formats %v, want %v", formats, want)
	}
}
