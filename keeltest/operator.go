package keeltest

import (
	"context"
	"iter"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"go.uber.org/goleak"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/extend"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/list"
)

// Run is [Query] for what an operator makes of some records. The operator must also give the same rows from sliced and
// empty records; survive a null in each column, if only by returning an error; and stop when it is cancelled.
func Run[T any](t testing.TB, operator extend.Operator, records ...arrow.Record) []T {
	t.Helper()
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	q := newTrial[T](t, func(e *frame.Engine) frame.DataFrame { return e.FromRecords(records...).Pipe(operator) }, nil)
	q.expectSame("from sliced and empty records", func(e *frame.Engine) frame.DataFrame {
		return pipe(e.FromRecords(records...), operator, func() {})
	})
	survives := func(how string, err error) {
		t.Helper()
		if err != nil && strings.Contains(err.Error(), " panicked: ") {
			t.Errorf("%s, %v", how, err)
		}
	}
	for _, field := range records[0].Schema().Fields() {
		column := expr.Expr{Kind: expr.KindName, Path: []string{field.Name}}
		_, err := q.run(t.Context(), func(e *frame.Engine) frame.DataFrame {
			isOddRow := expr.Call("monotonically_increasing_id").Mod(2).Eq(1)
			return e.FromRecords(records...).WithColumn(field.Name, expr.When(isOddRow, column)).Pipe(operator)
		})
		survives("with nulls in "+field.Name, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := q.run(ctx, func(e *frame.Engine) frame.DataFrame {
		return pipe(e.FromRecords(records...), operator, cancel)
	})
	survives("when cancelled", err)
	return q.want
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

func (s slicer) Dictionaries() []string {
	if encoded, ok := s.Operator.(extend.Encoded); ok {
		return encoded.Dictionaries()
	}
	return nil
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
