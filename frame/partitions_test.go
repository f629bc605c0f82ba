package frame_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/partitioner"
)

func upTo(n int64) []int64 {
	ids := make([]int64, n)
	for i := range ids {
		ids[i] = int64(i)
	}
	return ids
}

func partitionSizes(t testing.TB, df frame.DataFrame) []int64 {
	t.Helper()
	return succeed(df.PartitionSizes(t.Context()))(t)
}

// The counts are those of Spark 4.1.2 on two cores.
func TestNumPartitionsFollowsSpark(t *testing.T) {
	for mode, adaptive := range []string{"false", "true"} {
		e := startWatched(t, "spark.sql.adaptive.enabled="+adaptive)
		thousand, eight := e.Range(0, 1000), e.RangeBy(0, 1000, 1, 8)
		for _, c := range []struct {
			name string
			df   frame.DataFrame
			want [2]int
			rule string
		}{
			{"an empty range", e.Range(0, 0), [2]int{0, 0}, "the range is empty"},
			{"a range of one", e.Range(0, 1), [2]int{2, 2}, "spark.default.parallelism"},
			{"one value", e.SQL("VALUES (1)"), [2]int{1, 1}, "one for each row"},
			{"three values", e.SQL("VALUES (1), (2), (3)"), [2]int{2, 2}, "spark.default.parallelism"},
			{"a slice of one", frame.FromSlice(e.Engine, []int{1}), [2]int{2, 2}, "spark.default.parallelism"},
			{"groups", thousand.GroupBy("id").Count(), [2]int{200, 1}, ""},
			{"by a column", thousand.Repartition(0, "id"), [2]int{200, 1}, ""},
			{"sorted", thousand.OrderBy("id"), [2]int{200, 1}, ""},
			{"sorted by ten keys", thousand.OrderBy(expr.Col("id").Mod(10)), [2]int{11, 1}, ""},
			{"in turn", thousand.Repartition(5), [2]int{5, 5}, "as asked"},
			{"by hash", thousand.Repartition(5, "id"), [2]int{5, 5}, "as asked"},
			{"by range", thousand.RepartitionByRange(5, "id"), [2]int{5, 5}, "as asked"},
			{"an aggregate", thousand.Agg(expr.Sum("id")), [2]int{1, 1}, "without keys"},
			{"a limit", thousand.Limit(5), [2]int{1, 1}, "a limit"},
			{"the top", thousand.OrderBy("id").Limit(5), [2]int{1, 1}, "a limit"},
			{"fewer", eight.Coalesce(3), [2]int{3, 3}, "as asked"},
			{"no more", eight.Coalesce(20), [2]int{8, 8}, "as asked"},
			{"a union", eight.Union(e.RangeBy(0, 9, 1, 3)), [2]int{11, 11}, "each part in turn"},
			{"a union of like parts", eight.Repartition(5, "id").Union(eight.Repartition(5, "id")), [2]int{5, 5}, "alike"},
		} {
			what := c.name + ", adaptive " + adaptive
			requireSame(t, what, succeed(c.df.NumPartitions(t.Context()))(t), c.want[mode])
			requireSame(t, what+", by sizes", len(partitionSizes(t, c.df)), c.want[mode])
			e.effort()
			if steps := succeed(c.df.Explain(t.Context()))(t); !strings.Contains(steps, c.rule) || e.effort().tasks > 0 {
				t.Errorf("%s: explaining ran a task, or does not name the rule %q:\n%s", what, c.rule, steps)
			}
		}
	}
}

func TestRowsReachThePartitionsOfTheirRule(t *testing.T) {
	byThrees := partitioner.AssignerFunc(func(keys arrow.Record, partitions []int32) error {
		for i, id := range keys.Column(0).(*array.Int64).Int64Values() {
			partitions[i] = int32(id / 3 % 7)
		}
		return nil
	})
	inEachMode(t, func(t *testing.T, e *watched) {
		for number, by := range map[string]partitioner.Partitioner{
			"pmod(hash(id, 'x'), 7)": partitioner.Hash(7, expr.Col("id"), expr.Lit("x")),
			"id % 7":                 partitioner.Direct(7, expr.Col("id").Mod(7)),
			"id div 3 % 7":           partitioner.Custom(7, byThrees, expr.Col("id")),
			"id div 1000":            partitioner.Range(7, expr.Col("id").Asc()),
			"6 - id div 1000":        partitioner.Organized(1000, expr.Col("id").Desc()),
		} {
			ids := e.Range(0, 7000)
			for partition := range 7 {
				requireSame(t, fmt.Sprint(by, " ", partition), rowsAs[int64](t, ids.PartitionWith(by).Retain(partition)),
					rowsAs[int64](t, ids.Filter(e.Expr(number).Eq(partition))))
			}
		}
		requireSame(t, "in turn", partitionSizes(t, e.RangeBy(0, 900, 1, 3).Repartition(4)), []int64{225, 225, 225, 225})
	})
}

