package extend_test

import (
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/extend"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/keeltest"
	"github.com/keel/keel/types"
)

func TestGroupsOfAnySizeAgreeWithSQL(t *testing.T) {
	type member struct {
		Key    *string
		Amount int64
	}
	sum := func(rows []member) ([]member, error) { //nolint:unparam // Groups takes this signature
		total := member{Key: rows[0].Key}
		for _, row := range rows {
			total.Amount += row.Amount
		}
		return append(rows[:0], total), nil
	}
	sumRecords := func(task *extend.Task, input iter.Seq[arrow.Record]) error {
		var all []member
		for record := range input {
			all = append(all, must(extend.Rows[member](record))(t)...)
		}
		return extend.Emit(task, must(sum(all))(t)...)
	}
	ignoresItsInput := func(task *extend.Task, _ iter.Seq[arrow.Record]) error { return extend.Emit(task, 1) }
	for _, batchRows := range []string{"1", "7", "1024"} {
		engine, _ := start(t, frame.WithSetting("keel.test.batchRows", batchRows))
		rows := engine.Range(0, 6000).SelectExpr(
			"CASE WHEN id < 2500 THEN 'hot' WHEN id % 9 > 0 THEN string(id div 3) END AS key", "id AS amount", "map(1, 2)")
		want := rows.GroupBy("key").Agg(expr.Sum("amount"))
		keys := []string{"key"}
		for _, got := range []frame.DataFrame{
			rows.Apply(extend.Groups(keys, sum)), rows.MapGroups(keys, extend.SchemaOf[member](), sumRecords),
		} {
			expect(t, got.ExceptAll(want).Union(want.ExceptAll(got)), "")
		}
		expect(t, rows.MapGroups(keys, extend.SchemaOf[int](), ignoresItsInput).SelectExpr("count(*)"), "[1169]")
	}
}

func TestAGroupOfStructsMustFitTheBudget(t *testing.T) {
	engine, _ := start(t, frame.WithMemoryLimit(16<<20), frame.WithSetting("keel.test.batchRows", "1024"))
	err := engine.Range(0, 1_000_000).SelectExpr("0L AS shop", "id AS amount").
		Apply(extend.Groups([]string{"shop"}, shopTotal)).Run(t.Context())
	if !errors.Is(err, frame.ErrUnableToAcquireMemory) {
		t.Errorf("got the error %v", err)
	}
}

func TestMapPartitionsGetsEachPartitionOnceAfterAnOuterJoin(t *testing.T) {
	for _, strategy := range []string{"BROADCAST(b)", "SHUFFLE_HASH(b)", "SALTED(b)"} {
		for _, partitions := range []int{1, 3} {
			engine, _ := start(t)
			joined := engine.SQL(fmt.Sprintf(
				"SELECT /*+ %s */ * FROM range(0, 9, 1, %d) a FULL JOIN range(6, 20) b USING (id)", strategy, partitions))
			type call struct{ Partition, Rows int }
			calls := joined.MapPartitions(extend.SchemaOf[call](), func(task *extend.Task, in iter.Seq[arrow.Record]) error {
				rows := 0
				for record := range in {
					rows += int(record.NumRows())
				}
				return extend.Emit(task, call{task.Partition, rows})
			})
			expect(t, calls.SelectExpr("sum(rows)", "count(*) = count(DISTINCT partition)"), "[20 true]")
		}
	}
}

// delaying gives each record when it has seen them all.
type delaying struct{ isBorrower bool }

func (delaying) Schema(input types.Schema) (types.Schema, error) { return input, nil }
func (d delaying) Borrows() bool                                 { return d.isBorrower }

func (delaying) Run(task *extend.Task, input iter.Seq[arrow.Record]) (err error) {
	for _, record := range slices.Collect(input) {
		err = errors.Join(err, task.Emit(record))
	}
	return err
}

type borrowing struct{ counting }

func (borrowing) Borrows() bool { return true }

func TestKeeltestCatchesARecordThatIsKept(t *testing.T) {
	engine, _ := start(t)
	for _, column := range []string{"id", "string(id)"} {
		var records []arrow.Record
		for record, err := range engine.Range(0, 5).SelectExpr(column).Batches(t.Context()) {
			records = append(records, must(record, err)(t))
		}
		for operator, isWrong := range map[extend.Operator]bool{
			delaying{}: false, delaying{isBorrower: true}: true, borrowing{counting{new(atomic.Int64)}}: false,
		} {
			v := &verdict{TB: t}
			keeltest.Run[any](v, operator, records...)
			if v.saysKeptTooLong() != isWrong || !isWrong && len(v.failures) > 0 {
				t.Errorf("%#v over %s has the failures %q", operator, column, v.failures)
			}
		}
	}
}

// encoded passes its records on, and notes their dictionaries.
type encoded struct{ seen *sync.Map }

func (encoded) Schema(input types.Schema) (types.Schema, error) { return input, nil }
func (encoded) Dictionaries() []string                          { return []string{"city"} }

func (e encoded) Run(task *extend.Task, input iter.Seq[arrow.Record]) (err error) {
	for record := range input {
		e.seen.Store(record.Column(0).(*array.Dictionary).Data().Dictionary(), record)
		err = errors.Join(err, task.Emit(record))
	}
	return err
}

func (e encoded) count() (n int) {
	for range e.seen.Range {
		n++
	}
	return n
}

func TestDictionariesCrossBothWays(t *testing.T) {
	engine, _ := start(t, frame.WithSetting("keel.test.batchRows", "1024"), frame.WithThreads(1))
	path := filepath.Join(t.TempDir(), "cities")
	cities := engine.RangeBy(0, 9000, 1, 1).SelectExpr("concat('city ', nullif(id % 3, 1)) AS city")
	must(cities.Write(t.Context(), path))(t)
	counts := func(df frame.DataFrame) frame.DataFrame { return df.GroupBy("city").Agg(expr.Count("*")) }
	const want = "[<nil> 3000][city 0 3000][city 2 3000]"

	first, second := encoded{&sync.Map{}}, encoded{&sync.Map{}}
	expect(t, counts(engine.ReadParquet(path).Pipe(first).Pipe(second)), want)
	if first.count() != 1 || second.count() != 1 {
		t.Errorf("nine batches had %d dictionaries, and then %d", first.count(), second.count())
	}
	expect(t, counts(cities.Pipe(encoded{&sync.Map{}})), want)
}

func TestWrappedRecordsGiveTheRowsThatCopiesDo(t *testing.T) {
	cities := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "city", Type: cities}, {Name: "n", Type: arrow.PrimitiveTypes.Int64}, {Name: "s", Type: cities.ValueType},
	}, nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(
		`[{"city": "a", "n": 1, "s": null}, {"city": "b", "n": null, "s": "x"},
		{"city": null, "n": 3, "s": ""}, {"city": "a", "n": 4, "s": "yz"}]`))
	must(0, err)(t)
	for _, options := range [][]frame.Option{nil, {frame.WithCluster(cluster.InProcess())}} {
		engine, _ := start(t, options...)
		for _, from := range []func(...arrow.Record) frame.DataFrame{engine.FromRecords, engine.WrapRecords} {
			expect(t, from(record.NewSlice(0, 3), record.NewSlice(3, 3), record.NewSlice(3, 4)),
				"[<nil> 3 ][a 1 <nil>][a 4 yz][b <nil> x]")
		}
	}
}
