// Package keeltest runs your own operators under the conditions that most often break them. Use it in their tests.
package keeltest

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"go.uber.org/goleak"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/extend"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel/goconv"
	"github.com/keel/keel/internal/kernel/textconv"
)

// Run returns what an operator makes of some records, as frame.Collect gives it, for the caller to check.
//
// It fails the test unless the operator gives the same rows from records of one row, from sliced and empty ones, and on
// several workers; survives a null in each column, if only by returning an error; stops when it is cancelled or the
// query has enough; and leaves no goroutine behind. Do not run it beside other tests.
func Run[T any](t testing.TB, operator extend.Operator, records ...arrow.Record) []T {
	t.Helper()
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	run := func(ctx context.Context, build func(frame.DataFrame) frame.DataFrame, options ...frame.Option) ([]T, error) {
		options = append([]frame.Option{frame.WithSetting("spark.default.parallelism", "1")}, options...)
		engine, err := frame.NewEngine(options...)
		if err != nil {
			return nil, err
		}
		defer engine.Close()
		return frame.Collect[T](ctx, build(engine.FromRecords(records...)))
	}
	plainly := func(df frame.DataFrame) frame.DataFrame { return df.Pipe(operator) }
	want, err := run(t.Context(), plainly)
	if err != nil {
		t.Fatal(err)
	}
	same := func(how string, got []T, err error) {
		t.Helper()
		if err != nil || !slices.Equal(spell(got), spell(want)) {
			t.Errorf("%s, the operator gives the rows %.500s and the error %v, and otherwise the rows %.500s",
				how, fmt.Sprint(spell(got)), err, fmt.Sprint(spell(want)))
		}
	}
	got, err := run(t.Context(), plainly, frame.WithThreads(4),
		frame.WithSetting("keel.test.batchRows", "1"), frame.WithSetting("keel.test.forceSpill", "true"))
	same("from records of one row", got, err)
	got, err = run(t.Context(), func(df frame.DataFrame) frame.DataFrame { return pipe(df, operator, func() {}) })
	same("from sliced and empty records", got, err)

	survives := func(how string, err error) {
		t.Helper()
		if err != nil && strings.Contains(err.Error(), " panicked: ") {
			t.Errorf("%s, %v", how, err)
		}
	}
	for _, field := range records[0].Schema().Fields() {
		column := expr.Expr{Kind: expr.KindName, Path: []string{field.Name}}
		_, err := run(t.Context(), func(df frame.DataFrame) frame.DataFrame {
			isOddRow := expr.Call("monotonically_increasing_id").Mod(2).Eq(1)
			return df.WithColumn(field.Name, expr.When(isOddRow, column)).Pipe(operator)
		})
		survives("with nulls in "+field.Name, err)
	}
	got, err = run(t.Context(), func(df frame.DataFrame) frame.DataFrame { return df.Pipe(operator).Limit(1) })
	if err != nil || len(got) != min(len(want), 1) {
		t.Errorf("under a limit of 1, the operator gives %d rows and the error %v", len(got), err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err = run(ctx, func(df frame.DataFrame) frame.DataFrame { return pipe(df, operator, cancel) })
	survives("when cancelled", err)
	return want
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

func pipe(df frame.DataFrame, operator extend.Operator, midway func()) frame.DataFrame {
	if narrow, ok := operator.(extend.Narrow); ok {
		column := func(name string) expr.Expr { return expr.Expr{Kind: expr.KindName, Path: []string{name}} }
		df = df.Select(list.Map(narrow.Reads(), column))
	}
	return df.Pipe(slicer{operator, midway})
}

// slicer gives an operator each record in three slices, of which one is empty.
type slicer struct {
	extend.Operator
	midway func()
}

func (s slicer) Needs() (needs extend.Needs) {
	if arranged, ok := s.Operator.(extend.Arranged); ok {
		needs = arranged.Needs()
	}
	return needs
}

func (s slicer) Run(task *extend.Task, input iter.Seq[arrow.Record]) error {
	return s.Operator.Run(task, func(yield func(arrow.Record) bool) {
		for record := range input {
			middle := record.NumRows() / 2
			if !yield(record.NewSlice(0, middle)) || !yield(record.NewSlice(middle, middle)) {
				return
			}
			s.midway()
			if !yield(record.NewSlice(middle, record.NumRows())) {
				return
			}
		}
	})
}
