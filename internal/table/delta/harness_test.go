package delta_test

import (
	"testing"

	"github.com/keel/keel/frame"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func start(t testing.TB, options ...frame.Option) *frame.Engine {
	engine := must(frame.NewEngine(append([]frame.Option{frame.WithThreads(2)}, options...)...))(t)
	t.Cleanup(func() { _ = engine.Close() })
	return engine
}

func run(t testing.TB, engine *frame.Engine, script string) {
	t.Helper()
	must(0, engine.Exec(t.Context(), script))(t)
}
