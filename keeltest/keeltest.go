// Package keeltest runs your own operators under the conditions that most often break them. Use it in their tests.
package keeltest

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel/goconv"
	"github.com/keel/keel/internal/kernel/textconv"
)

// Query returns the rows of a query that has your own steps, sources or functions, as frame.Collect gives them, for the
// caller to check. The options are those of its engines.
//
// It fails the test unless the query gives the same rows from batches of one row, with spilling, on several workers,
// and when all that is lent is overwritten after use; and unless it stops under a limit, and leaves no goroutine
// behind. Do not run it beside other tests.
func Query[T any](t testing.TB, build func(*frame.Engine) frame.DataFrame, options ...frame.Option) []T {
	t.Helper()
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	return newTrial[T](t, build, options).want
}

// trial is a query, and the rows that it gives under the usual settings.
type trial[T any] struct {
	testing.TB
	options []frame.Option
	want    []T
}

func newTrial[T any](t testing.TB, build func(*frame.Engine) frame.DataFrame, options []frame.Option) trial[T] {
	t.Helper()
	q := trial[T]{TB: t, options: options}
	var err error
	if q.want, err = q.run(t.Context(), build); err != nil {
		t.Fatal(err)
	}
	poison, tiny := frame.WithSetting("keel.test.poisonBatches", "true"), frame.WithSetting("keel.test.batchRows", "1")
	q.expectSame("when what is lent is overwritten after use, which shows a batch or a string that is kept too long",
		build, poison)
	q.expectSame("from batches of one row", build, tiny, frame.WithThreads(4),
		frame.WithSetting("keel.test.forceSpill", "true"))
	q.expectSame("from batches of one row, each overwritten after use", build, tiny, poison)
	got, err := q.run(t.Context(), func(engine *frame.Engine) frame.DataFrame { return build(engine).Limit(1) })
	if err != nil || len(got) != min(len(q.want), 1) {
		t.Errorf("under a limit of 1, it gives %d rows and the error %v", len(got), err)
	}
	return q
}

func (q trial[T]) run(
	ctx context.Context, build func(*frame.Engine) frame.DataFrame, options ...frame.Option,
) ([]T, error) {
	onePartition := []frame.Option{frame.WithSetting("spark.default.parallelism", "1")}
	engine, err := frame.NewEngine(slices.Concat(onePartition, q.options, options)...)
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	return frame.Collect[T](ctx, build(engine))
}

func (q trial[T]) expectSame(how string, build func(*frame.Engine) frame.DataFrame, options ...frame.Option) {
	q.Helper()
	got, err := q.run(q.Context(), build, options...)
	if err != nil || !slices.Equal(spell(got), spell(q.want)) {
		q.Errorf("%s, it gives the rows %.500s and the error %v, and otherwise the rows %.500s",
			how, fmt.Sprint(spell(got)), err, fmt.Sprint(spell(q.want)))
	}
}

// spell returns the rows in an order of their own, and with the values behind their pointers.
func spell[T any](rows []T) []string {
	spelled := list.Map(rows, func(row T) string {
		if t, value, err := goconv.Value(row); err == nil {
			return textconv.Value(t, value, time.UTC)
		}
		return fmt.Sprint(row)
	})
	return slices.Sorted(slices.Values(spelled))
}
