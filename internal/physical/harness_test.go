package physical_test

import (
	"strings"
	"testing"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/frame"
)

// onCluster stands among settings for a cluster in this process.
const onCluster = "on a cluster"

// start takes settings as KEY=VALUE.
func start(t *testing.T, settings ...string) *frame.Engine {
	t.Helper()
	options := []frame.Option{frame.WithThreads(2), frame.WithSetting("spark.sql.warehouse.dir", t.TempDir())}
	for _, setting := range settings {
		if key, value, _ := strings.Cut(setting, "="); key == onCluster {
			options = append(options, frame.WithCluster(cluster.InProcess()))
		} else {
			options = append(options, frame.WithSetting(key, value))
		}
	}
	engine, err := frame.NewEngine(options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = engine.Close() })
	return engine
}

// explain runs a script, and returns the text of its last statement.
func explain(t *testing.T, engine *frame.Engine, script string) (text string) {
	t.Helper()
	err := engine.Script(t.Context(), script, func(result frame.Result) error {
		text = result.Text
		return nil
	})
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return text
}
