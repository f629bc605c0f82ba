package frame_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/frame"
)

// watched is an engine that ends with its test, and remembers its events.
type watched struct {
	*frame.Engine
	mu     sync.Mutex
	events []eventlog.Event
}

// onCluster stands among settings for a cluster in this process.
const onCluster = "on a cluster"

// startWatched takes settings as KEY=VALUE.
func startWatched(t testing.TB, settings ...string) *watched {
	t.Helper()
	w := &watched{}
	options := []frame.Option{frame.WithThreads(2), frame.WithSetting("keel.spill.folder", t.TempDir()),
		frame.WithEventHandler(func(event eventlog.Event) {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.events = append(w.events, event)
		})}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		if setting == onCluster {
			options = append(options, frame.WithCluster(cluster.InProcess()))
		} else {
			options = append(options, frame.WithSetting(key, value))
		}
	}
	w.Engine = succeed(frame.NewEngine(options...))(t)
	t.Cleanup(func() {
		if err := w.Close(); err != nil {
			t.Error(err)
		}
	})
	return w
}

// effort is what jobs did.
type effort struct {
	stages                    []string
	tasks                     int
	rowsIn, shuffled, spilled int64
	// memory is the budget in use when the last task ended.
	memory int64
}

// effort sums up the events since it was last called.
func (w *watched) effort() (e effort) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, event := range w.events {
		switch event.Event {
		case "stage_start":
			e.stages = append(e.stages, event.Name)
		case "task":
			e.tasks, e.rowsIn, e.memory = e.tasks+1, e.rowsIn+event.RowsIn, event.MemoryBytes
			e.shuffled, e.spilled = e.shuffled+event.ShuffledBytes, e.spilled+event.SpilledBytes
		}
	}
	w.events = nil
	return e
}

// inEachMode runs a test under settings that change how queries run, and never their rows.
func inEachMode(t *testing.T, test func(*testing.T, *watched)) {
	for name, settings := range map[string][]string{
		"default":      nil,
		"not adaptive": {"spark.sql.adaptive.enabled=false", "spark.sql.shuffle.partitions=7", "keel.threads=3"},
		"spilling":     {"keel.test.forceSpill=true", "keel.test.batchRows=100", "keel.test.serializeStages=true"},
		"plain":        {"keel.test.optimize=false", "keel.threads=1", "spark.sql.adaptive.advisoryPartitionSizeInBytes=4k"},
	} {
		t.Run(name, func(t *testing.T) { test(t, startWatched(t, settings...)) })
	}
}

// succeed returns a function that gives the value, or ends the test with the error.
func succeed[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func rowsAs[T any](t testing.TB, df frame.DataFrame) []T {
	t.Helper()
	return succeed(frame.Collect[T](t.Context(), df))(t)
}

func requireSame[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %.500s\nwant %.500s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func requireErrorClass(t testing.TB, err error, class string) {
	t.Helper()
	if found, ok := errors.AsType[*frame.Error](err); !ok || found.Class != class {
		t.Fatalf("got the error %v, want one of class %s", err, class)
	}
}
