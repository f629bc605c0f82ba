// Extensions times each way of adding code to Keel, beside the built-in that does the same work. It makes its data as
// Parquet in a temporary folder, checks that each way gives the built-in's answer, and prints the ratios of whole
// queries.
//
//	go run ./bench/extensions
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/keel/keel/frame"
)

var (
	rows = flag.Int64("rows", 20_000_000, "the rows that are added, searched and summed; a tenth as many are in pairs")
	runs = flag.Int("runs", 9, "how often each query runs; the median counts")
	only = flag.String("only", "", "a regular expression for the ways to time")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	wanted, err := regexp.Compile(*only)
	if err != nil || *rows < 20 || *runs < 1 {
		log.Fatal("-only must be a regular expression, -rows at least 20, and -runs at least 1")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err = compare(ctx, os.Stdout, *rows, *runs, wanted)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func compare(ctx context.Context, out io.Writer, rows int64, runs int, wanted *regexp.Regexp) (err error) {
	engine, err := frame.NewEngine(frame.WithExtensions(functions()...))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, engine.Close()) }()
	folder, err := os.MkdirTemp("", "keel-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	facts, pairs, err := generate(ctx, engine, folder, rows)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%d rows, %d threads, the median of %d runs\n\n", rows, runtime.GOMAXPROCS(0), runs)
	fmt.Fprintln(table, "work\tthrough\tms\tbuilt-in\tratio\tat most\t")
	for _, w := range ways(facts, pairs) {
		if !wanted.MatchString(w.work + " " + w.name) {
			continue
		}
		own, builtIn, err := race(ctx, w, runs)
		if err != nil {
			return fmt.Errorf("%s through %s: %w", w.work, w.name, err)
		}
		ratio, verdict := own.Seconds()/builtIn.Seconds(), "met"
		if ratio > w.most {
			verdict = "missed"
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%.2f\t%g\t%s\n",
			w.work, w.name, own.Milliseconds(), builtIn.Milliseconds(), ratio, w.most, verdict)
	}
	return table.Flush()
}

// generate writes rows of two random numbers, a key and a text that seldom repeats; and rows that share keys in pairs.
func generate(ctx context.Context, engine *frame.Engine, folder string, rows int64) (_, _ frame.DataFrame, err error) {
	write := func(name string, count int64, columns ...string) frame.DataFrame {
		path := filepath.Join(folder, name)
		_, writeErr := engine.Range(0, count).SelectExpr(columns...).Write(ctx, path)
		err = errors.Join(err, writeErr)
		return engine.ReadParquet(path)
	}
	facts := write("facts", rows, "pmod(xxhash64(id, 1), 1000000000) AS a", "pmod(xxhash64(id, 2), 1000000000) AS b",
		"pmod(xxhash64(id, 3), 1000) AS key", "concat('/orders/', hex(xxhash64(id, 4))) AS text")
	pairs := write("pairs", rows/20*2, fmt.Sprintf("xxhash64(id %% %d) AS key", rows/20), "id AS a")
	return facts, pairs, err
}

// race runs a way and its built-in in turns, so that a machine's slow moments fall on both, and returns their medians.
func race(ctx context.Context, w way, runs int) (own, builtIn time.Duration, err error) {
	var times [2][]time.Duration
	var answers [2]string
	for run := range 2 * (runs + 1) {
		side, start := run%2, time.Now()
		answer, err := frame.Collect[[]any](ctx, []frame.DataFrame{w.own, w.builtIn}[side])
		if err != nil {
			return 0, 0, err
		}
		times[side], answers[side] = append(times[side], time.Since(start)), fmt.Sprint(answer)
	}
	if answers[0] != answers[1] {
		return 0, 0, fmt.Errorf("the answer is %s, and the built-in's %s", answers[0], answers[1])
	}
	median := func(all []time.Duration) time.Duration { return slices.Sorted(slices.Values(all[1:]))[runs/2] }
	return median(times[0]), median(times[1]), nil
}
