package main

import (
	"iter"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/custom"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/extend"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/types"
)

// way is a query through a user's code, and the same one through a built-in. Most is the ratio that Keel aims to stay
// within.
type way struct {
	work, name   string
	most         float64
	own, builtIn frame.DataFrame
}

func ways(facts, pairs frame.DataFrame) []way {
	sumOf := func(value string) frame.DataFrame { return facts.SelectExpr("sum(" + value + ")") }
	total := func(df frame.DataFrame) frame.DataFrame { return df.SelectExpr("sum(c)") }
	countOf := func(search string) frame.DataFrame { return facts.SelectExpr("count_if(" + search + ")") }
	byKey := func(df frame.DataFrame, aggregate expr.Expr) frame.DataFrame {
		return df.GroupBy("key").Agg(aggregate.As("n"))
	}
	digest := func(df frame.DataFrame) frame.DataFrame { return df.SelectExpr("count(*)", "sum(n)", "max(key)") }

	added, searched := sumOf("a + b"), countOf("contains(text, 'AB')")
	counted := digest(byKey(pairs, expr.Count("*")))
	both, keys := facts.Select("a", "b"), []string{"key"}
	const add, search, sum, count = "add two columns", "search a string", "sum in 1,000 groups", "count groups of two"
	return []way{
		{add, "an exec operator", 1.1, total(facts.Apply(addVectors{})), added},
		{add, "Kernel", 1.5, sumOf("add_arrays(a, b)"), added},
		{add, "MapBatches", 1.5, total(both.MapBatches(extend.SchemaOf[result](), addRecord)), added},
		{add, "Kernel, borrowing", 1.5, sumOf("add_borrowed(a, b)"), added},
		{add, "MapBorrowedBatches", 1.5, total(both.MapBorrowedBatches(extend.SchemaOf[result](), addRecord)), added},
		{add, "Scalar", 2, sumOf("add_scalars(a, b)"), added},
		{add, "Func2", 2, sumOf("add_typed(a, b)"), added},
		{add, "Rows and Emit", 4, total(both.Pipe(addStructs{})), added},
		{search, "Scalar", 2, countOf("has_ab(text)"), searched},
		{sum, "Aggregate", 2, digest(byKey(facts, expr.Call("own_sum", expr.Col("a")))), digest(byKey(facts, expr.Sum("a")))},
		{count, "MapGroups", 20, digest(pairs.MapGroups(keys, extend.SchemaOf[tally](), countRecords)), counted},
		{count, "Groups", 5, digest(pairs.Apply(extend.Groups(keys, countStructs))), counted},
	}
}

type (
	operands struct{ A, B int64 }
	result   struct{ C int64 }
	member   struct{ Key, A int64 }
	tally    struct{ Key, N int64 }
)

func functions() []extend.Extension {
	add := func(a, b int64) int64 { return a + b }
	return []extend.Extension{
		extend.Kernel("add_arrays", []types.Type{types.Long, types.Long}, types.Long, addArrays),
		extend.Borrowing(extend.Kernel("add_borrowed", []types.Type{types.Long, types.Long}, types.Long, addArrays)),
		extend.Scalar("add_scalars", add),
		extend.Func2("add_typed", add),
		extend.Scalar("has_ab", func(text string) bool { return strings.Contains(text, "AB") }),
		extend.Aggregate("own_sum", summer{}),
	}
}

type addVectors struct{}

func (a addVectors) Plan([]types.Schema) (custom.Plan, error) {
	return custom.Plan{
		Output:   extend.SchemaOf[result](),
		Needs:    []custom.Needs{{Columns: []string{"a", "b"}}},
		Operator: func(custom.Run) (exec.Operator, error) { return a, nil },
	}, nil
}

func (addVectors) Open(_ *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	out := vector.BatchOf(extend.SchemaOf[result]())
	return exec.PushFunc(func(batch *vector.Batch) error {
		a, b, c := batch.Columns[0], batch.Columns[1], out.Columns[0]
		out.Len = batch.Len
		c.Reset(batch.Len)
		c.AddNulls(a.Nulls)
		c.AddNulls(b.Nulls)
		addInto(vector.Values[int64](c), vector.Values[int64](a), vector.Values[int64](b))
		return next.Push(out)
	}), nil
}

func addInto(sums, a, b []int64) {
	for i := range sums {
		sums[i] = a[i] + b[i]
	}
}

// addArrays takes no care of nulls, of which the data has none.
func addArrays(args []arrow.Array) (arrow.Array, error) {
	sums := make([]int64, args[0].Len())
	addInto(sums, args[0].(*array.Int64).Int64Values(), args[1].(*array.Int64).Int64Values())
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.Int64Traits.CastToBytes(sums))}
	return array.NewInt64Data(array.NewData(arrow.PrimitiveTypes.Int64, len(sums), buffers, nil, 0, 0)), nil
}

var resultSchema = arrow.NewSchema([]arrow.Field{{Name: "c", Type: arrow.PrimitiveTypes.Int64}}, nil)

func addRecord(record arrow.Record) (arrow.Record, error) {
	sums, err := addArrays(record.Columns())
	return array.NewRecord(resultSchema, []arrow.Array{sums}, record.NumRows()), err
}

type addStructs struct{}

func (addStructs) Schema(types.Schema) (types.Schema, error) { return extend.SchemaOf[result](), nil }

func (addStructs) Run(task *extend.Task, input iter.Seq[arrow.Record]) error {
	for record := range input {
		rows, err := extend.Rows[operands](record)
		if err != nil {
			return err
		}
		results := make([]result, len(rows))
		for i, row := range rows {
			results[i].C = row.A + row.B
		}
		if err := extend.Emit(task, results...); err != nil {
			return err
		}
	}
	return nil
}

type summer struct{}

func (summer) Add(sum *int64, value int64) error   { *sum += value; return nil }
func (summer) Merge(sum *int64, other int64) error { *sum += other; return nil }
func (summer) Result(sum int64) (int64, error)     { return sum, nil }

func countRecords(task *extend.Task, input iter.Seq[arrow.Record]) error {
	var count tally
	for record := range input {
		count.Key = record.Column(0).(*array.Int64).Value(0)
		count.N += record.NumRows()
	}
	return extend.Emit(task, count)
}

func countStructs(group []member) ([]tally, error) {
	return []tally{{Key: group[0].Key, N: int64(len(group))}}, nil
}
