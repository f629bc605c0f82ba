package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/partitioner"
)

// inputsOf returns the tables of a shape, with an engine of their own.
func inputsOf(b *testing.B, s shape, options ...frame.Option) inputs {
	b.Helper()
	eng, err := frame.NewEngine(options...)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = eng.Close() })
	return inputs{eng, tablesOf(b, s), b.TempDir()}
}

// measure times a job from its files to its checked answer.
func measure(b *testing.B, j job, options ...frame.Option) {
	b.Helper()
	in := inputsOf(b, j.shape, options...)
	if err := j.prepare.ifAny(b.Context(), in); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if err := j.run(b.Context(), in); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkSuite(b *testing.B) {
	for _, j := range suite() {
		b.Run(j.name, func(b *testing.B) { measure(b, j) })
	}
}

// BenchmarkEvents runs a join with and without an event log.
func BenchmarkEvents(b *testing.B) {
	j := job{shape: hot, run: join("key", frame.InnerJoin, frame.AutoStrategy)}
	b.Run("off", func(b *testing.B) { measure(b, j) })
	b.Run("on", func(b *testing.B) { measure(b, j, frame.WithEventLog(io.Discard)) })
}

// BenchmarkStrategies runs a full join by each strategy, with a budget that holds the smaller side and one that does
// not (from -rows 30000000). They take turns, so that a machine's slow moments fall on all alike, and in a new order
// each time, so that none always finds the memory that one other left. It reports their medians.
func BenchmarkStrategies(b *testing.B) {
	strategies := []frame.JoinStrategy{
		frame.AutoStrategy, frame.Broadcast, frame.ShuffleHash, frame.SortMerge, frame.Salted,
		frame.IterativeBroadcast, frame.BroadcastMapPartitions,
	}
	for _, s := range shapes {
		for _, mebibytes := range []int64{2048, 128} {
			b.Run(fmt.Sprintf("%s/%dMiB", s, mebibytes), func(b *testing.B) {
				in, times := inputsOf(b, s, frame.WithMemoryLimit(mebibytes<<20)), map[frame.JoinStrategy][]time.Duration{}
				order, runs := rand.New(rand.NewPCG(1, 2)), map[frame.JoinStrategy]step{}
				for _, strategy := range strategies {
					runs[strategy] = join("key", frame.FullJoin, strategy)
					if err := runs[strategy](b.Context(), in); err != nil { // a first run also works out the answer
						b.Fatal(err)
					}
				}
				for b.Loop() {
					for _, i := range order.Perm(len(strategies)) {
						strategy, start := strategies[i], time.Now()
						if err := runs[strategy](b.Context(), in); err != nil {
							b.Fatal(err)
						}
						times[strategy] = append(times[strategy], time.Since(start))
					}
				}
				for strategy, taken := range times {
					b.ReportMetric(median(taken).Seconds(), fmt.Sprint(strategy, "-s"))
				}
			})
		}
	}
}

// BenchmarkManyOutputs sets three ways of cutting one dataset into 100 side by side.
func BenchmarkManyOutputs(b *testing.B) {
	const outputs = 100
	part := expr.Col("amount").Mod(outputs)
	oneByOne := func(ctx context.Context, in inputs, output func(number int) frame.DataFrame) error {
		var rows int64
		for number := range outputs {
			manifest, err := output(number).Write(ctx, fmt.Sprint(in.out, "/", number), frame.Overwrite())
			if err != nil {
				return err
			}
			rows += manifest.Rows
		}
		return expect(int64(in.rows))(rows, nil)
	}
	for _, j := range []job{
		{name: "filter", shape: uniform, run: func(ctx context.Context, in inputs) error {
			return oneByOne(ctx, in, func(number int) frame.DataFrame { return in.readFacts().Filter(part.Eq(number)) })
		}},
		{name: "retain", shape: uniform, run: func(ctx context.Context, in inputs) error {
			shuffled := in.readFacts().PartitionWith(partitioner.Direct(outputs, part)).Cache()
			defer shuffled.Unpersist()
			return oneByOne(ctx, in, func(number int) frame.DataFrame { return shuffled.Retain(number) })
		}},
		{name: "split", shape: uniform, run: split(outputs)},
	} {
		b.Run(j.name, func(b *testing.B) { measure(b, j) })
	}
}

func TestTheSuitePrintsEachJob(t *testing.T) {
	var out strings.Builder
	if err := runSuite(t.Context(), &out, 20_000); err != nil {
		t.Fatal(err)
	}
	for _, j := range suite() {
		if !strings.Contains(out.String(), "\n"+j.name+" ") {
			t.Errorf("%s is not in\n%s", j.name, &out)
		}
	}
}
