// Bench times Keel on this machine. It makes seeded data as Parquet in a temporary folder, runs the skew, split, merge
// and general jobs through the public API, checks their answers, and prints a table with a chart.
//
//	go run ./bench -rows 10000000
//
// Its Go benchmarks compare ways of doing one job:
//
//	go test ./bench -run '^$' -bench Strategies -rows 30000000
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
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/keel/keel/frame"
)

var (
	rows    = flag.Int("rows", 4_000_000, "the rows of each table of facts")
	seed    = flag.Uint64("seed", 1, "the seed of all data")
	runs    = flag.Int("runs", 3, "how often each job runs; the median counts")
	threads = flag.Int("threads", runtime.GOMAXPROCS(0), "how many cores work at once")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if *rows < rowsPerChange || *runs < 1 {
		log.Fatalf("-rows must be at least %d, and -runs at least 1", rowsPerChange)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := runSuite(ctx, os.Stdout, *rows)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func runSuite(ctx context.Context, out io.Writer, rows int) (err error) {
	folder, err := os.MkdirTemp("", "keel-bench-")
	if err != nil {
		return err
	}
	engine, err := frame.NewEngine(frame.WithThreads(*threads))
	if err != nil {
		return errors.Join(err, os.Remove(folder))
	}
	defer func() { err = errors.Join(err, engine.Close(), os.RemoveAll(folder)) }()
	data := map[shape]*tables{}
	for _, s := range shapes {
		if data[s], err = generate(ctx, filepath.Join(folder, string(s)), s, rows, *seed); err != nil {
			return err
		}
	}
	jobs := suite()
	times := make([]time.Duration, len(jobs))
	for i, j := range jobs {
		if times[i], err = medianTime(ctx, j, inputs{engine, data[j.shape], filepath.Join(folder, j.name)}); err != nil {
			return fmt.Errorf("%s: %w", j.name, err)
		}
	}
	return draw(out, jobs, times, rows)
}

func medianTime(ctx context.Context, j job, in inputs) (time.Duration, error) {
	if err := j.prepare.ifAny(ctx, in); err != nil {
		return 0, err
	}
	times := make([]time.Duration, *runs)
	for i := range times {
		start := time.Now()
		if err := j.run(ctx, in); err != nil {
			return 0, err
		}
		times[i] = time.Since(start)
	}
	return median(times), j.check.ifAny(ctx, in)
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func draw(out io.Writer, jobs []job, times []time.Duration, rows int) error {
	const longestBar = 40
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%d rows, %d threads, the median of %d runs\n\njob\tseconds\tMrows/s\ttime\n",
		rows, *threads, *runs)
	for i, j := range jobs {
		seconds, bar := times[i].Seconds(), 1+int((longestBar-1)*times[i]/max(slices.Max(times), 1))
		fmt.Fprintf(table, "%s\t%7.3f\t%7.1f\t%s\n", j.name, seconds, float64(rows)/1e6/seconds, strings.Repeat("█", bar))
	}
	return table.Flush()
}