func TestBadPartitionersAreRefused(t *testing.T) {
	e, id := startWatched(t), expr.Col("id")
	custom := func(assign func([]int32) error) partitioner.Partitioner {
		assigner := partitioner.AssignerFunc(func(_ arrow.Record, numbers []int32) error { return assign(numbers) })
		return partitioner.Custom(2, assigner, id)
	}
	for class, all := range map[string][]partitioner.Partitioner{
		"PARTITION_NUMBER_OUT_OF_RANGE": {
			partitioner.Direct(9, id), partitioner.Direct(20, id.Sub(1)), partitioner.Direct(20, expr.Lit(nil)),
			custom(func(numbers []int32) error { clear(numbers); numbers[0] = 2; return nil }),
		},
		"PARTITIONER_FAILED": {
			custom(func([]int32) error { return nil }), custom(func([]int32) error { return errors.New("no") }),
			custom(func([]int32) error { panic("no") }),
		},
		"INVALID_PARTITIONER": {
			{}, partitioner.Range(2), partitioner.Organized(0, id.Asc()), partitioner.Custom(2, nil, id),
			{Method: partitioner.MethodBounds, Keys: []expr.SortKey{id.Asc()}}, {Method: 99, Keys: []expr.SortKey{id.Asc()}},
		},
		"INVALID_PARTITION_BOUNDS":                {partitioner.ByBounds(partitioner.Bounds{}, id)},
		"INVALID_PARAMETER_VALUE":                 {partitioner.Hash(-1, id), partitioner.RoundRobin(1 << 30)},
		"DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE": {partitioner.Direct(2, expr.Lit("a"))},
	} {
		for _, by := range all {
			_, err := frame.Collect[int64](t.Context(), e.Range(0, 10).PartitionWith(by))
			requireErrorClass(t, err, class)
		}
	}
}

func TestRetain(t *testing.T) {
	e := startWatched(t)
	ids := e.RangeBy(0, 8, 1, 4)
	requireSame(t, "in the order given", rowsAs[int64](t, ids.Retain(3, 0)), []int64{6, 7, 0, 1})
	requireSame(t, "rows read", e.effort().rowsIn, 4)
	requireSame(t, "twice", rowsAs[int64](t, ids.Retain(3, 1, 0).Retain(1)), []int64{2, 3})
	requireSame(t, "none", len(partitionSizes(t, ids.Retain())), 0)
	requireSame(t, "none, sorted", len(rowsAs[int64](t, ids.Retain().OrderBy("id"))), 0)
	requireSame(t, "none, sorted within", len(rowsAs[int64](t, ids.Retain().SortWithinPartitions("id"))), 0)
	retained := e.Range(0, 100).PartitionWith(partitioner.Direct(50, expr.Col("id").Mod(10))).Retain(3, 40)
	written := succeed(retained.Write(t.Context(), t.TempDir()))(t)
	requireSame(t, "files", len(written.Outputs[0].Files), 1)
	for class, df := range map[string]frame.DataFrame{
		"PARTITION_NUMBER_OUT_OF_RANGE": ids.Retain(4), "DUPLICATE_PARTITION_NUMBER": ids.Retain(1, 1),
	} {
		_, err := df.Count(t.Context())
		requireErrorClass(t, err, class)
	}
}

// Each retain is a job of its own, which reads other columns under another filter than the one before it.
func TestRetainsOfAllPartitionsGiveEachRowOnce(t *testing.T) {
	const rows = 60_000
	e := startWatched(t, "spark.sql.shuffle.partitions=3", "keel.threads=3")
	plain := e.RangeBy(0, rows, 1, 5).
		WithColumn("key", e.Expr("hash(id) % 50000")).
		WithColumn("text", e.Expr("repeat('x', 300 + int(id % 9))"))
	inputs := map[string]frame.DataFrame{
		"plain": plain, "shuffled": plain.Repartition(0, "key"),
		"grouped": plain.GroupBy("id").Agg(expr.Max("key").As("key"), expr.Max("text").As("text")),
		"matched": plain.Join(plain.Select("id", expr.Col("text").As("other")), frame.Using("id")),
		"joined":  plain.Join(e.Range(0, rows), frame.Using("id"), frame.FullJoin),
	}
	for name, input := range inputs {
		for how, df := range map[string]frame.DataFrame{
			"as it is": input, "in turn": input.Repartition(3), "by range": input.RepartitionByRange(3, "key"),
			"sorted":    input.OrderBy("key"),
			"organized": input.PartitionWith(partitioner.Organized(rows/3, expr.Col("key").Asc())),
		} {
			t.Run(name+", "+how, func(t *testing.T) {
				var ids []int64
				for partition := 0; len(ids) < rows; partition++ {
					part := df.Retain(partition)
					if partition%2 == 1 {
						part = part.Filter(expr.Col("text").Ne(""))
					}
					ids = append(ids, rowsAs[int64](t, part.Select("id"))...)
				}
				slices.Sort(ids)
				requireSame(t, "ids", ids, upTo(rows))
			})
		}
	}
}
