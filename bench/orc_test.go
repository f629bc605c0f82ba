package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/keel/keel/frame"
)

// orderLines is a table of facts as warehouses have them: keys, amounts, times, codes and free text, with some nulls.
const orderLines = `
	SELECT id DIV 4 AS order_key, pmod(xxhash64(id, 1), 2000000) AS part_key, int(id %% 4) AS line,
		int(pmod(hash(id, 2), 50)) AS quantity, pmod(hash(id, 4), 1000000) / 7D AS weight,
		CAST(pmod(hash(id, 3), 10000000) / 100 AS decimal(12,2)) AS price,
		date_add(DATE'2018-01-01', pmod(hash(id, 5), 2500)) AS shipped,
		timestamp_seconds(1700000000 + id + pmod(hash(id, 6), 60)) AS entered, pmod(hash(id, 7), 10) = 0 AS is_returned,
		element_at(array('AIR', 'MAIL', 'RAIL', 'SHIP', 'TRUCK'), 1 + pmod(hash(id, 8), 5)) AS mode,
		if(pmod(hash(id, 9), 10) = 0, NULL, concat('clerk-', pmod(hash(id, 10), 1000))) AS clerk,
		concat('note ', hex(xxhash64(id, 11)), ' for order ', id DIV 4) AS comment
	FROM range(0, %d, 1, 8)`

// pyarrowScan prints the seconds of the quickest of three scans, each on all cores.
const pyarrowScan = `
import sys, time
import pyarrow.dataset

def scan() -> float:
    start = time.perf_counter()
    rows = sum(batch.num_rows for batch in pyarrow.dataset.dataset(sys.argv[1], format="orc").to_batches())
    assert rows == int(sys.argv[2]), rows
    return time.perf_counter() - start

print(min(scan() for _ in range(3)))
`

// scanAll decodes every column, and does as little as it can with the values.
func scanAll(ctx context.Context, eng *frame.Engine, format, folder string) error {
	table := eng.Read(format, nil, folder)
	schema, err := table.Schema(ctx)
	if err != nil {
		return err
	}
	counts := "count(" + strings.Join(schema.Names(), ") + count(") + ")"
	condition := fmt.Sprintf("n BETWEEN %d AND %d", (len(schema)-1)**rows, len(schema)**rows)
	return expect(int64(1))(table.Select(eng.Expr(counts + " AS n")).Filter(eng.Expr(condition)).Count(ctx))
}

// BenchmarkORC scans the same rows as ORC and as Parquet, which take turns, and reports their medians. If
// KEEL_TEST_READERS names a Python with pyarrow, that scans the ORC files too.
func BenchmarkORC(b *testing.B) {
	formats := []string{"orc", "parquet"}
	for _, codec := range []string{"zstd", "snappy"} {
		b.Run(codec, func(b *testing.B) {
			eng, err := frame.NewEngine()
			if err != nil {
				b.Fatal(err)
			}
			defer eng.Close()
			folder, times := b.TempDir(), map[string][]time.Duration{}
			for _, format := range formats {
				_, err := eng.SQL(fmt.Sprintf(orderLines, *rows)).
					Write(b.Context(), filepath.Join(folder, format), frame.Format(format), frame.Compression(codec))
				if err != nil {
					b.Fatal(err)
				}
			}
			for b.Loop() {
				for _, format := range formats {
					start := time.Now()
					if err := scanAll(b.Context(), eng, format, filepath.Join(folder, format)); err != nil {
						b.Fatal(err)
					}
					times[format] = append(times[format], time.Since(start))
				}
			}
			orc, parquet := median(times["orc"]).Seconds(), median(times["parquet"]).Seconds()
			b.ReportMetric(orc, "orc-s")
			b.ReportMetric(parquet, "parquet-s")
			b.ReportMetric(orc/parquet, "orc/parquet")
			if python := os.Getenv("KEEL_TEST_READERS"); python != "" {
				pyarrow := timePyarrow(b, python, filepath.Join(folder, "orc"))
				b.ReportMetric(pyarrow, "pyarrow-s")
				b.ReportMetric(orc/pyarrow, "orc/pyarrow")
			}
		})
	}
}

func timePyarrow(b *testing.B, python, folder string) float64 {
	b.Helper()
	cmd := exec.CommandContext(b.Context(), python, "-c", pyarrowScan, folder, strconv.Itoa(*rows))
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		b.Fatal(err)
	}
	seconds, err := strconv.ParseFloat(strings.TrimSpace(string(output)), 64)
	if err != nil {
		b.Fatal(err)
	}
	return seconds
}
